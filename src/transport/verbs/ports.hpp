// The RDMA ports of this machine, and which of them a PE takes.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "base/topology.hpp"

namespace isomem::verbs {

/// Only ports of one kind can reach each other. The better kinds come first.
enum class Fabric : std::uint8_t { infiniband, roce2_ipv4, roce2_ipv6, roce2_link_local, roce1 };

const char* name_of(Fabric fabric);

/// One of a port's addresses.
struct Gid {
    enum class Type { infiniband, roce1, roce2 };

    int index;
    Type type;
    std::array<std::uint8_t, 16> bytes;
    std::string interface = {};

    [[nodiscard]] Fabric fabric() const;
};

struct Port {
    std::string device;
    int number = 1;
    std::string defect = {};  ///< why it cannot be used, such as "is down"
    int gigabits = 0;
    CpuList near_cpus = {};
    std::vector<Gid> gids = {};

    /// Such as "mlx5_0:1".
    [[nodiscard]] std::string name() const;
};

/// Every port of every device. Fails, with the reason, if there is none.
std::vector<Port> survey_ports();

struct Wish {
    std::span<const DeviceName> devices = {};      ///< empty for any
    std::span<const std::string> interfaces = {};  ///< whose GIDs are preferred
    int local_rank = 0;                            ///< among the PEs of the machine
    CpuList cpus = {};
};

struct Choice {
    Port port;
    Gid gid;
};

/// Fails, with what is wrong with each, if none of the ports will do.
Choice choose_port(std::span<const Port> ports, const Wish& wish);

std::string describe(const Choice& choice);

}  // namespace isomem::verbs

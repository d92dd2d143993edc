// The environment variables, which bindings/api/settings.py lists.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isomem {

struct Setting {
    std::array<const char*, 3> names;  ///< its own, then those that are read when it is unset
    const char* values;
    const char* fallback;
    const char* help;
    bool is_secret = false;

    struct Found {
        const char* name;
        std::string_view value;  ///< without the blanks and quotes around it
    };
    /// The first of its names that has a value which is not empty.
    [[nodiscard]] std::optional<Found> find() const;
    [[nodiscard]] bool is_set() const;
};

namespace setting {
#include "settings.inc"
}

enum class WaitMode { automatic, spin, sleep };

enum class LogLevel { debug, info, warn, error, fatal };

/// Nothing if no setting names one that exists.
std::optional<LogLevel> log_level_of_settings();

struct Transports {
    bool shm = true;
    bool tcp = true;
    bool reorder = false;
    bool verbs = true;        ///< without tcp, it is demanded
    bool holds_back = false;  ///< with reorder: for long, and not at random

    [[nodiscard]] bool has_network() const { return tcp || verbs; }
};

/// Who executes atomics that cross an RDMA network.
enum class AtomicsBy { automatic, cpu, nic };

/// Numbered as the SHMEMX_DEVICE_ constants.
enum class DeviceKind { host = 1, cuda };

/// An entry of ISOMEM_VERBS_DEVICE.
struct DeviceName {
    std::string device;
    std::optional<int> port = {};
    std::optional<int> gid = {};
};

/// The ways of seeing inside a job.
struct Insight {
    std::chrono::milliseconds timeout = {};  ///< zero is none
    bool checks = false;
    bool counts = false;
    bool traces = false;
    bool has_gaps = false;  ///< between the blocks of a heap
};

/// What the environment asks of a world.
struct Settings {
    std::optional<std::size_t> heap_cap;
    std::optional<std::size_t> device_heap_cap = {};  ///< without it, heap_cap holds there too
    std::optional<DeviceKind> device = {};
    std::optional<int> device_index = {};  ///< that to which a session's worker is bound
    bool share_static_data = true;
    WaitMode wait = WaitMode::automatic;
    std::optional<Transports> transports = {};
    std::optional<int> pes_per_node = {};
    std::optional<std::chrono::milliseconds> rendezvous_timeout = {};
    std::vector<std::string> net_interfaces = {};  ///< empty for any
    std::vector<DeviceName> verbs_devices = {};    ///< likewise
    std::optional<AtomicsBy> verbs_atomics = {};
    int verbs_traffic_class = 0;
    std::chrono::milliseconds peer_timeout = std::chrono::seconds(60);
    Insight insight = {};
    std::string trace_file = {};
    bool print_version = false;
    bool print_info = false;

    /// Fails on an unreadable value.
    static Settings from_environment();
};

/// Those of ISOMEM_NET_IFACE.
std::vector<std::string> interfaces_of_settings();

/// Reads a size as the standard defines SHMEM_SYMMETRIC_SIZE.
std::optional<std::size_t> parse_size(std::string_view written);

/// The value of a setting that must be a whole number. Fails if it is unset or not one.
int read_number(const Setting& setting);

/// A warning for each ISOMEM_ variable that is no setting, with the nearest one that is.
std::vector<std::string> misspelt_settings();

/// Every setting with its value and its help, in lines for a terminal.
std::string describe_settings();

}  // namespace isomem

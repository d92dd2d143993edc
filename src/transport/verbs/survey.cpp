// Asks libibverbs what ports there are.
#include <net/if.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "transport/verbs/device.hpp"

namespace isomem::verbs {
namespace {

std::string defect_of(const ibv_device& device, const ibv_device_attr& limits) {
    if (device.transport_type == IBV_TRANSPORT_IWARP) return "is an iWARP device";
    if (device.transport_type != IBV_TRANSPORT_IB) return "has no reliable connections";
    if (limits.max_srq == 0) return "has no shared receive queues";
    if (limits.max_qp_rd_atom == 0 || limits.max_qp_init_rd_atom == 0) return "has no RDMA reads";
    return "";
}

/// Both attributes are sets with one bit.
int gigabits_of(const ibv_port_attr& port) {
    static constexpr std::array<int, 9> lanes{1, 4, 8, 12, 2, 1, 1, 1, 1};
    static constexpr std::array<int, 9> each{2, 5, 10, 10, 14, 25, 50, 100, 0};
    return lanes.at(std::countr_zero(port.active_width)) *
           each.at(std::countr_zero(port.active_speed));
}

Gid gid_from(const ibv_gid_entry& entry) {
    std::array<char, IF_NAMESIZE> interface {};
    if (entry.ndev_ifindex != 0) if_indextoname(entry.ndev_ifindex, interface.data());
    return {static_cast<int>(entry.gid_index),
            entry.gid_type == IBV_GID_TYPE_ROCE_V2   ? Gid::Type::roce2
            : entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? Gid::Type::roce1
                                                     : Gid::Type::infiniband,
            std::to_array(entry.gid.raw), interface.data()};
}

std::vector<Port> ports_of(ibv_device& device) {
    const Owned<ibv_context> context(library().ibv_open_device(&device));
    ibv_device_attr limits{};
    if (!context || library().ibv_query_device(context.get(), &limits) != 0) {
        const std::string why = std::generic_category().message(errno);
        return {{device.name, 1, text("cannot be opened (", why, ")")}};
    }
    std::vector<Port> ports;
    std::vector<ibv_gid_entry> gids;
    for (int number = 1; number <= limits.phys_port_cnt; ++number) {
        const ibv_port_attr port = library().port_of(context.get(), number);
        std::string defect = defect_of(device, limits);
        if (defect.empty() && port.state != IBV_PORT_ACTIVE) {
            defect = port.state == IBV_PORT_INIT ? "awaits a subnet manager" : "is down";
        }
        ports.push_back({device.name, number, std::move(defect), gigabits_of(port),
                         cpus_near_device(device.ibdev_path)});
        gids.resize(gids.size() + static_cast<std::size_t>(port.gid_tbl_len));
    }
    const ssize_t count = library()._ibv_query_gid_table(context.get(), gids.data(), gids.size(), 0,
                                                         sizeof(ibv_gid_entry));
    gids.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    for (const ibv_gid_entry& entry : gids) {
        ports.at(entry.port_num - 1).gids.push_back(gid_from(entry));
    }
    return ports;
}

}  // namespace

std::vector<Port> survey_ports() {
    const DeviceList devices;
    std::vector<Port> ports;
    for (ibv_device* const device : devices.all()) {
        std::ranges::move(ports_of(*device), std::back_inserter(ports));
    }
    if (ports.empty()) {
        fail(Fault::system, "there is no RDMA device, or libibverbs has no driver for it");
    }
    // The order of the list may differ between processes, and they deal from it.
    std::ranges::stable_sort(ports, {}, &Port::device);
    return ports;
}

}  // namespace isomem::verbs

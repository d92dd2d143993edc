#include "transport/verbs/ports.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/error.hpp"
#include "net/address.hpp"

namespace isomem::verbs {
namespace {

bool is_on_named_interface(const Gid& gid, const Wish& wish) {
    return std::ranges::count(wish.interfaces, gid.interface) != 0;
}

std::optional<Gid> best_gid(const Port& port, const Wish& wish, std::optional<int> index) {
    std::vector<Gid> gids = port.gids;
    std::erase_if(gids, [&](const Gid& gid) { return index && gid.index != *index; });
    if (gids.empty()) return std::nullopt;
    return std::ranges::min(gids, {}, [&](const Gid& gid) {
        return std::tuple(!is_on_named_interface(gid, wish), gid.fabric(), gid.index);
    });
}

/// The least is the best. Speed comes before nearness, which keeps a PE off the slow management
/// port of its own socket.
auto rank_of(const Choice& choice, const Wish& wish) {
    const CpuList& near = choice.port.near_cpus;
    const bool is_near = near.empty() || std::ranges::any_of(wish.cpus, [&](int cpu) {
                             return std::ranges::binary_search(near, cpu);
                         });
    const Fabric fabric = choice.gid.fabric();
    return std::tuple(fabric != Fabric::infiniband, !is_on_named_interface(choice.gid, wish),
                      fabric, -choice.port.gigabits, !is_near);
}

template <typename Entry>
const Entry& deal(std::span<const Entry> entries, const Wish& wish) {
    return entries[static_cast<std::size_t>(wish.local_rank) % entries.size()];
}

[[noreturn]] void refuse_name(std::span<const Port> ports, const DeviceName& name) {
    std::string known;
    for (const Port& port : ports) add_to_list(known, ", ", port.name());
    fail(Fault::setting, "ISOMEM_VERBS_DEVICE names ",
         Quoted{name.port ? text(name.device, ":", *name.port) : name.device},
         ", which this host does not have; it has ", known);
}

}  // namespace

const char* name_of(Fabric fabric) {
    switch (fabric) {
        case Fabric::infiniband: return "InfiniBand";
        case Fabric::roce2_ipv4: return "RoCE v2 over IPv4";
        case Fabric::roce2_ipv6: return "RoCE v2 over IPv6";
        case Fabric::roce2_link_local: return "RoCE v2 with a link-local address";
        case Fabric::roce1: break;
    }
    return "RoCE v1";
}

Fabric Gid::fabric() const {
    if (type != Type::roce2) return type == Type::roce1 ? Fabric::roce1 : Fabric::infiniband;
    const net::Address address{bytes};
    if (address.is_ipv4()) return Fabric::roce2_ipv4;
    return address.is_link_local() ? Fabric::roce2_link_local : Fabric::roce2_ipv6;
}

std::string Port::name() const { return text(device, ":", number); }

Choice choose_port(std::span<const Port> ports, const Wish& wish) {
    const DeviceName name = wish.devices.empty() ? DeviceName{} : deal(wish.devices, wish);
    std::vector<Choice> usable;
    std::string defects;
    for (const Port& port : ports) {
        if (!name.device.empty() && port.device != name.device) continue;
        if (name.port && port.number != *name.port) continue;
        const std::optional<Gid> gid = best_gid(port, wish, name.gid);
        if (port.defect.empty() && gid) {
            usable.push_back({port, *gid});
        } else {
            add_to_list(defects, ", ", port.name(), " ",
                        !port.defect.empty() ? port.defect
                        : name.gid           ? text("has no GID ", *name.gid)
                                             : text("has no GID"));
        }
    }
    if (usable.empty() && defects.empty()) refuse_name(ports, name);
    if (usable.empty()) fail(Fault::system, "no RDMA port can be used: ", defects);

    const auto rank = [&](const Choice& each) { return rank_of(each, wish); };
    const auto best = rank(std::ranges::min(usable, {}, rank));
    std::erase_if(usable, [&](const Choice& each) { return rank(each) != best; });
    return name.device.empty() ? deal<Choice>(usable, wish) : usable.front();
}

std::string describe(const Choice& choice) {
    return text(choice.port.name(), ", GID ", choice.gid.index, " (", name_of(choice.gid.fabric()),
                choice.gid.interface.empty() ? "" : " on ", choice.gid.interface, ")");
}

}  // namespace isomem::verbs

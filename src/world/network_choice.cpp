#include "world/network_choice.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/log.hpp"
#include "net/address.hpp"
#include "transport/reorder/reorder_transport.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace isomem {
namespace {

constexpr std::int32_t nobody = INT32_MAX;

/// What some PEs can do: for each kind of port, the first of them that has one.
struct Ballot {
    std::int32_t first_unable = nobody;
    std::array<std::int32_t, 5> first_on_fabric{nobody, nobody, nobody, nobody, nobody};

    void add(const Ballot& other) {
        first_unable = std::min(first_unable, other.first_unable);
        std::ranges::transform(first_on_fabric, other.first_on_fabric, first_on_fabric.begin(),
                               std::ranges::min);
    }

    /// Such as "PE 0 is on InfiniBand", for each kind that occurs.
    [[nodiscard]] std::vector<std::string> fabrics() const {
        std::vector<std::string> found;
        for (std::size_t kind = 0; kind < first_on_fabric.size(); ++kind) {
            if (first_on_fabric[kind] == nobody) continue;
            found.push_back(
                text("PE ", first_on_fabric[kind], " is on ", name_of(verbs::Fabric(kind))));
        }
        return found;
    }
};

/// Sums the ballots up a tree, in which no PE fetches more than `fan` in a round.
Ballot count_votes(Bootstrap& bootstrap, Ballot own) {
    constexpr std::int64_t fan = 32;
    for (std::int64_t stride = 1;; stride *= fan) {
        const auto ballots = bootstrap.share(own);
        const std::int64_t reach = stride * fan;
        const bool is_last = reach >= bootstrap.size();
        if (!is_last && bootstrap.rank() % reach != 0) continue;
        const std::int64_t first = is_last ? 0 : bootstrap.rank();
        std::vector<int> pes;
        for (auto pe = first; pe < std::min<std::int64_t>(first + reach, bootstrap.size());
             pe += stride) {
            pes.push_back(static_cast<int>(pe));
        }
        for (const Ballot& each : ballots.of(pes)) own.add(each);
        if (is_last) return own;
    }
}

/// A job that TCP would run must not fail later for want of locked memory. One that demands verbs
/// may start with any room, and is refused the allocation that does not fit.
std::size_t heap_to_come(const Settings& settings, const Plan& plan) {
    if (!plan.transports.tcp) return 0;
    const std::size_t share =
        plan.memory.bytes / static_cast<std::size_t>(plan.nodes.pes_on_machine());
    if (!settings.heap_cap || *settings.heap_cap > share) return share;
    return *settings.heap_cap + *settings.heap_cap / 8 +
           2 * mib;  // the heap grows ahead of its use
}

/// Null if the job is to use TCP.
std::unique_ptr<Transport> try_verbs(const NetworkOptions& options, const Plan& plan,
                                     std::span<const Region> regions) {
    const Settings& settings = options.settings;
    const int rank = options.bootstrap.rank();
    std::unique_ptr<Transport> transport;
    std::optional<Error> obstacle;
    std::string port;
    Ballot own;
    try {
        const verbs::Choice choice = choose_port(
            verbs::survey_ports(), {settings.verbs_devices, settings.net_interfaces,
                                    options.bootstrap.rank_on_machine(), allowed_cpus()});
        port = describe(choice);
        transport = make_verbs_transport(
            options, {choice, plan.verbs_atomics, regions, heap_to_come(settings, plan)});
        own.first_on_fabric.at(static_cast<std::size_t>(choice.gid.fabric())) = rank;
    } catch (const Error& error) {
        if (!plan.transports.tcp) {
            fail(error.fault(), "the job is to use verbs and not TCP, but on host ",
                 net::host_name(), " ", error.what());
        }
        obstacle = error;
        own.first_unable = rank;
    }
    const Ballot all = count_votes(options.bootstrap, own);
    const std::vector<std::string> fabrics = all.fabrics();
    if (obstacle && all.first_unable == rank) {
        // Machines whose ports are all down were not meant for RDMA.
        const bool was_expected =
            !fabrics.empty() || !port.empty() || !settings.verbs_devices.empty();
        log(was_expected ? LogLevel::warn : LogLevel::info,
            text("the job uses TCP and not verbs, since for PE ", rank, " on host ",
                 net::host_name(), " ", obstacle->what()));
    }
    if (all.first_unable != nobody) return nullptr;
    if (fabrics.size() == 1) {
        log(LogLevel::debug, text("PE ", rank, " uses verbs on ", port));
        return transport;
    }
    const std::string split = text(fabrics[0], " and ", fabrics[1],
                                   "; choose ports of one kind with ISOMEM_VERBS_DEVICE");
    if (!plan.transports.tcp)
        fail(Fault::setting, "the job is to use verbs and not TCP, but ", split);
    if (rank == 0) log(LogLevel::warn, text("the job uses TCP and not verbs, since ", split));
    return nullptr;
}

}  // namespace

std::unique_ptr<Transport> choose_network(const NetworkOptions& options, const Plan& plan,
                                          std::span<const Region> regions) {
    if (plan.transports.reorder) {
        return make_reorder_transport(make_tcp_transport(options),
                                      static_cast<std::uint64_t>(options.bootstrap.rank()),
                                      plan.transports.holds_back);
    }
    std::unique_ptr<Transport> verbs =
        plan.transports.verbs ? try_verbs(options, plan, regions) : nullptr;
    return verbs ? std::move(verbs) : make_tcp_transport(options);
}

}  // namespace isomem

// Collect, fcollect and gather across nodes.
#include <numeric>

#include "collective/cluster/direct.hpp"
#include "collective/cluster/movement.hpp"
#include "collective/node/movement.hpp"
#include "core/butterfly.hpp"

namespace isomem::collective::cluster {
namespace {

/// Each leader's block doubles in each round. `starts` says where each node's begins and ends.
void gather_among_nodes(Team& team, Courier& courier, std::byte* all,
                        std::span<const std::size_t> starts) {
    const Spread& spread = team.spread();
    const Butterfly butterfly(spread.nodes(), spread.own_node());
    const auto of_nodes = [&](int first, int end) {
        const std::size_t start = starts[static_cast<unsigned>(first)];
        return Span{start, starts[static_cast<unsigned>(end)] - start};
    };
    const Span whole = of_nodes(0, spread.nodes());
    const int companion = butterfly.companion();

    if (butterfly.is_guest()) {
        courier.send(spread.leader_of(companion), all, of_nodes(companion + 1, companion + 2))
            .run();
        return courier.receive(spread.leader_of(companion), all, whole).run();
    }
    if (butterfly.has_guest()) {
        courier.receive(spread.leader_of(companion), all, of_nodes(companion, companion + 1)).run();
    }
    for (int distance = 1; distance < butterfly.places(); distance *= 2) {
        const auto held_by = [&](int place) {
            const int first = place / distance * distance;
            return of_nodes(butterfly.node_at(first), butterfly.node_at(first + distance));
        };
        const int pe = spread.leader_of(butterfly.partner(distance));
        courier.send(pe, all, held_by(butterfly.own_place()));
        courier.receive(pe, all, held_by(butterfly.own_place() ^ distance)).run();
    }
    if (butterfly.has_guest()) courier.send(spread.leader_of(companion), all, whole).run();
}

/// Gives every member all blocks. `start_of(member)` says where each goes, and where the last ends.
template <typename StartOf>
void gather_for_all(Team& team, const Call& call, std::byte* dest, const void* source,
                    StartOf start_of) {
    Spread& spread = team.spread();
    const auto size_of = [&](int member) { return start_of(member + 1) - start_of(member); };
    const std::size_t total = start_of(team.size());
    team.runtime().routes.check_buffer(source, size_of(team.me()), "source");
    team.runtime().routes.check_buffer(dest, total, "dest");
    const auto unpack = [&](const std::byte* by_position) {
        if (spread.is_in_order()) return copy_bytes(dest, by_position, total);
        for (int position = 0; position < team.size(); ++position) {
            const int member = spread.member_at(position);
            copy_bytes(dest + start_of(member), by_position, size_of(member));
            by_position += size_of(member);
        }
    };
    if (total <= step_capacity) {
        return unpack(pool(team, call, {as_bytes(source), size_of(team.me())}, total));
    }

    team.board().step(call);
    std::vector<std::size_t> starts(1);
    for (int node = 0; node < spread.nodes(); ++node) {
        std::size_t end = starts.back();
        for (int position = spread.start_of(node); position < spread.start_of(node + 1);
             ++position) {
            end += size_of(spread.member_at(position));
        }
        starts.push_back(end);
    }
    const Buffer aside(spread.is_in_order() ? 0 : total);
    std::byte* const all = spread.is_in_order() ? dest : aside.data();
    std::byte* const own_node = all + starts[static_cast<unsigned>(spread.own_node())];
    node::collect(
        team.board(), [&](std::size_t /*bytes*/) { return own_node; }, source, size_of(team.me()));
    Courier courier(team, call);
    if (team.board().me() == 0) gather_among_nodes(team, courier, all, starts);
    courier.run();
    node::broadcast(team.board(), all, all, total, 0, RootDest::untouched);
    if (!spread.is_in_order()) unpack(all);
}

void gather_equal(Team& team, const Call& call, void* dest, const void* source, std::size_t bytes) {
    for_all(team.size(), bytes);
    gather_for_all(team, call, as_bytes(dest), source,
                   [&](int member) { return times(member, bytes); });
}

}  // namespace

void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    gather_equal(team, {bytes, 0, Collective::fcollect}, dest, source, bytes);
}

void collect(Team& team, const DestFor& dest_for, const void* source, std::size_t bytes) {
    const Call call{bytes, 0, Collective::collect};
    std::vector<std::size_t> starts(times(team.size(), 1) + 1);
    gather_equal(team, call, &starts[1], &bytes, sizeof bytes);
    std::partial_sum(
        starts.begin(), starts.end(), starts.begin(),
        [](std::size_t sum, std::size_t size) { return bytes_in(sum + bytes_in(size, 1), 1); });
    gather_for_all(team, call, as_bytes(dest_for(starts.back())), source,
                   [&](int member) { return starts[static_cast<unsigned>(member)]; });
}

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    const Call call{bytes, root, Collective::gather};
    const std::size_t total = for_all(team.size(), bytes);
    if (total <= shared_with_all_limit) {
        const Buffer unwanted(team.me() == root ? 0 : total);
        return gather_equal(team, call, team.me() == root ? dest : unwanted.data(), source, bytes);
    }
    deliver_directly(
        team, Courier(team, call), dest,
        [&](int member) {
            return Span{times(member, bytes), team.me() == root ? bytes : 0};
        },
        source,
        [&](int member) {
            return Span{0, member == root ? bytes : 0};
        });
}

}  // namespace isomem::collective::cluster

#include "collective/cluster/movement.hpp"

#include <numeric>

#include "collective/cluster/courier.hpp"
#include "collective/cluster/step.hpp"
#include "collective/node/movement.hpp"
#include "collective/safe_source.hpp"
#include "core/butterfly.hpp"

namespace isomem::collective::cluster {
namespace {

/// Up to this total, a gather or a scatter brings everything to everyone, which takes logarithmic
/// time and spares the root a connection to each member.
constexpr std::size_t shared_with_all_limit = 64 * kib;

/// Up to this size, forwarding a block several times costs less than a message of its own.
constexpr std::size_t forwarded_block_limit = 512;

constexpr int peers_at_once = 8;
constexpr std::size_t pipeline_chunk = 256 * kib;

/// One PE of each node passes the chunks down a binary tree. On the root's node, that is the root.
void broadcast_among_nodes(Team& team, Courier& courier, std::byte* dest, const std::byte* source,
                           std::size_t bytes, int root_pe) {
    const Spread& spread = team.spread();
    const int nodes = spread.nodes();
    const int top = spread.node_of(root_pe);
    const int own = (spread.own_node() - top + nodes) % nodes;
    const auto pe_at = [&](int place) {
        return place == 0 ? root_pe : spread.leader_of((top + place) % nodes);
    };
    const std::size_t chunk = nodes > 3 ? pipeline_chunk : bytes;
    const auto chunk_at = [&](std::size_t start) {
        return Span{start, std::min(chunk, bytes - start)};
    };

    if (own != 0) courier.receive(pe_at((own - 1) / 2), dest, chunk_at(0)).run();
    for (std::size_t start = 0; start < bytes; start += chunk) {
        if (own != 0 && start + chunk < bytes) {
            courier.receive(pe_at((own - 1) / 2), dest, chunk_at(start + chunk));
        }
        for (const int child : {2 * own + 1, 2 * own + 2}) {
            if (child < nodes) courier.send(pe_at(child), source, chunk_at(start));
        }
        courier.run();
    }
}

void broadcast_as(Team& team, const Call& call, void* dest, const void* source, std::size_t bytes,
                  RootDest root_dest) {
    const auto root = static_cast<int>(call.detail);
    const std::size_t offered = team.me() == root ? bytes : 0;
    const std::size_t wanted = team.me() == root && root_dest == RootDest::untouched ? 0 : bytes;
    const SafeSource safe(team.runtime().routes, source, offered, dest, wanted, dest);
    if (bytes <= step_capacity) {
        return copy_bytes(dest, pool(team, call, {safe.data(), offered}, bytes), wanted);
    }
    Courier courier(team, call);
    const int root_pe = team.pes().pe_of(root);
    const int holder = team.runtime().routes.is_local(root_pe) ? team.on_board(root) : 0;
    const std::byte* const held = team.me() == root ? safe.data() : as_bytes(dest);
    if (team.board().me() == holder) {
        broadcast_among_nodes(team, courier, as_bytes(dest), held, bytes, root_pe);
    }
    courier.run();
    node::broadcast(team.board(), dest, held, bytes, holder,
                    team.me() == root ? root_dest : RootDest::untouched);
}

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
    node::collect(team.board(), all + starts[static_cast<unsigned>(spread.own_node())], source,
                  size_of(team.me()));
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

/// Every block goes straight to its member. Ours goes first, since others may overwrite its source.
template <typename To, typename From>
void deliver_directly(Team& team, Courier&& courier, void* dest, To block_from, const void* source,
                      From block_for) {
    const int me = team.me();
    if (const Span own = block_for(me); own.size != 0) {
        copy_bytes(as_bytes(dest) + block_from(me).start, as_bytes(source) + own.start, own.size);
    }
    for (int distance = 1; distance < team.size(); ++distance) {
        const int ahead = (me + distance) % team.size();
        const int behind = (me - distance + team.size()) % team.size();
        courier.send(team.pes().pe_of(ahead), as_bytes(source), block_for(ahead));
        courier.receive(team.pes().pe_of(behind), as_bytes(dest), block_from(behind));
        if (distance % peers_at_once == 0) courier.run();
    }
    courier.run();
}

/// Bruck's algorithm: a block makes one hop for each bit of the distance that it has to go.
void deliver_by_forwarding(Team& team, const Call& call, std::byte* dest, const std::byte* source,
                           std::size_t bytes) {
    const int size = team.size();
    const auto around = [&](int distance) { return (team.me() + distance + size) % size; };
    const Buffer room(2 * times(size, bytes));
    std::byte* const by_distance = room.data();
    std::byte* const leaving = by_distance + times(size, bytes);
    std::byte* const arriving = leaving + times(size / 2, bytes);
    for (int distance = 0; distance < size; ++distance) {
        copy_bytes(by_distance + times(distance, bytes), source + times(around(distance), bytes),
                   bytes);
    }
    Courier courier(team, call);
    for (int hop = 1; hop < size; hop *= 2) {
        const auto for_each_traveller = [&](auto visit) {
            std::size_t packed = 0;
            for (int distance = hop; distance < size;
                 distance = (distance + 1) | hop, packed += bytes) {
                visit(by_distance + times(distance, bytes), packed);
            }
            return packed;
        };
        const Span all{0, for_each_traveller([&](std::byte* block, std::size_t at) {
                           copy_bytes(leaving + at, block, bytes);
                       })};
        courier.send(team.pes().pe_of(around(hop)), leaving, all);
        courier.receive(team.pes().pe_of(around(-hop)), arriving, all).run();
        for_each_traveller(
            [&](std::byte* block, std::size_t at) { copy_bytes(block, arriving + at, bytes); });
    }
    for (int distance = 0; distance < size; ++distance) {
        copy_bytes(dest + times(around(-distance), bytes), by_distance + times(distance, bytes),
                   bytes);
    }
}

void alltoall_dense(Team& team, const Call& call, std::byte* dest, const std::byte* source) {
    const std::size_t bytes = call.count;
    const std::size_t total = times(team.size(), bytes);
    if (total <= step_capacity / times(team.size(), 1)) {
        const std::byte* const all = pool(team, call, {source, total}, times(team.size(), total));
        for (int position = 0; position < team.size(); ++position) {
            copy_bytes(dest + times(team.spread().member_at(position), bytes),
                       all + times(position, total) + times(team.me(), bytes), bytes);
        }
        return;
    }
    if (bytes <= forwarded_block_limit && team.size() > peers_at_once) {
        return deliver_by_forwarding(team, call, dest, source, bytes);
    }
    const auto block = [&](int member) { return Span{times(member, bytes), bytes}; };
    deliver_directly(team, Courier(team, call), dest, block, source, block);
}

}  // namespace

void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
               RootDest root_dest) {
    broadcast_as(team, {bytes, root, Collective::broadcast}, dest, source, bytes, root_dest);
}

void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    gather_equal(team, {bytes, 0, Collective::fcollect}, dest, source, bytes);
}

void collect(Team& team, void* dest, const void* source, std::size_t bytes) {
    const Call call{bytes, 0, Collective::collect};
    std::vector<std::size_t> starts(times(team.size(), 1) + 1);
    gather_equal(team, call, &starts[1], &bytes, sizeof bytes);
    std::partial_sum(
        starts.begin(), starts.end(), starts.begin(),
        [](std::size_t sum, std::size_t size) { return bytes_in(sum + bytes_in(size, 1), 1); });
    gather_for_all(team, call, as_bytes(dest), source,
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

void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    const Call call{bytes, root, Collective::scatter};
    const std::size_t total = for_all(team.size(), bytes);
    if (total <= shared_with_all_limit) {
        const Buffer all(total);
        broadcast_as(team, call, all.data(), source, total, RootDest::written);
        return copy_bytes(dest, all.data() + times(team.me(), bytes), bytes);
    }
    deliver_directly(
        team, Courier(team, call), dest,
        [&](int member) {
            return Span{0, member == root ? bytes : 0};
        },
        source,
        [&](int member) {
            return Span{times(member, bytes), team.me() == root ? bytes : 0};
        });
}

void alltoall(Team& team, const Call& call, void* dest, Spacing to, const void* source,
              Spacing from) {
    const std::size_t total = for_all(team.size(), call.count);
    const SafeSource safe(team.runtime().routes, source, from.extent_of(total), dest,
                          to.extent_of(total));
    const Buffer packed_source(from.is_dense() ? 0 : total);
    const Buffer packed_dest(to.is_dense() ? 0 : total);
    if (!from.is_dense()) move(packed_source.data(), from.packed(), safe.data(), from, total);
    alltoall_dense(team, call, to.is_dense() ? as_bytes(dest) : packed_dest.data(),
                   from.is_dense() ? safe.data() : packed_source.data());
    if (!to.is_dense()) move(dest, to, packed_dest.data(), to.packed(), total);
}

void alltoall_counts(Team& team, void* dest, const ByteLayout& to, const void* source,
                     const ByteLayout& from) {
    deliver_directly(
        team, Courier(team, Collective::alltoall_counts), dest,
        [&](int member) { return to.blocks[static_cast<unsigned>(member)]; }, source,
        [&](int member) { return from.blocks[static_cast<unsigned>(member)]; });
}

}  // namespace isomem::collective::cluster

// Broadcast and scatter across nodes.
#include "collective/cluster/direct.hpp"
#include "collective/cluster/movement.hpp"
#include "collective/node/movement.hpp"
#include "collective/safe_source.hpp"

namespace isomem::collective::cluster {
namespace {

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

}  // namespace

void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
               RootDest root_dest) {
    broadcast_as(team, {bytes, root, Collective::broadcast}, dest, source, bytes, root_dest);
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

}  // namespace isomem::collective::cluster

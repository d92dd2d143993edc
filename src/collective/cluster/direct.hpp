// Blocks that go from member to member, with no leader between them.
#pragma once

#include "collective/cluster/courier.hpp"

namespace isomem::collective::cluster {

/// Up to this total, a gather or a scatter brings everything to everyone, which takes logarithmic
/// time and spares the root a connection to each member.
inline constexpr std::size_t shared_with_all_limit = 64 * kib;

inline constexpr int peers_at_once = 8;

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

}  // namespace isomem::collective::cluster

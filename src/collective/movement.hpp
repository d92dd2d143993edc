// The collectives that move data without changing it. Sizes are in bytes, and roots are members.
#pragma once

#include <cstddef>

#include "base/arguments.hpp"
#include "core/team.hpp"

namespace isomem::collective {

/// An active set's broadcast leaves the root's dest alone.
enum class RootDest { written, untouched };

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void collect(Team& team, void* dest, const void* source, std::size_t bytes);

/// Each block is `blocks.count` elements of `blocks.size`; the strides are positive.
void alltoall_strided(Team& team, void* dest, const void* source, const Blocks& blocks);

/// A count and an offset for each member, in elements. Without offsets the blocks are packed.
struct Layout {
    const std::size_t* counts;
    const std::size_t* offsets;
};

void alltoall_counts(Team& team, void* dest, Layout dest_layout, const void* source,
                     Layout source_layout, std::size_t element_size);

// Broadcast, fcollect and alltoall are often short, and then a call costs as much as their work.

void broadcast_long(Team& team, const Call& call, void* dest, std::size_t wanted,
                    const void* source, std::size_t offered);
void fcollect_long(Team& team, void* dest, const void* source, std::size_t bytes);
void alltoall_long(Team& team, void* dest, const void* source, std::size_t bytes);

inline std::byte* as_bytes(void* buffer) { return static_cast<std::byte*>(buffer); }

inline std::size_t times(int members, std::size_t bytes) {
    return static_cast<std::size_t>(members) * bytes;
}

inline std::size_t for_all_members(const Team& team, std::size_t bytes) {
    return bytes_in(bytes, static_cast<std::size_t>(team.size()));
}

[[gnu::always_inline]] inline bool is_root(const Team& team, int root) {
    team.pes().require_member(root, "root");
    return root == team.me();
}

/// The whole exchange for a short source that holds one block for all members, or one for each.
/// Our own block goes first, because the others' may overwrite the source.
[[gnu::always_inline]] inline void exchange_short(Team& team, const Call& call, void* dest,
                                                  const void* source, bool block_each) {
    const std::size_t bytes = call.count;
    const int me = team.me();
    const int size = team.size();
    const std::size_t own_block = block_each ? times(me, bytes) : 0;
    require_buffer(source, bytes, "source");
    require_buffer(dest, bytes, "dest");
    Board& board = team.board();
    copy_bytes(board.next_payload(), source, block_each ? times(size, bytes) : bytes);
    board.step(call);
    copy_bytes(as_bytes(dest) + times(me, bytes), static_cast<const std::byte*>(source) + own_block,
               bytes);
    for (int member = 0; member < size; ++member) {
        if (member == me) continue;
        copy_bytes(as_bytes(dest) + times(member, bytes),
                   board.posted(member).payload.data() + own_block, bytes);
    }
}

inline void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
                      RootDest root_dest) {
    const std::size_t offered = is_root(team, root) ? bytes : 0;
    const std::size_t wanted = team.me() == root && root_dest == RootDest::untouched ? 0 : bytes;
    if (bytes > eager_limit) {
        return broadcast_long(team, {bytes, root, Collective::broadcast}, dest, wanted, source,
                              offered);
    }
    require_buffer(source, offered, "source");
    require_buffer(dest, wanted, "dest");
    Board& board = team.board();
    if (offered != 0) copy_bytes(board.next_payload(), source, offered);
    board.step({bytes, root, Collective::broadcast});
    copy_bytes(dest, team.me() == root ? source : board.posted(root).payload.data(), wanted);
}

inline void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    if (bytes > eager_limit) return fcollect_long(team, dest, source, bytes);
    exchange_short(team, {bytes, 0, Collective::fcollect}, dest, source, false);
}

inline void alltoall(Team& team, void* dest, const void* source, std::size_t bytes) {
    const std::size_t total = for_all_members(team, bytes);
    if (total > eager_limit) return alltoall_long(team, dest, source, bytes);
    exchange_short(team, {bytes, 0, Collective::alltoall}, dest, source, true);
}

}  // namespace isomem::collective

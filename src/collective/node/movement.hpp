// The collectives that move data, among PEs that share memory. Roots are members, and in range.
#pragma once

#include <cstddef>

#include "base/arguments.hpp"
#include "collective/operands.hpp"
#include "core/board.hpp"

namespace isomem::collective::node {

// The callers of these have checked the sources, and all dests but that of collect.

void gather(Board& board, void* dest, const void* source, std::size_t bytes, int root);
void collect(Board& board, const DestFor& dest_for, const void* source, std::size_t bytes);

/// The buffers do not overlap.
void scatter(Board& board, void* dest, const void* source, std::size_t bytes, int root);

/// Likewise. `sent` says where in each member's source the block for us lies.
void alltoall_counts(Board& board, void* dest, const ByteLayout& to, const void* source,
                     const ByteLayout& from, std::span<const Span> sent);

// Broadcast, fcollect and alltoall are often short, and then a call costs as much as their work.

void broadcast_long(Board& board, const Call& call, void* dest, std::size_t wanted,
                    const void* source, std::size_t offered);
void fcollect_long(Board& board, void* dest, const void* source, std::size_t bytes);
void alltoall_long(Board& board, const Call& call, void* dest, Spacing to, const void* source,
                   Spacing from);

/// The whole exchange for a short source that holds one block for all members, or one for each.
/// Our own block goes first, because the others' may overwrite the source.
[[gnu::always_inline]] inline void exchange_short(Board& board, const Call& call, void* dest,
                                                  const void* source, bool block_each) {
    const std::size_t bytes = call.count;
    const int me = board.me();
    const int size = board.size();
    const std::size_t own_block = block_each ? times(me, bytes) : 0;
    require_buffer(source, bytes, "source");
    require_buffer(dest, bytes, "dest");
    copy_bytes(board.next_payload(), source, block_each ? times(size, bytes) : bytes);
    board.step(call);
    copy_bytes(as_bytes(dest) + times(me, bytes), as_bytes(source) + own_block, bytes);
    for (int member = 0; member < size; ++member) {
        if (member == me) continue;
        copy_bytes(as_bytes(dest) + times(member, bytes),
                   board.posted(member).payload.data() + own_block, bytes);
    }
}

inline void broadcast(Board& board, void* dest, const void* source, std::size_t bytes, int root,
                      RootDest root_dest) {
    const std::size_t offered = board.me() == root ? bytes : 0;
    const std::size_t wanted = board.me() == root && root_dest == RootDest::untouched ? 0 : bytes;
    if (bytes > eager_limit) {
        return broadcast_long(board, {bytes, root, Collective::broadcast}, dest, wanted, source,
                              offered);
    }
    require_buffer(source, offered, "source");
    require_buffer(dest, wanted, "dest");
    if (offered != 0) copy_bytes(board.next_payload(), source, offered);
    board.step({bytes, root, Collective::broadcast});
    copy_bytes(dest, board.me() == root ? source : board.posted(root).payload.data(), wanted);
}

inline void fcollect(Board& board, void* dest, const void* source, std::size_t bytes) {
    if (bytes > eager_limit) return fcollect_long(board, dest, source, bytes);
    exchange_short(board, {bytes, 0, Collective::fcollect}, dest, source, false);
}

inline void alltoall(Board& board, void* dest, const void* source, std::size_t bytes) {
    const std::size_t total = for_all(board.size(), bytes);
    if (total > eager_limit) {
        return alltoall_long(board, {bytes, 0, Collective::alltoall}, dest, {}, source, {});
    }
    exchange_short(board, {bytes, 0, Collective::alltoall}, dest, source, true);
}

}  // namespace isomem::collective::node

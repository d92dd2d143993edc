#include "collective/movement.hpp"

#include "collective/exchange.hpp"
#include "collective/safe_source.hpp"

namespace isomem::collective {
namespace {

std::byte* as_bytes(void* buffer) { return static_cast<std::byte*>(buffer); }

std::size_t times(int members, std::size_t bytes) {
    return static_cast<std::size_t>(members) * bytes;
}

std::size_t for_all_members(const Team& team, std::size_t bytes) {
    return bytes_in(bytes, static_cast<std::size_t>(team.size()));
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

[[gnu::always_inline]] inline bool is_root(const Team& team, int root) {
    team.pes().require_member(root, "root");
    return root == team.me();
}

struct ByteLayout {
    std::vector<Span> blocks;
    std::size_t end = 0;
    std::size_t largest = 0;
};

ByteLayout in_bytes(Layout layout, int members, std::size_t element_size) {
    ByteLayout result;
    result.blocks.reserve(static_cast<std::size_t>(members));
    for (int member = 0; member < members; ++member) {
        const std::size_t size = bytes_in(layout.counts[member], element_size);
        const std::size_t start = layout.offsets != nullptr && size != 0
                                      ? bytes_in(layout.offsets[member], element_size)
                                      : result.end;
        result.blocks.push_back({start, size});
        result.end = std::max(result.end, bytes_in(start + size, 1));
        result.largest = std::max(result.largest, size);
    }
    return result;
}

[[gnu::noinline]] void exchange_blocks(Team& team, const Call& call, void* dest,
                                       Spacing dest_spacing, const void* source,
                                       Spacing source_spacing) {
    const std::size_t bytes = call.count;
    const std::size_t total = for_all_members(team, bytes);
    const SafeSource safe(source, source_spacing.extent_of(total), dest,
                          dest_spacing.extent_of(total));
    Exchange(team, call, {safe.data(), total, true, nullptr, source_spacing})
        .finish(
            [&](int member) {
                return Want{{times(team.me(), bytes), bytes},
                            as_bytes(dest) + dest_spacing.offset_of(times(member, bytes))};
            },
            dest_spacing);
}

[[gnu::noinline]] void broadcast_long(Team& team, const Call& call, void* dest, std::size_t wanted,
                                      const void* source, std::size_t offered) {
    const SafeSource safe(source, offered, dest, wanted, dest);
    Exchange(team, call, {safe.data(), offered}).finish([&](int member) {
        return Want{{0, member == call.detail ? wanted : 0}, as_bytes(dest)};
    });
}

[[gnu::noinline]] void fcollect_long(Team& team, void* dest, const void* source,
                                     std::size_t bytes) {
    const std::size_t total = for_all_members(team, bytes);
    require_buffer(dest, total, "dest");
    const SafeSource safe(source, bytes, dest, total, as_bytes(dest) + times(team.me(), bytes));
    Exchange(team, {bytes, 0, Collective::fcollect}, {safe.data(), bytes}).finish([&](int member) {
        return Want{{0, bytes}, as_bytes(dest) + times(member, bytes)};
    });
}

}  // namespace

void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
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

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    const bool gathers = is_root(team, root);
    require_buffer(source, bytes, "source");
    require_buffer(dest, gathers ? for_all_members(team, bytes) : 0, "dest");
    Exchange(team, {bytes, root, Collective::gather},
             {static_cast<const std::byte*>(source), gathers ? 0 : bytes})
        .finish([&](int member) {
            return gathers ? Want{{0, bytes}, as_bytes(dest) + times(member, bytes)} : Want{};
        });
}

void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    const std::size_t offered = is_root(team, root) ? for_all_members(team, bytes) : 0;
    const SafeSource safe(source, offered, dest, bytes);
    Exchange(team, {bytes, root, Collective::scatter}, {safe.data(), offered, true})
        .finish([&](int member) {
            return Want{{times(team.me(), bytes), member == root ? bytes : 0}, as_bytes(dest)};
        });
}

void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    if (bytes > eager_limit) return fcollect_long(team, dest, source, bytes);
    exchange_short(team, {bytes, 0, Collective::fcollect}, dest, source, false);
}

void collect(Team& team, void* dest, const void* source, std::size_t bytes) {
    require_buffer(source, bytes, "source");
    Exchange exchange(team, {bytes, 0, Collective::collect},
                      {static_cast<const std::byte*>(source), bytes});
    std::vector<std::byte*>& starts = team.scratch().dests;
    std::size_t total = 0;
    for (std::size_t member = 0; member < starts.size(); ++member) {
        starts[member] = as_bytes(dest) + total;
        total += team.board().posted(static_cast<int>(member)).call.count;
        require_buffer(dest, total, "dest");
    }
    const auto start_of = [&](int member) {
        return member < team.size() ? starts[static_cast<std::size_t>(member)]
                                    : as_bytes(dest) + total;
    };
    // How far dest reaches was not known in time to copy the source aside.
    if (!exchange.is_source_free() && overlap(source, bytes, dest, total) &&
        source != start_of(team.me())) {
        fail(Fault::misuse, "source ", source, " overlaps the ", total, " bytes of dest ", dest,
             "; use separate buffers");
    }
    exchange.finish([&](int member) {
        return Want{{0, static_cast<std::size_t>(start_of(member + 1) - start_of(member))},
                    start_of(member)};
    });
}

void alltoall(Team& team, void* dest, const void* source, std::size_t bytes) {
    const std::size_t total = for_all_members(team, bytes);
    if (total > eager_limit) {
        return exchange_blocks(team, {bytes, 0, Collective::alltoall}, dest, {}, source, {});
    }
    exchange_short(team, {bytes, 0, Collective::alltoall}, dest, source, true);
}

void alltoall_strided(Team& team, void* dest, const void* source, const Blocks& blocks) {
    const Spacing to{blocks.size, static_cast<std::size_t>(blocks.dest_stride)};
    const Spacing from{blocks.size, static_cast<std::size_t>(blocks.source_stride)};
    bytes_in(for_all_members(team, blocks.count), std::max(to.stride, from.stride));
    // The members must agree on the size of an element, since pieces are cut between elements.
    const Call call{bytes_in(blocks.count, blocks.size), blocks.source_stride, Collective::alltoall,
                    0, static_cast<std::uint8_t>(blocks.size)};
    exchange_blocks(team, call, dest, to, source, from);
}

void alltoall_counts(Team& team, void* dest, Layout dest_layout, const void* source,
                     Layout source_layout, std::size_t element_size) {
    require_pointer(dest_layout.counts, "dest_counts");
    require_pointer(source_layout.counts, "source_counts");
    const ByteLayout to = in_bytes(dest_layout, team.size(), element_size);
    const ByteLayout from = in_bytes(source_layout, team.size(), element_size);
    const SafeSource safe(source, from.end, dest, to.end);

    std::vector<Span> sent(from.blocks.size());
    exchange_blocks(team, {sizeof(Span), 0, Collective::alltoall_counts}, sent.data(), {},
                    from.blocks.data(), {});
    for (std::size_t member = 0; member < sent.size(); ++member) {
        if (sent[member].size == to.blocks[member].size) continue;
        fail(Fault::mismatch, "dest_counts[", member, "] expects ", to.blocks[member].size,
             " bytes, but PE ", team.pes().pe_of(static_cast<int>(member)), " sends ",
             sent[member].size, "; exchange the counts first, with shmem_size_alltoall");
    }
    Exchange(team, {from.largest, 0, Collective::alltoall_counts},
             {safe.data(), from.end, true, from.blocks.data()})
        .finish([&](int member) {
            const auto index = static_cast<std::size_t>(member);
            return Want{sent[index], as_bytes(dest) + to.blocks[index].start};
        });
}

}  // namespace isomem::collective

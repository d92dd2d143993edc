#include "collective/movement.hpp"

#include "collective/exchange.hpp"
#include "collective/safe_source.hpp"

namespace isomem::collective {
namespace {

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

void exchange_blocks(Team& team, const Call& call, void* dest, Spacing dest_spacing,
                     const void* source, Spacing source_spacing) {
    const std::size_t bytes = call.count;
    const std::size_t total = for_all_members(team, bytes);
    const SafeSource safe(team, source, source_spacing.extent_of(total), dest,
                          dest_spacing.extent_of(total));
    Exchange(team, call, {safe.data(), total, true, nullptr, source_spacing})
        .finish(
            [&](int member) {
                return Want{{times(team.me(), bytes), bytes},
                            as_bytes(dest) + dest_spacing.offset_of(times(member, bytes))};
            },
            dest_spacing);
}

}  // namespace

void broadcast_long(Team& team, const Call& call, void* dest, std::size_t wanted,
                    const void* source, std::size_t offered) {
    const SafeSource safe(team, source, offered, dest, wanted, dest);
    Exchange(team, call, {safe.data(), offered}).finish([&](int member) {
        return Want{{0, member == call.detail ? wanted : 0}, as_bytes(dest)};
    });
}

void fcollect_long(Team& team, void* dest, const void* source, std::size_t bytes) {
    const std::size_t total = for_all_members(team, bytes);
    team.runtime().routes.check_buffer(dest, total, "dest");
    const SafeSource safe(team, source, bytes, dest, total,
                          as_bytes(dest) + times(team.me(), bytes));
    Exchange(team, {bytes, 0, Collective::fcollect}, {safe.data(), bytes}).finish([&](int member) {
        return Want{{0, bytes}, as_bytes(dest) + times(member, bytes)};
    });
}

void alltoall_long(Team& team, void* dest, const void* source, std::size_t bytes) {
    exchange_blocks(team, {bytes, 0, Collective::alltoall}, dest, {}, source, {});
}

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    const bool gathers = is_root(team, root);
    team.runtime().routes.check_buffer(source, bytes, "source");
    team.runtime().routes.check_buffer(dest, gathers ? for_all_members(team, bytes) : 0, "dest");
    Exchange(team, {bytes, root, Collective::gather},
             {static_cast<const std::byte*>(source), gathers ? 0 : bytes})
        .finish([&](int member) {
            if (!gathers) return Want{{}, as_bytes(dest)};
            return Want{{0, bytes}, as_bytes(dest) + times(member, bytes)};
        });
}

void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    const std::size_t offered = is_root(team, root) ? for_all_members(team, bytes) : 0;
    const SafeSource safe(team, source, offered, dest, bytes);
    Exchange(team, {bytes, root, Collective::scatter}, {safe.data(), offered, true})
        .finish([&](int member) {
            return Want{{times(team.me(), bytes), member == root ? bytes : 0}, as_bytes(dest)};
        });
}

void collect(Team& team, void* dest, const void* source, std::size_t bytes) {
    team.runtime().routes.check_buffer(source, bytes, "source");
    Exchange exchange(team, {bytes, 0, Collective::collect},
                      {static_cast<const std::byte*>(source), bytes});
    std::vector<std::size_t>& ends = team.scratch().offsets;
    std::size_t total = 0;
    for (std::size_t member = 0; member < ends.size(); ++member) {
        ends[member] = total += team.board().posted(static_cast<int>(member)).call.count;
    }
    const auto block_of = [&](int member) {
        const std::size_t start = member == 0 ? 0 : ends[static_cast<std::size_t>(member) - 1];
        return Span{start, ends[static_cast<std::size_t>(member)] - start};
    };
    team.runtime().routes.check_buffer(dest, total, "dest");

    // How far dest reaches was not known in time to copy the source aside, so the result goes
    // there.
    const bool harms_source = !exchange.is_source_free() && overlap(source, bytes, dest, total) &&
                              source != as_bytes(dest) + block_of(team.me()).start;
    std::vector<std::byte> aside(harms_source ? total : 0);
    std::byte* const result = harms_source ? aside.data() : as_bytes(dest);
    exchange.finish([&](int member) {
        const Span block = block_of(member);
        return Want{{0, block.size}, result + block.start};
    });
    copy_bytes(dest, aside.data(), aside.size());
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
    const SafeSource safe(team, source, from.end, dest, to.end);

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

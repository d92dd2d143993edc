#include "collective/node/movement.hpp"

#include "collective/node/exchange.hpp"
#include "collective/safe_source.hpp"

namespace isomem::collective::node {

void alltoall_long(Board& board, const Call& call, void* dest, Spacing to, const void* source,
                   Spacing from) {
    const std::size_t bytes = call.count;
    const std::size_t total = for_all(board.size(), bytes);
    const SafeSource safe(board.routes(), source, from.extent_of(total), dest, to.extent_of(total));
    Exchange(board, call, {safe.data(), total, true, nullptr, from})
        .finish(
            [&](int member) {
                return Want{{times(board.me(), bytes), bytes},
                            as_bytes(dest) + to.offset_of(times(member, bytes))};
            },
            to);
}

void broadcast_long(Board& board, const Call& call, void* dest, std::size_t wanted,
                    const void* source, std::size_t offered) {
    const SafeSource safe(board.routes(), source, offered, dest, wanted, dest);
    Exchange(board, call, {safe.data(), offered}).finish([&](int member) {
        return Want{{0, member == call.detail ? wanted : 0}, as_bytes(dest)};
    });
}

void fcollect_long(Board& board, void* dest, const void* source, std::size_t bytes) {
    const std::size_t total = for_all(board.size(), bytes);
    board.routes().check_buffer(dest, total, "dest");
    const SafeSource safe(board.routes(), source, bytes, dest, total,
                          as_bytes(dest) + times(board.me(), bytes));
    Exchange(board, {bytes, 0, Collective::fcollect}, {safe.data(), bytes}).finish([&](int member) {
        return Want{{0, bytes}, as_bytes(dest) + times(member, bytes)};
    });
}

void gather(Board& board, void* dest, const void* source, std::size_t bytes, int root) {
    const bool gathers = board.me() == root;
    Exchange(board, {bytes, root, Collective::gather}, {as_bytes(source), gathers ? 0 : bytes})
        .finish([&](int member) {
            if (!gathers) return Want{{}, as_bytes(dest)};
            return Want{{0, bytes}, as_bytes(dest) + times(member, bytes)};
        });
}

void scatter(Board& board, void* dest, const void* source, std::size_t bytes, int root) {
    const std::size_t offered = board.me() == root ? for_all(board.size(), bytes) : 0;
    Exchange(board, {bytes, root, Collective::scatter}, {as_bytes(source), offered, true})
        .finish([&](int member) {
            return Want{{times(board.me(), bytes), member == root ? bytes : 0}, as_bytes(dest)};
        });
}

void collect(Board& board, const DestFor& dest_for, const void* source, std::size_t bytes) {
    Exchange exchange(board, {bytes, 0, Collective::collect}, {as_bytes(source), bytes});
    std::vector<std::size_t>& ends = board.scratch().offsets;
    std::size_t total = 0;
    for (std::size_t member = 0; member < ends.size(); ++member) {
        ends[member] = total += board.posted(static_cast<int>(member)).call.count;
    }
    const auto block_of = [&](int member) {
        const std::size_t start = member == 0 ? 0 : ends[static_cast<std::size_t>(member) - 1];
        return Span{start, ends[static_cast<std::size_t>(member)] - start};
    };
    void* const dest = dest_for(total);
    board.routes().check_buffer(dest, total, "dest");

    // How far dest reaches was not known in time to copy the source aside, so the result goes
    // there.
    const bool harms_source = !exchange.is_source_free() && overlap(source, bytes, dest, total) &&
                              source != as_bytes(dest) + block_of(board.me()).start;
    std::vector<std::byte> aside(harms_source ? total : 0);
    std::byte* const result = harms_source ? aside.data() : as_bytes(dest);
    exchange.finish([&](int member) {
        const Span block = block_of(member);
        return Want{{0, block.size}, result + block.start};
    });
    copy_bytes(dest, aside.data(), aside.size());
}

void alltoall_counts(Board& board, void* dest, const ByteLayout& to, const void* source,
                     const ByteLayout& from, std::span<const Span> sent) {
    Exchange(board, {from.largest, 0, Collective::alltoall_counts},
             {as_bytes(source), from.end, true, from.blocks.data()})
        .finish([&](int member) {
            const auto index = static_cast<std::size_t>(member);
            return Want{sent[index], as_bytes(dest) + to.blocks[index].start};
        });
}

}  // namespace isomem::collective::node

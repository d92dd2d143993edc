#include "collective/node/reduction.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "collective/node/exchange.hpp"
#include "collective/safe_source.hpp"
#include "kernels/reduce.hpp"

namespace isomem::collective::node {
namespace {

using Accumulators = std::array<std::byte, result_capacity>;

/// Checks the operands, and says whether their accumulators fit a result slot.
bool is_short(const Operands& operands, const Reducer& reducer) {
    require_buffer(operands.source, operands.count, "source");
    require_buffer(operands.dest, operands.count, "dest");
    return operands.count <= result_capacity &&
           operands.count * reducer.accumulator_size <= result_capacity;
}

/// Takes a step in which the members say where their buffers are. If all can be reached in place,
/// fills the team's scratch with them. A null dest is one that the others need not reach.
bool locate_buffers(Board& board, Call call, const void* source, std::size_t source_size,
                    void* dest, std::size_t dest_size) {
    constexpr std::uint8_t unreachable = 1;
    const Routes& routes = board.routes();
    const auto from = routes.find_mapped(source, source_size, Access::read);
    const auto to = dest != nullptr ? routes.find_mapped(dest, dest_size, Access::write) : from;
    if (from && to) {
        const std::array places{*from, *to};
        std::memcpy(board.next_payload(), places.data(), sizeof places);
    } else {
        call.flags = unreachable;
    }
    if (board.step(call) != 0) return false;

    auto& sources = board.scratch().sources;
    auto& dests = board.scratch().dests;
    for (std::size_t member = 0; member < sources.size(); ++member) {
        std::array<Place, 2> places{};
        const int pe = board.pe_of(static_cast<int>(member));
        std::memcpy(places.data(), board.posted(static_cast<int>(member)).payload.data(),
                    sizeof places);
        sources[member] = routes.mapped({pe, places[0]});
        dests[member] = routes.mapped({pe, places[1]});
    }
    return true;
}

/// Makes the payloads of the last step both the sources and the dests.
void locate_payloads(Board& board) {
    auto& sources = board.scratch().sources;
    auto& dests = board.scratch().dests;
    for (std::size_t member = 0; member < sources.size(); ++member) {
        sources[member] = dests[member] = board.posted(static_cast<int>(member)).payload.data();
    }
}

void advance(Board::Scratch& scratch, std::size_t bytes) {
    for (const std::byte*& source : scratch.sources) source += bytes;
    for (std::byte*& dest : scratch.dests) dest += bytes;
}

/// This member's share of the work: whole cache lines, and enough of them to repay the visits.
Span own_slice(const Board& board, std::size_t bytes) {
    constexpr std::size_t smallest = 256;
    const std::size_t share = divide_up(bytes, static_cast<std::size_t>(board.size()));
    const std::size_t size = round_up(std::max(share, smallest), cache_line);
    const std::size_t start = std::min(bytes, static_cast<std::size_t>(board.me()) * size);
    return {start, std::min(size, bytes - start)};
}

/// Each member computes one slice for all: it reads that slice of every source, and writes it in
/// every dest. If some buffer cannot be reached, the slots stand in for them, a chunk at a time.
template <typename Compute>
void by_slices(Board& board, const Call& call, const Operands& operands, std::size_t element_size,
               Compute compute) {
    const std::size_t bytes = bytes_in(operands.count, element_size);
    const SafeSource source(board.routes(), operands.source, bytes, operands.dest, bytes,
                            operands.dest);
    const auto compute_slice = [&](std::size_t size) {
        const Span slice = own_slice(board, size);
        advance(board.scratch(), slice.start);
        compute(board.scratch(), slice.size / element_size);
        board.step(call);
    };
    if (locate_buffers(board, call, source.data(), bytes, operands.dest, bytes)) {
        return compute_slice(bytes);
    }
    for (std::size_t done = 0; done < bytes; done += slot_capacity) {
        const std::size_t size = std::min(slot_capacity, bytes - done);
        std::byte* const chunk = board.next_payload();
        copy_bytes(chunk, source.data() + done, size);
        board.step(call);
        locate_payloads(board);
        compute_slice(size);
        copy_bytes(static_cast<std::byte*>(operands.dest) + done, chunk, size);
    }
}

/// In each step a member adds in up to seven earlier ones, and the distance grows eightfold.
void scan_through_slots(Board& board, const Call& call, const Operands& operands,
                        const Reducer& reducer, Scan kind) {
    const std::size_t bytes = operands.count * reducer.element_size;
    Accumulators through;
    Accumulators before;
    Accumulators earlier;
    copy_bytes(&through, operands.source, bytes);
    std::memset(&before, 0, bytes);
    for (int distance = 1; distance < board.size(); distance *= Schedule::group_size) {
        copy_bytes(board.next_payload(), &through, bytes);
        board.step(call);
        int hops = std::min(board.me() / distance, Schedule::group_size - 1);
        if (hops == 0) continue;
        copy_bytes(&earlier, &board.posted(board.me() - hops * distance).payload, bytes);
        while (--hops != 0) {
            reducer.combine(&earlier, &earlier, &board.posted(board.me() - hops * distance).payload,
                            operands.count);
        }
        reducer.combine(&through, &earlier, &through, operands.count);
        if (distance == 1) {
            copy_bytes(&before, &earlier, bytes);
        } else {
            reducer.combine(&before, &earlier, &before, operands.count);
        }
    }
    copy_bytes(operands.dest, kind == Scan::inclusive ? &through : &before, bytes);
}

void reduce_long(Board& board, const Operands& operands, const Reducer& reducer) {
    by_slices(board, call_for(Collective::reduce, operands), operands, reducer.element_size,
              [&](Board::Scratch& buffers, std::size_t count) {
                  // The first dest is read back to fill the others, so it should be our own.
                  std::swap(buffers.dests[0], buffers.dests[static_cast<std::size_t>(board.me())]);
                  reducer.reduce(buffers.dests, buffers.sources, count);
              });
}

}  // namespace

void reduce_in_general(Board& board, const Operands& operands, const Reducer& reducer) {
    if (!is_short(operands, reducer)) return reduce_long(board, operands, reducer);
    Accumulators own;
    Accumulators totals;
    if (reducer.widen != nullptr) {
        reducer.widen(&own, operands.source, operands.count);
    } else {
        copy_bytes(&own, operands.source, operands.count * reducer.element_size);
    }
    copy_bytes(board.next_payload(), &own, operands.count * reducer.accumulator_size);
    board.combine(call_for(Collective::reduce, operands), reducer, &own,
                  reducer.narrow != nullptr ? &totals : operands.dest);
    if (reducer.narrow != nullptr)
        reducer.narrow(operands.dest, &totals, operands.count, board.size());
}

void reduce_scatter(Board& board, const Operands& operands, const Reducer& reducer) {
    const Call call = call_for(Collective::reduce_scatter, operands);
    const auto members = static_cast<std::size_t>(board.size());
    const auto me = static_cast<std::size_t>(board.me());
    const std::size_t block = bytes_in(operands.count, reducer.element_size);
    const std::size_t total = bytes_in(block, members);
    const std::byte* const source = as_bytes(operands.source);
    const auto reduce_into = [&](std::size_t done, std::size_t own_start, std::size_t size) {
        advance(board.scratch(), own_start);
        reducer.reduce(std::array{static_cast<std::byte*>(operands.dest) + done},
                       board.scratch().sources, size / reducer.element_size);
    };

    if (total > eager_limit && locate_buffers(board, call, source, total, nullptr, 0)) {
        reduce_into(0, me * block, block);
        board.step(call);
        return;
    }
    const std::size_t piece = round_down(slot_capacity / members, reducer.element_size);
    std::size_t done = 0;
    do {
        const std::size_t size = std::min(piece, block - done);
        copy_blocks(
            board.next_payload(), source + done,
            {size, members, static_cast<std::ptrdiff_t>(size), static_cast<std::ptrdiff_t>(block)});
        board.step(call);
        locate_payloads(board);
        reduce_into(done, me * size, size);
        done += size;
    } while (done < block);
}

void scan(Board& board, const Operands& operands, const Reducer& reducer, Scan kind) {
    const Call call = call_for(kind, operands);
    if (is_short(operands, reducer))
        return scan_through_slots(board, call, operands, reducer, kind);
    by_slices(board, call, operands, reducer.element_size,
              [&](const Board::Scratch& buffers, std::size_t count) {
                  reducer.scan(buffers.dests, buffers.sources, count, kind == Scan::exclusive);
              });
}

}  // namespace isomem::collective::node

#include "collective/cluster/reduction.hpp"

#include <cstring>

#include "collective/cluster/courier.hpp"
#include "collective/cluster/step.hpp"
#include "collective/node/movement.hpp"
#include "collective/node/reduction.hpp"
#include "collective/safe_source.hpp"
#include "core/butterfly.hpp"

namespace isomem::collective::cluster {
namespace {

/// Long operands go a piece at a time, which bounds the memory needed and keeps them in the cache.
std::size_t elements_in_piece(Team& team, const Reducer& reducer) {
    return std::clamp(times(team.spread().nodes(), 256 * kib), mib, 32 * mib) /
           reducer.accumulator_size;
}

/// Rabenseifner's algorithm: partners halve their range until each has the totals of one slice, and
/// then double it again. Each sends less than twice the data, and a host twice more.
void reduce_among_nodes(Team& team, const Reducer& reducer, const std::byte* own, std::byte* totals,
                        std::size_t bytes) {
    const Spread& spread = team.spread();
    const Butterfly butterfly(spread.nodes(), spread.own_node());
    Courier courier(team, Collective::reduce);
    Span held{0, bytes};
    if (butterfly.is_guest()) {
        courier.send(spread.leader_of(butterfly.companion()), own, held).run();
        return courier.receive(spread.leader_of(butterfly.companion()), totals, held).run();
    }

    const auto trade = [&](int node, Span given) {
        const int pe = spread.leader_of(node);
        const Buffer aside(own == totals ? held.size : 0);
        std::byte* const theirs = own == totals ? aside.data() : totals + held.start;
        courier.send(pe, own, given).receive(pe, theirs, {0, held.size}).run();
        reducer.combine(totals + held.start, own + held.start, theirs,
                        held.size / reducer.accumulator_size);
        own = totals;
    };
    if (butterfly.has_guest()) trade(butterfly.companion(), {});
    std::vector<Span> given;
    for (int distance = 1; distance < butterfly.places(); distance *= 2) {
        const std::size_t half = round_down(held.size / 2, reducer.accumulator_size);
        given.push_back({held.start + half, held.size - half});
        held.size = half;
        if ((butterfly.own_place() & distance) != 0) std::swap(held, given.back());
        trade(butterfly.partner(distance), given.back());
    }
    for (int distance = butterfly.places() / 2; distance > 0; distance /= 2, given.pop_back()) {
        const int pe = spread.leader_of(butterfly.partner(distance));
        courier.send(pe, totals, held).receive(pe, totals, given.back()).run();
        held = {std::min(held.start, given.back().start), held.size + given.back().size};
    }
    if (butterfly.has_guest())
        courier.send(spread.leader_of(butterfly.companion()), totals, held).run();
}

/// Accumulators stay wide from the first node to the last. A short piece is one step.
void reduce_piece(Team& team, const Operands& operands, const Reducer& reducer) {
    const Reducer plain = reducer.for_accumulators();
    const std::size_t bytes = operands.count * reducer.accumulator_size;
    const Buffer widened(reducer.widen != nullptr ? bytes : 0);
    const std::byte* own = as_bytes(operands.source);
    std::byte* totals = as_bytes(operands.dest);
    if (reducer.widen != nullptr) {
        reducer.widen(widened.data(), own, operands.count);
        own = totals = widened.data();
    }

    Board& board = team.board();
    if (board.size() > 1) {
        node::reduce(board, {totals, own, operands.count, operands.element, operands.op}, plain);
        own = totals;
    }
    if (bytes <= step_capacity) {
        combine(team, call_for(Collective::reduce, operands), plain, own, totals);
    } else {
        if (board.me() == 0) reduce_among_nodes(team, plain, own, totals, bytes);
        node::broadcast(board, totals, totals, bytes, 0, RootDest::untouched);
    }
    if (reducer.narrow != nullptr)
        reducer.narrow(operands.dest, totals, operands.count, team.size());
}

}  // namespace

void reduce(Team& team, const Operands& operands, const Reducer& reducer) {
    const std::size_t size = reducer.element_size;
    const std::size_t bytes = bytes_in(operands.count, size);
    const SafeSource source(team.runtime().routes, operands.source, bytes, operands.dest, bytes,
                            operands.dest);
    if (operands.count > step_capacity / reducer.accumulator_size) {
        step(team, call_for(Collective::reduce, operands));
    }
    std::size_t done = 0;
    do {
        const std::size_t count = std::min(elements_in_piece(team, reducer), operands.count - done);
        reduce_piece(team,
                     {as_bytes(operands.dest) + done * size, source.data() + done * size, count,
                      operands.element, operands.op},
                     reducer);
        done += count;
    } while (done < operands.count);
}

void reduce_scatter(Team& team, const Operands& operands, const Reducer& reducer) {
    step(team, call_for(Collective::reduce_scatter, operands));
    const std::size_t size = reducer.element_size;
    const std::size_t block = operands.count * size;
    const std::size_t total = times(team.size(), block);
    const std::size_t own_start = times(team.me(), block);
    const std::size_t piece = std::min(elements_in_piece(team, reducer) * size, total);
    const Buffer results(piece);
    for (std::size_t start = 0; start < total; start += piece) {
        const std::size_t end = std::min(start + piece, total);
        reduce_piece(team,
                     {results.data(), as_bytes(operands.source) + start, (end - start) / size,
                      operands.element, operands.op},
                     reducer);
        const std::size_t from = std::max(start, own_start);
        const std::size_t to = std::min(end, own_start + block);
        if (from < to) {
            copy_bytes(as_bytes(operands.dest) + (from - own_start),
                       results.data() + (from - start), to - from);
        }
    }
}

// The members' order need not follow the nodes, so each adds in an earlier member's running total,
// from twice as far in each round.
void scan(Team& team, const Operands& operands, const Reducer& reducer, Scan kind) {
    const std::size_t bytes = bytes_in(operands.count, reducer.element_size);
    const SafeSource source(team.runtime().routes, operands.source, bytes, operands.dest, bytes,
                            operands.dest);
    const Call call = call_for(kind, operands);
    const std::size_t piece =
        std::min(elements_in_piece(team, reducer) * reducer.element_size, bytes);
    const Buffer through(piece);
    const Buffer earlier(piece);
    Courier courier(team, call.collective);
    step(team, call);
    for (std::size_t start = 0; start < bytes; start += piece) {
        const Span all{0, std::min(piece, bytes - start)};
        const std::size_t count = all.size / reducer.element_size;
        std::byte* const result = as_bytes(operands.dest) + start;
        copy_bytes(through.data(), source.data() + start, all.size);
        if (kind == Scan::exclusive && team.me() == 0) std::memset(result, 0, all.size);
        for (int distance = 1; distance < team.size(); distance *= 2) {
            if (distance < team.size() - team.me())
                courier.send(team.pes().pe_of(team.me() + distance), through.data(), all);
            if (distance <= team.me())
                courier.receive(team.pes().pe_of(team.me() - distance), earlier.data(), all);
            courier.run();
            if (distance > team.me()) continue;
            reducer.combine(through.data(), earlier.data(), through.data(), count);
            if (kind == Scan::inclusive) continue;
            if (distance == 1) {
                copy_bytes(result, earlier.data(), all.size);
            } else {
                reducer.combine(result, earlier.data(), result, count);
            }
        }
        if (kind == Scan::inclusive) copy_bytes(result, through.data(), all.size);
    }
}

}  // namespace isomem::collective::cluster

// Reductions and scans.
#pragma once

#include <cstddef>

#include "base/arguments.hpp"
#include "core/team.hpp"
#include "kernels/reduce.hpp"

namespace isomem::collective {

struct Operands {
    void* dest;
    const void* source;
    std::size_t count;
    Element element;
    ReduceOp op;
};

/// The source has `count` elements for each member.
void reduce_scatter(Team& team, const Operands& operands);

enum class Scan { inclusive, exclusive };
void scan(Team& team, const Operands& operands, Scan kind);

void reduce_long(Team& team, const Operands& operands, const Reducer& reducer);

/// For short operands that must be converted, or that the result would overwrite.
void reduce_short_copy(Team& team, const Operands& operands, const Reducer& reducer);

inline Call call_for(Collective collective, const Operands& operands) {
    return {operands.count, 0, collective, static_cast<std::uint8_t>(operands.element),
            static_cast<std::uint8_t>(operands.op)};
}

/// Checks the operands, and says whether their accumulators fit a result slot.
[[gnu::always_inline]] inline bool is_short(const Operands& operands, const Reducer& reducer) {
    require_buffer(operands.source, operands.count, "source");
    require_buffer(operands.dest, operands.count, "dest");
    return operands.count <= result_capacity &&
           operands.count * reducer.accumulator_size <= result_capacity;
}

/// The order of combination depends on the team's size and the count alone, and not on where the
/// buffers or the PEs are, so that floating-point results can be reproduced.
inline void reduce(Team& team, const Operands& operands) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    if (!is_short(operands, reducer)) return reduce_long(team, operands, reducer);
    const std::size_t bytes = operands.count * reducer.element_size;
    if (reducer.narrow != nullptr || overlap(operands.source, bytes, operands.dest, bytes)) {
        return reduce_short_copy(team, operands, reducer);
    }
    team.board().combine(call_for(Collective::reduce, operands), reducer, operands.source,
                         operands.dest);
}

}  // namespace isomem::collective

// Reductions and scans, among PEs that share memory.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/arguments.hpp"
#include "collective/operands.hpp"
#include "core/board.hpp"
#include "kernels/reduce.hpp"

namespace isomem::collective::node {

/// The buffers have been checked, and do not overlap.
void reduce_scatter(Board& board, const Operands& operands, const Reducer& reducer);
void scan(Board& board, const Operands& operands, const Reducer& reducer, Scan kind);
void reduce_in_general(Board& board, const Operands& operands, const Reducer& reducer);

/// One word is the commonest case, and the one in which the call costs as much as the work.
inline void reduce(Board& board, const Operands& operands, const Reducer& reducer) {
    std::uint64_t own = 0;
    if (operands.count != 1 || reducer.narrow != nullptr || reducer.element_size > sizeof own ||
        operands.source == nullptr || operands.dest == nullptr) [[unlikely]] {
        return reduce_in_general(board, operands, reducer);
    }
    if (reducer.element_size == sizeof own) [[likely]] {
        std::memcpy(&own, operands.source, sizeof own);
    } else if (reducer.element_size == sizeof(std::uint32_t)) {
        std::memcpy(&own, operands.source, sizeof(std::uint32_t));
    } else {
        std::memcpy(&own, operands.source, reducer.element_size);
    }
    std::memcpy(board.next_payload(), &own, sizeof own);
    board.combine(call_for(Collective::reduce, operands), reducer, &own, operands.dest);
}

}  // namespace isomem::collective::node

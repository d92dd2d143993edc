// Reductions and scans.
#pragma once

#include <cstddef>

#include "core/team.hpp"
#include "kernels/element.hpp"

namespace isomem::collective {

struct Operands {
    void* dest;
    const void* source;
    std::size_t count;
    Element element;
    ReduceOp op;
};

/// The order of combination depends on the team's size and the count alone, and not on where the
/// buffers or the PEs are, so that floating-point results can be reproduced.
void reduce(Team& team, const Operands& operands);

/// The source has `count` elements for each member.
void reduce_scatter(Team& team, const Operands& operands);

enum class Scan { inclusive, exclusive };
void scan(Team& team, const Operands& operands, Scan kind);

}  // namespace isomem::collective

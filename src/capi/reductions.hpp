// Reductions and scans.
#pragma once

#include "capi/members.hpp"
#include "collective/reduction.hpp"

namespace isomem::capi {

using collective::Operands;
using collective::Scan;

int reduce(Routine routine, const Members& members, const Operands& operands) noexcept;
int scan(Routine routine, const Members& members, const Operands& operands, Scan kind) noexcept;

/// The active-set form counts with an int, and is given a work array.
inline std::size_t count_of(int count, const void* /*work*/) noexcept {
    return static_cast<std::size_t>(count);
}

}  // namespace isomem::capi

// Reductions and scans.
#pragma once

#include "capi/members.hpp"
#include "collective/collectives.hpp"

namespace isomem::capi {

using collective::Operands;
using collective::Scan;

/// The active-set form counts with an int, and is given a work array.
inline std::size_t count_of(int count, const void* /*work*/) noexcept {
    return static_cast<std::size_t>(count);
}

template <typename Members>
[[gnu::noinline, gnu::flatten]] int reduce(Routine routine, Members members,
                                           const Operands& operands) noexcept {
    return among(routine, members, [&](Team& team) { collective::reduce(team, operands); });
}

template <typename Members>
[[gnu::noinline]] int scan(Routine routine, Members members, const Operands& operands,
                           Scan kind) noexcept {
    return among(routine, members, [&](Team& team) { collective::scan(team, operands, kind); });
}

}  // namespace isomem::capi

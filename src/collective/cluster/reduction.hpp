// Reductions and scans, for a team on several nodes.
#pragma once

#include "collective/operands.hpp"
#include "core/team.hpp"

namespace isomem::collective::cluster {

void reduce(Team& team, const Operands& operands, const Reducer& reducer);
void scan(Team& team, const Operands& operands, const Reducer& reducer, Scan kind);

/// The buffers have been checked, and do not overlap.
void reduce_scatter(Team& team, const Operands& operands, const Reducer& reducer);

}  // namespace isomem::collective::cluster

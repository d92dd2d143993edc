// Keeps a second process that sees the same launcher's variables from taking a PE's rank.
//
// A claim is a socket with an abstract name, so it ends with its process and changes no variable.
#pragma once

#include <string_view>

namespace isomem {

/// Whether this process descends from one that has claimed this `rank`: any text that tells the
/// rank and the job apart.
bool is_claimed_by_ancestor(std::string_view rank);

/// Claims the rank until the process ends. `link` tells apart jobs for which that text is alike.
/// Fails if another process has it.
void claim_rank(std::string_view rank, std::string_view link);

}  // namespace isomem

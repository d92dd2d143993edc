// A step across nodes, with which every such collective begins, and which is all of a short one.
// The members meet on their node's board, the leaders meet each other in a butterfly, and each
// posts the outcome on its board. Whoever meets another checks that both are in the same call.
#pragma once

#include <span>

#include "core/team.hpp"

namespace isomem::collective::cluster {

/// The most bytes that a step can carry, of all members together.
inline constexpr std::size_t step_capacity = Mailbox::short_limit - sizeof(Call);

/// Gives the union of the calls' flags.
std::uint8_t step(Team& team, const Call& call);

/// Gives the `total` bytes of all members, by position. They are valid until the next step.
const std::byte* pool(Team& team, const Call& call, std::span<const std::byte> own,
                      std::size_t total);

/// Combines the leaders' accumulators, for members that have met on their board already.
void combine(Team& team, const Call& call, const Reducer& reducer, const void* own, void* result);

}  // namespace isomem::collective::cluster

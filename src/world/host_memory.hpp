// The memory of the host's heap.
#pragma once

#include <memory>

#include "core/team.hpp"
#include "memory/arena.hpp"
#include "world/heap_memory.hpp"
#include "world/plan.hpp"

namespace isomem {

/// Collective.
std::unique_ptr<HeapMemory> make_host_memory(Arena& arena, Team& world, const Plan& plan,
                                             std::optional<std::size_t> cap);

}  // namespace isomem

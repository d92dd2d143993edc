// The short collectives' way for buffers in a GPU's memory, apart from their fast paths.
#pragma once

#include "collective/operands.hpp"
#include "core/device/host_copy.hpp"
#include "core/team.hpp"

namespace isomem::collective::through_host {

[[gnu::always_inline]] inline bool is_needed(const Team& team, const void* dest,
                                             const void* source) {
    return has_opened_gpu() &&
           (is_opaque(team.runtime(), dest) || is_opaque(team.runtime(), source));
}

[[gnu::cold]] void broadcast(Team& team, void* dest, const void* source, std::size_t bytes,
                             int root, RootDest root_dest);
[[gnu::cold]] void fcollect(Team& team, void* dest, const void* source, std::size_t bytes);
[[gnu::cold]] void alltoall(Team& team, void* dest, const void* source, std::size_t bytes);
[[gnu::cold]] void reduce(Team& team, const Operands& operands);

}  // namespace isomem::collective::through_host

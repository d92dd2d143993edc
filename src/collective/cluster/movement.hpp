// The collectives that move data, for a team on several nodes.
#pragma once

#include "collective/operands.hpp"
#include "core/team.hpp"

namespace isomem::collective::cluster {

void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
               RootDest root_dest);
void fcollect(Team& team, void* dest, const void* source, std::size_t bytes);
void collect(Team& team, const DestFor& dest_for, const void* source, std::size_t bytes);
void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root);

/// The call's count is the size of a block.
void alltoall(Team& team, const Call& call, void* dest, Spacing to, const void* source,
              Spacing from);

// For these, the buffers have been checked and do not overlap.

void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void alltoall_counts(Team& team, void* dest, const ByteLayout& to, const void* source,
                     const ByteLayout& from);

}  // namespace isomem::collective::cluster

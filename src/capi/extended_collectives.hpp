// The collectives that the standard lacks, and messages.
#pragma once

#include "capi/reductions.hpp"

namespace isomem::capi {

int reduce_scatter(Routine routine, shmem_team_t members, const Operands& operands) noexcept;
int gather(Routine routine, shmem_team_t members, void* dest, const void* source, std::size_t count,
           int root, Element type) noexcept;
int scatter(Routine routine, shmem_team_t members, void* dest, const void* source,
            std::size_t count, int root, Element type) noexcept;
int alltoall_counts(Routine routine, shmem_team_t members, void* dest,
                    const std::size_t* dest_counts, const std::size_t* dest_offsets,
                    const void* source, const std::size_t* source_counts,
                    const std::size_t* source_offsets, Element type) noexcept;
int send(Routine routine, shmem_team_t members, const void* source, std::size_t count, int pe,
         Element type) noexcept;
int recv(Routine routine, shmem_team_t members, void* dest, std::size_t count, int pe,
         Element type) noexcept;

}  // namespace isomem::capi

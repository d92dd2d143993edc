// The collectives that move data without changing it. Sizes are in bytes, and roots are members.
#pragma once

#include <cstddef>

#include "core/team.hpp"

namespace isomem::collective {

/// An active set's broadcast leaves the root's dest alone.
enum class RootDest { written, untouched };

void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
               RootDest root_dest);
void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void fcollect(Team& team, void* dest, const void* source, std::size_t bytes);
void collect(Team& team, void* dest, const void* source, std::size_t bytes);
void alltoall(Team& team, void* dest, const void* source, std::size_t bytes);

/// Each block is `blocks.count` elements of `blocks.size`; the strides are positive.
void alltoall_strided(Team& team, void* dest, const void* source, const Blocks& blocks);

/// A count and an offset for each member, in elements. Without offsets the blocks are packed.
struct Layout {
    const std::size_t* counts;
    const std::size_t* offsets;
};

void alltoall_counts(Team& team, void* dest, Layout dest_layout, const void* source,
                     Layout source_layout, std::size_t element_size);

}  // namespace isomem::collective

// Barriers and the collectives that move data. `size` is that of an element.
#pragma once

#include "capi/members.hpp"

namespace isomem::capi {

int sync(Routine routine, const Members& members) noexcept;
int barrier(Routine routine, const Members& members) noexcept;
int broadcast(Routine routine, const Members& members, void* dest, const void* source,
              std::size_t count, std::size_t size, int root) noexcept;
int collect(Routine routine, const Members& members, void* dest, const void* source,
            std::size_t count, std::size_t size) noexcept;
int fcollect(Routine routine, const Members& members, void* dest, const void* source,
             std::size_t count, std::size_t size) noexcept;
int alltoall(Routine routine, const Members& members, void* dest, const void* source,
             std::size_t count, std::size_t size) noexcept;
int alltoalls(Routine routine, const Members& members, void* dest, const void* source,
              std::size_t count, std::size_t size, std::ptrdiff_t dest_stride,
              std::ptrdiff_t source_stride) noexcept;

}  // namespace isomem::capi

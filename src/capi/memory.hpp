// The symmetric heap.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

void* allocate(Routine routine, std::size_t size, long hints = 0) noexcept;
void* allocate_zeroed(Routine routine, std::size_t count, std::size_t size) noexcept;
void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t size) noexcept;
void* reallocate(Routine routine, void* block, std::size_t size) noexcept;
void release(Routine routine, void* block) noexcept;

}  // namespace isomem::capi

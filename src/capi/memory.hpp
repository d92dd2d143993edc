// The symmetric heaps.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

/// If there is one.
void explain_refusal(Routine routine, World& world, const Heap::Outcome& outcome);

/// Fails unless it is one of the SHMEMX_MEM_ constants.
bool is_device_heap(int kind);

void* allocate(Routine routine, std::size_t size, int kind = SHMEMX_MEM_HOST) noexcept;
void* allocate_zeroed(Routine routine, std::size_t count, std::size_t size,
                      int kind = SHMEMX_MEM_HOST) noexcept;
void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t size,
                       int kind = SHMEMX_MEM_HOST) noexcept;

inline void* allocate_with_hints(Routine routine, std::size_t size, long /*hints*/) noexcept {
    return allocate(routine, size);
}

void* reallocate(Routine routine, void* block, std::size_t size) noexcept;
void release(Routine routine, void* block) noexcept;

}  // namespace isomem::capi

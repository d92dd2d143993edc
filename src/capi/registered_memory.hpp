// Registered memory, and the allocator whose blocks peers can map.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

void* mappable_malloc(Routine routine, int kind, std::size_t size) noexcept;
void mappable_free(Routine routine, void* block) noexcept;

int memory_register(Routine routine, void* buffer, std::size_t size,
                    shmemx_memory_t* memory) noexcept;
int memory_export(Routine routine, shmemx_memory_t memory, shmemx_memory_id_t* id) noexcept;
int memory_import(Routine routine, const shmemx_memory_id_t* id, shmemx_memory_t* memory) noexcept;
int memory_deregister(Routine routine, shmemx_memory_t memory) noexcept;

std::size_t memory_size(Routine routine, shmemx_memory_t memory) noexcept;
int memory_pe(Routine routine, shmemx_memory_t memory) noexcept;
void* memory_ptr(Routine routine, shmemx_memory_t memory) noexcept;

}  // namespace isomem::capi

// Starting with attributes, further worlds, and what a world tells of itself.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

/// SHMEMX_WORLD_NONE for one that is not live.
shmemx_world_t handle_of(const World* world) noexcept;

int init_attr(Routine routine, unsigned flags, const shmemx_init_attr_t* attr) noexcept;
int get_uniqueid(Routine routine, shmemx_uniqueid_t* id) noexcept;
int set_uniqueid_arguments(Routine routine, int rank, int size, const shmemx_uniqueid_t* id,
                           shmemx_init_attr_t* attr) noexcept;
int init_status() noexcept;

int world_create(Routine routine, unsigned flags, const shmemx_init_attr_t* attr,
                 shmemx_world_t* world) noexcept;
int world_set_current(Routine routine, shmemx_world_t world) noexcept;

int world_finalize(Routine routine, shmemx_world_t world) noexcept;

int heap_hold(Routine routine, const void* start, std::size_t size) noexcept;
int heap_release(Routine routine, const void* start, std::size_t size) noexcept;
Heap::Usage heap_usage(Routine routine, int kind) noexcept;

}  // namespace isomem::capi

// The device and its heap.
#pragma once

#include "capi/memory.hpp"

namespace isomem::capi {

int device_open(Routine routine) noexcept;
int device_handle(Routine routine, shmemx_device_handle_t* handle) noexcept;
int device_kind(Routine routine) noexcept;
int device_index(Routine routine) noexcept;

}  // namespace isomem::capi

// Reads the attributes with which a program starts a world.
#pragma once

#include <pshmemx.h>

#include "world/process.hpp"

namespace isomem::capi {

/// Fails unless the structure was begun with its initializer.
void require_initialized(const shmemx_init_attr_t* attr);

/// Fails on anything that cannot be meant. The result points into the attributes.
StartRequest request_from(unsigned flags, const shmemx_init_attr_t* attr);

void require_thread_level(int level);

/// Tells the others of an all-gather, if `attr` leads to one, about the exception being handled.
void call_off_all_gather(unsigned flags, const shmemx_init_attr_t* attr) noexcept;

}  // namespace isomem::capi

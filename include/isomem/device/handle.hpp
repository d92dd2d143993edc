// What a kernel knows of its world.
#pragma once

#include "notices.hpp"
#include "queue.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

/// The library's block at the start of the device heap. A table follows it, with each PE's heap as
/// it is mapped here, or null.
struct State {
    U64 heap_end;
    U32 is_mistaken;
    alignas(128) U64 barriers;  ///< that this PE has entered
    U64 arrivals[32];           ///< in each round of those
    QueueOnDevice queue;
};

}  // namespace detail

/// The bytes of a shmemx_device_handle_t. It owns nothing, and serves until its world ends.
struct Handle {
    U32 version;
    U32 kind;
    int pe;
    int n_pes;
    Byte* heap;
    U64 heap_start;  ///< the offset of the program's part
    U64 heap_capacity;
    detail::State* state;
    detail::Notices* notices;
    detail::QueueOnHost* queue;  ///< null if every peer is mapped
};

static_assert(sizeof(Handle) == 64 && alignof(Handle) == 8);

}  // namespace isomem::ISOMEM_BACK_END

// What a kernel knows of its world. Changing any layout here or in queue.hpp changes the version.
#pragma once

#include "queue.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

constexpr U32 handle_version = 1;

/// As SHMEMX_DEVICE_HOST and SHMEMX_DEVICE_CUDA.
#ifdef __CUDACC__
constexpr U32 back_end_kind = 2;
#else
constexpr U32 back_end_kind = 1;
#endif

enum class Operation : U32 { put, get, atomic, signal, wait, ptr };
enum class Flaw : U32 { pe, range, alignment, local_buffer, comparison, signal_op };

struct Mistake {
    Operation operation;
    Flaw flaw;
    const void* address;
    U64 size;
    int value;  ///< the PE, the comparison or the signal's operation
};

/// Pinned memory, through which kernels and the host tell each other of failure.
struct Notices {
    U32 halted;
    U32 has_mistake;  ///< set once the first is written
    Mistake mistake;
};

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
    int pes;
    Byte* heap;
    U64 heap_start;  ///< the offset of the program's part
    U64 heap_capacity;
    detail::State* state;
    detail::Notices* notices;
    detail::QueueOnHost* queue;  ///< null if every peer is mapped
};

static_assert(sizeof(Handle) == 64 && alignof(Handle) == 8);

}  // namespace isomem::ISOMEM_BACK_END

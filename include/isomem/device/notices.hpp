// How kernels and the host tell each other of failure.
#pragma once

#include "words.hpp"

#ifndef __CUDACC_RTC__
#include <cstdio>
#include <cstdlib>
#endif

namespace isomem::ISOMEM_BACK_END::detail {

/// Of every layout that kernels share with the library.
constexpr U32 handle_version = 1;

/// As SHMEMX_DEVICE_HOST and SHMEMX_DEVICE_CUDA.
#ifdef __CUDACC__
constexpr U32 back_end_kind = 2;
#else
constexpr U32 back_end_kind = 1;
#endif

enum class Operation : U32 {
    put,
    get,
    atomic,
    signal,
    wait,
    ptr,
    read,
    write,
    pack,
    unpack,
    flush,
    view,
    load,
    store,
};

enum class Flaw : U32 {
    pe,
    range,
    alignment,
    local_buffer,
    comparison,
    signal_op,
    // Of channels.
    destroyed,
    unmapped,
    absent,
    deregistered,
    outside,
    offset_alignment,
    packet_size,
    flag,
    threads,
    rows,
    // Of tensors.
    tensor_destroyed,
    rank,
    row,
    axes,
    view,
    tile,
    no_data,
    type,
    update,
    count,
};

struct Mistake {
    Operation operation;
    Flaw flaw;
    const void* address;
    U64 size;
    int value;  ///< such as the PE, the comparison, the operation, the axis or a channel's Part
    U64 offset = 0;
    U64 limit = 0;
};

/// Pinned memory.
struct Notices {
    U32 halted;
    U32 has_mistake;  ///< set once the first is written
    Mistake mistake;
};

/// Leaves the PE's first mistake for the host to report. `is_mistaken` is in device memory.
ISOMEM_OUT_OF_LINE void note_if_first(U32* is_mistaken, Notices* notices, Mistake mistake) {
    if (apply(AtomicOp::swap, is_mistaken, 1) != 0 || load_acquire(&notices->has_mistake) != 0)
        return;
    notices->mistake = mistake;
    store_release(&notices->has_mistake, 1);
}

/// Such a handle leads to no world, and so to no error handler.
ISOMEM_OUT_OF_LINE void refuse_handle(const char* needed) {
    const char* const sentence =
        "isomem: this kernel needs %s, from the version of Isomem and for the ISOMEM_DEVICE that it"
        " was compiled for\n";
#ifdef __CUDACC__
    printf(sentence, needed);
    __trap();
#else
    std::fprintf(stderr, sentence, needed);
    std::abort();
#endif
}

}  // namespace isomem::ISOMEM_BACK_END::detail

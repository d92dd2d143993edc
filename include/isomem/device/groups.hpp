// A thread's place in its warp, block and grid, and how those synchronise.
#pragma once

#include "words.hpp"

#ifndef __CUDACC__
#include "cpu_threads.hpp"
#endif

namespace isomem::ISOMEM_BACK_END {

/// The threads that make a call together, with equal arguments.
enum class Scope { thread, warp, block };

// Blocks and grids of several dimensions are numbered with x running fastest.

#ifdef __CUDACC__

constexpr unsigned warp_size = 32;

ISOMEM_IN_KERNEL unsigned thread_index() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
ISOMEM_IN_KERNEL unsigned thread_count() { return blockDim.x * blockDim.y * blockDim.z; }
ISOMEM_IN_KERNEL unsigned block_index() {
    return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}
ISOMEM_IN_KERNEL unsigned block_count() { return gridDim.x * gridDim.y * gridDim.z; }

/// The block's dynamic shared memory, aligned to 16 bytes.
ISOMEM_IN_KERNEL void* shared_memory() {
    extern __shared__ __align__(16) Byte isomem_shared_memory[];
    return isomem_shared_memory;
}

#else

/// Each lane is a thread of the system, so there are few.
constexpr unsigned warp_size = 4;

inline unsigned thread_index() { return detail::position.thread; }
inline unsigned thread_count() { return detail::position.threads; }
inline unsigned block_index() { return detail::position.block; }
inline unsigned block_count() { return detail::position.blocks; }
inline void* shared_memory() { return detail::position.shared; }

#endif

ISOMEM_IN_KERNEL unsigned warp_index() { return thread_index() / warp_size; }
ISOMEM_IN_KERNEL unsigned lane_index() { return thread_index() % warp_size; }
ISOMEM_IN_KERNEL Size grid_thread_index() {
    return Size{block_index()} * thread_count() + thread_index();
}
ISOMEM_IN_KERNEL Size grid_thread_count() { return Size{block_count()} * thread_count(); }

/// A block's last warp may have fewer than warp_size.
ISOMEM_IN_KERNEL unsigned lane_count() {
    return static_cast<unsigned>(
        detail::least(warp_size, thread_count() - warp_index() * warp_size));
}

#ifdef __CUDACC__

ISOMEM_IN_KERNEL void sync_warp() { __syncwarp(~0U >> (warp_size - lane_count())); }

// Unlike __syncthreads(), this form lets the lanes of a warp come at different times.
ISOMEM_IN_KERNEL void sync_block() { asm volatile("barrier.sync 0;" ::: "memory"); }

#else

inline void sync_warp() {
    if (detail::Meeting* const meeting = detail::position.warp_meeting) meeting->attend();
}

inline void sync_block() {
    if (detail::Meeting* const meeting = detail::position.block_meeting) meeting->attend();
}

#endif

namespace detail {

template <Scope scope>
struct Group {
    static ISOMEM_IN_KERNEL unsigned rank() {
        return scope == Scope::block ? thread_index() : scope == Scope::warp ? lane_index() : 0;
    }
    static ISOMEM_IN_KERNEL unsigned size() {
        return scope == Scope::block ? thread_count() : scope == Scope::warp ? lane_count() : 1;
    }
    static ISOMEM_IN_KERNEL bool leads() { return rank() == 0; }

    static ISOMEM_IN_KERNEL void sync() {
        if (scope == Scope::warp) sync_warp();
        if (scope == Scope::block) sync_block();
    }

    /// Lets the leader's next release cover what all have done. PTX's memory model gives a block's
    /// barrier that power, but promises of a warp's only that the lanes see each other's stores.
    static ISOMEM_IN_KERNEL void hand_to_leader() {
        if (scope == Scope::warp) system_fence();
        sync();
    }

    /// Likewise, lets all see what the leader has acquired.
    static ISOMEM_IN_KERNEL void take_from_leader() {
        sync();
        if (scope == Scope::warp) system_fence();
    }
};

/// Whether the proxy can copy to and from it, as it cannot with a GPU's shared or local memory.
/// The CPU's stand-in for shared memory is treated alike, so that it takes the same paths.
ISOMEM_IN_KERNEL bool is_global(const void* address) {
#ifdef __CUDACC__
    return __isGlobal(address) != 0;
#else
    return number_of(address) - number_of(position.shared) >= position.shared_size;
#endif
}

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END

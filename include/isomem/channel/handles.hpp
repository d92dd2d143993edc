// For the host: the handles of semaphores and channels, in the types that kernels take. Each
// function throws LaunchError if it cannot give one.
#pragma once

#include <shmemx.h>

#include <cstring>

#include "../launch/grid.hpp"
#include "memory_channel.hpp"
#include "proxy_channel.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

/// Every handle begins with a Guard.
template <typename Handle, typename Bytes>
Handle handle_from(int status, const Bytes& bytes) {
    if (status != SHMEMX_SUCCESS) throw LaunchError(shmemx_error_message());
    Guard guard;
    std::memcpy(&guard, &bytes, sizeof guard);
    if (guard.version != handle_version)
        throw LaunchError("the library's handles have another version; compile the program again");
    if (guard.kind != back_end_kind) {
        throw LaunchError(
            guard.kind == SHMEMX_DEVICE_CUDA
                ? "the semaphore is on a GPU, but this code was compiled for the CPU; use nvcc, or "
                  "create it with SHMEMX_MEM_HOST"
                : "the semaphore is on the CPU, but this code was compiled for a GPU; create it "
                  "with SHMEMX_MEM_DEVICE, where ISOMEM_DEVICE is cuda");
    }
    Handle handle;
    static_assert(sizeof handle == sizeof bytes);
    std::memcpy(static_cast<void*>(&handle), &bytes, sizeof handle);
    return handle;
}

}  // namespace detail

inline Semaphore handle_of(shmemx_semaphore_t semaphore) {
    shmemx_semaphore_handle_t bytes;
    return detail::handle_from<Semaphore>(shmemx_semaphore_handle(semaphore, &bytes), bytes);
}

/// It converts to a BaseMemoryChannel.
inline MemoryChannel handle_of(shmemx_memory_channel_t channel) {
    shmemx_memory_channel_handle_t bytes;
    return detail::handle_from<MemoryChannel>(shmemx_memory_channel_handle(channel, &bytes), bytes);
}

inline ProxyChannel handle_of(shmemx_proxy_t proxy, int semaphore_id) {
    shmemx_proxy_handle_t bytes;
    return detail::handle_from<ProxyChannel>(shmemx_proxy_handle(proxy, semaphore_id, &bytes),
                                             bytes);
}

inline SimpleProxyChannel handle_of(shmemx_proxy_channel_t channel) {
    shmemx_proxy_channel_handle_t bytes;
    return detail::handle_from<SimpleProxyChannel>(shmemx_proxy_channel_handle(channel, &bytes),
                                                   bytes);
}

}  // namespace isomem::ISOMEM_BACK_END

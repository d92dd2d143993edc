// For the host: the handles of semaphores and channels, in the types that kernels take. Each
// function throws LaunchError if it cannot give one.
#pragma once

#include <shmemx.h>

#include "../launch/handles.hpp"
#include "memory_channel.hpp"
#include "proxy_channel.hpp"

namespace isomem::ISOMEM_BACK_END {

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

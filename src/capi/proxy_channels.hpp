// Channels to any peer, whose data a thread of the library moves.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

int proxy_create(Routine routine, shmemx_proxy_t* proxy) noexcept;
int proxy_destroy(Routine routine, shmemx_proxy_t proxy) noexcept;
int proxy_start(Routine routine, shmemx_proxy_t proxy) noexcept;
int proxy_stop(Routine routine, shmemx_proxy_t proxy) noexcept;

int proxy_add_memory(Routine routine, shmemx_proxy_t proxy, shmemx_memory_t memory,
                     int* id) noexcept;
int proxy_add_semaphore(Routine routine, shmemx_proxy_t proxy, shmemx_semaphore_t semaphore,
                        int* id) noexcept;
int proxy_get_semaphore(Routine routine, shmemx_proxy_t proxy, int id,
                        shmemx_semaphore_t* semaphore) noexcept;
int proxy_set_pitches(Routine routine, shmemx_proxy_t proxy, int semaphore, std::size_t dest_pitch,
                      std::size_t source_pitch) noexcept;

int proxy_put_2d(Routine routine, shmemx_proxy_t proxy, int semaphore, int dest, std::size_t to,
                 int source, std::size_t from, std::size_t width, std::size_t height,
                 std::size_t dest_pitch, std::size_t source_pitch, unsigned flags) noexcept;
inline int proxy_put(Routine routine, shmemx_proxy_t proxy, int semaphore, int dest, std::size_t to,
                     int source, std::size_t from, std::size_t size, unsigned flags) noexcept {
    return proxy_put_2d(routine, proxy, semaphore, dest, to, source, from, size, 1, 0, 0, flags);
}
int proxy_signal(Routine routine, shmemx_proxy_t proxy, int semaphore) noexcept;
int proxy_flush(Routine routine, shmemx_proxy_t proxy, int semaphore) noexcept;
int proxy_handle(Routine routine, shmemx_proxy_t proxy, int semaphore,
                 shmemx_proxy_handle_t* handle) noexcept;

int proxy_channel_create(Routine routine, shmemx_proxy_t proxy, int semaphore, int dest, int source,
                         shmemx_proxy_channel_t* channel) noexcept;
int proxy_channel_destroy(Routine routine, shmemx_proxy_channel_t channel) noexcept;

int proxy_channel_put_2d(Routine routine, shmemx_proxy_channel_t channel, std::size_t to,
                         std::size_t from, std::size_t width, std::size_t height,
                         std::size_t dest_pitch, std::size_t source_pitch, unsigned flags) noexcept;
inline int proxy_channel_put(Routine routine, shmemx_proxy_channel_t channel, std::size_t to,
                             std::size_t from, std::size_t size, unsigned flags) noexcept {
    return proxy_channel_put_2d(routine, channel, to, from, size, 1, 0, 0, flags);
}
int proxy_channel_signal(Routine routine, shmemx_proxy_channel_t channel) noexcept;
int proxy_channel_flush(Routine routine, shmemx_proxy_channel_t channel) noexcept;
int proxy_channel_handle(Routine routine, shmemx_proxy_channel_t channel,
                         shmemx_proxy_channel_handle_t* handle) noexcept;

}  // namespace isomem::capi

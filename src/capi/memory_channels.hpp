// Channels to a mapped peer, whose data the calling threads move.
#pragma once

#include <limits>

#include "capi/boundary.hpp"

namespace isomem::capi {

int memory_channel_create(Routine routine, shmemx_semaphore_t semaphore, shmemx_memory_t remote,
                          shmemx_memory_t local, shmemx_memory_t packets,
                          shmemx_memory_channel_t* channel) noexcept;
int memory_channel_destroy(Routine routine, shmemx_memory_channel_t channel) noexcept;

int memory_channel_read(Routine routine, shmemx_memory_channel_t channel, void* dest,
                        std::size_t offset, std::size_t size) noexcept;
int memory_channel_write(Routine routine, shmemx_memory_channel_t channel, std::size_t offset,
                         const void* source, std::size_t size) noexcept;

int memory_channel_put(Routine routine, shmemx_memory_channel_t channel, std::size_t to,
                       std::size_t from, std::size_t size, int thread, int threads) noexcept;
int memory_channel_get(Routine routine, shmemx_memory_channel_t channel, std::size_t to,
                       std::size_t from, std::size_t size, int thread, int threads) noexcept;

int memory_channel_put_packets(Routine routine, shmemx_memory_channel_t channel, std::size_t to,
                               std::size_t from, std::size_t size, int packet_size,
                               std::uint32_t flag, int thread, int threads) noexcept;
int memory_channel_unpack_packets_for(Routine routine, shmemx_memory_channel_t channel,
                                      std::size_t to, std::size_t from, std::size_t size,
                                      int packet_size, std::uint32_t flag, int thread, int threads,
                                      double seconds) noexcept;

template <typename... Arguments>
int memory_channel_unpack_packets(Arguments... arguments) noexcept {
    return memory_channel_unpack_packets_for(arguments..., std::numeric_limits<double>::infinity());
}

int memory_channel_handle(Routine routine, shmemx_memory_channel_t channel,
                          shmemx_memory_channel_handle_t* handle) noexcept;

}  // namespace isomem::capi

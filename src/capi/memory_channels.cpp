#include "capi/memory_channels.hpp"

#include "capi/channel_handles.hpp"
#include "channel/memory_channel.hpp"

namespace isomem::capi {
namespace {

using channel::MemoryChannel;

MemoryChannel::Among among(int thread, int threads) {
    if (thread < 0 || thread >= threads) {
        fail(Fault::misuse, "the thread is number ", thread, " of ", threads,
             " threads; it must be less than their number, and a thread by itself is 0 of 1");
    }
    return {static_cast<std::size_t>(thread), static_cast<std::size_t>(threads)};
}

}  // namespace

int memory_channel_create(Routine routine, shmemx_semaphore_t semaphore, shmemx_memory_t remote,
                          shmemx_memory_t local, shmemx_memory_t packets,
                          shmemx_memory_channel_t* channel) noexcept {
    const auto make = [&](World& world, channel::Hub& /*hub*/) {
        const auto optional = [&](shmemx_memory_t memory) {
            return memory != nullptr ? object_of(world, memory) : nullptr;
        };
        return std::make_shared<MemoryChannel>(
            object_of(world, semaphore),
            MemoryChannel::Memories{optional(remote), optional(local), optional(packets)});
    };
    return create_handle(routine, world_holding(semaphore), channel, make);
}

int memory_channel_destroy(Routine routine, shmemx_memory_channel_t channel) noexcept {
    return destroy_handle(routine, channel);
}

int memory_channel_read(Routine routine, shmemx_memory_channel_t channel, void* dest,
                        std::size_t offset, std::size_t size) noexcept {
    return on_object(routine, channel,
                     [&](const MemoryChannel& own) { own.read(dest, offset, size); });
}

int memory_channel_write(Routine routine, shmemx_memory_channel_t channel, std::size_t offset,
                         const void* source, std::size_t size) noexcept {
    return on_object(routine, channel,
                     [&](const MemoryChannel& own) { own.write(offset, source, size); });
}

int memory_channel_put(Routine routine, shmemx_memory_channel_t channel, std::size_t to,
                       std::size_t from, std::size_t size, int thread, int threads) noexcept {
    return on_object(routine, channel, [&](const MemoryChannel& own) {
        own.put({to, from, size, among(thread, threads)});
    });
}

int memory_channel_get(Routine routine, shmemx_memory_channel_t channel, std::size_t to,
                       std::size_t from, std::size_t size, int thread, int threads) noexcept {
    return on_object(routine, channel, [&](const MemoryChannel& own) {
        own.get({to, from, size, among(thread, threads)});
    });
}

int memory_channel_put_packets(Routine routine, shmemx_memory_channel_t channel, std::size_t to,
                               std::size_t from, std::size_t size, int packet_size,
                               std::uint32_t flag, int thread, int threads) noexcept {
    return on_object(routine, channel, [&](const MemoryChannel& own) {
        own.put_packets({to, from, size, among(thread, threads)}, {packet_size, flag});
    });
}

int memory_channel_unpack_packets_for(Routine routine, shmemx_memory_channel_t channel,
                                      std::size_t to, std::size_t from, std::size_t size,
                                      int packet_size, std::uint32_t flag, int thread, int threads,
                                      double seconds) noexcept {
    return wait_on_object(routine, channel, seconds,
                          [&](const MemoryChannel& own, channel::Timeout timeout) {
                              return own.unpack_packets({to, from, size, among(thread, threads)},
                                                        {packet_size, flag}, timeout);
                          });
}

int memory_channel_handle(Routine routine, shmemx_memory_channel_t channel,
                          shmemx_memory_channel_handle_t* handle) noexcept {
    return give_bytes(routine, channel, handle,
                      [](const MemoryChannel& own) { return own.handle(); });
}

}  // namespace isomem::capi

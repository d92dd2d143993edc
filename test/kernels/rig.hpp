// Channels of every kind between a pair of PEs, made afresh for each test.
#pragma once

#include <isomem/channel.hpp>

#include "trial.hpp"

/// A PE's buffer begins with a pattern to send. The other half, its inbox, starts as zeros.
constexpr U64 inbox = 128 * U64{1024};
constexpr U64 buffer_size = 2 * inbox;

constexpr Grid several_blocks{3, 1};

/// What a kernel gets. The channels share one semaphore.
struct Link {
    int peer;
    Byte* buffer;
    Semaphore semaphore;
    MemoryChannel memory;   ///< from buffer to buffer, if the peer is mapped
    MemoryChannel packets;  ///< likewise, from the buffer to the peer's packets
    ProxyChannel proxy;
    SimpleProxyChannel bound;

    [[nodiscard]] ISOMEM_IN_KERNEL Spot there(U64 offset) const { return {bound.dest, offset}; }
    [[nodiscard]] ISOMEM_IN_KERNEL Spot here(U64 offset) const { return {bound.source, offset}; }
};

/// Never zero.
ISOMEM_IN_KERNEL Byte pattern(int pe, U64 at) {
    return static_cast<Byte>((at + at / 251 + 100 * static_cast<U64>(pe)) % 255 + 1);
}

/// Rows that the peer's pattern leaves in a slot of an inbox. Both pitches are given.
struct Parcel {
    U64 slot;
    U64 slot_size;
    U64 to;
    U64 from;
    Rectangle rows;
};

/// Whether this thread's share of the slot holds the parcel, and nothing else.
ISOMEM_IN_KERNEL bool has_come(const Link& link, const Parcel& parcel, Size rank = 0,
                               Size threads = 1) {
    const Rectangle& rows = parcel.rows;
    const U64 end = parcel.slot + parcel.slot_size;
    for (U64 at = parcel.slot + rank; at < end; at += threads) {
        const U64 row = (at - parcel.to) / rows.dest_pitch;
        const U64 column = (at - parcel.to) % rows.dest_pitch;
        const bool is_inside = at >= parcel.to && row < rows.height && column < rows.width;
        const U64 from = parcel.from + row * rows.source_pitch + column;
        if (link.buffer[at] != (is_inside ? pattern(link.peer, from) : 0)) return false;
    }
    return true;
}

ISOMEM_IN_KERNEL Rectangle one_row(U64 size) { return {size, 1, inbox, inbox}; }

static ISOMEM_KERNEL void fill_with_pattern(Byte* buffer, int pe) {
    for (U64 at = grid_thread_index(); at < inbox; at += grid_thread_count())
        buffer[at] = pattern(pe, at);
}

/// Every PE's kernels have ended.
inline void settle() {
    shmemx_stream_synchronize(nullptr);
    shmem_barrier_all();
}

/// A mappable block of each of two PEs.
struct MemoryPair {
    explicit MemoryPair(int peer)
        : block(static_cast<Byte*>(shmemx_mappable_malloc(SHMEMX_MEM_DEVICE, buffer_size))) {
        auto* const id = static_cast<shmemx_memory_id_t*>(shmem_malloc(sizeof(shmemx_memory_id_t)));
        REQUIRE(block != nullptr && id != nullptr);
        shmemx_memory_register(block, buffer_size, &local);
        shmemx_memory_export(local, id);
        shmem_barrier_all();
        shmemx_memory_id_t theirs;
        shmem_getmem(&theirs, id, sizeof theirs, peer);
        shmemx_memory_import(&theirs, &remote);
        shmem_free(id);
    }

    Byte* block;
    shmemx_memory_t local = nullptr;
    shmemx_memory_t remote = nullptr;
};

/// A PE that is left over is its own peer. Finalizing ends all that this makes.
struct Rig {
    explicit Rig(const Trial& own)
        : trial(own),
          peer((own.me ^ 1) < shmem_n_pes() ? own.me ^ 1 : own.me),
          buffers(peer),
          packets(peer),
          is_mapped(shmemx_memory_ptr(buffers.remote) != nullptr),
          semaphore(new_semaphore(SHMEMX_MEM_DEVICE)) {
        shmemx_proxy_create(&proxy);
        shmemx_proxy_add_memory(proxy, buffers.local, &source_id);
        shmemx_proxy_add_memory(proxy, buffers.remote, &dest_id);
        link.peer = peer;
        link.buffer = buffers.block;
        link.semaphore = handle_of(semaphore);
        link.bound = bind(semaphore);
        link.proxy = handle_of(proxy, 0);
        if (is_mapped) {
            channel = new_channel(semaphore, buffers.remote);
            link.memory = handle_of(channel);
            link.packets = handle_of(new_channel(semaphore, packets.remote, packets.local));
        }
        shmemx_proxy_start(proxy);
        launch<fill_with_pattern>(several_blocks, nullptr, link.buffer, trial.me);
        settle();
    }

    [[nodiscard]] shmemx_semaphore_t new_semaphore(int kind) const {
        shmemx_semaphore_t made = nullptr;
        shmemx_semaphore_create(peer, 0, kind, &made);
        return made;
    }

    shmemx_memory_channel_t new_channel(shmemx_semaphore_t with, shmemx_memory_t remote,
                                        shmemx_memory_t for_packets = nullptr) const {
        shmemx_memory_channel_t made = nullptr;
        shmemx_memory_channel_create(with, remote, buffers.local, for_packets, &made);
        return made;
    }

    SimpleProxyChannel bind(shmemx_semaphore_t with) const {
        int id = 0;
        shmemx_proxy_channel_t made = nullptr;
        shmemx_proxy_add_semaphore(proxy, with, &id);
        shmemx_proxy_channel_create(proxy, id, dest_id, source_id, &made);
        return handle_of(made);
    }

    /// Runs the kernel on every PE, to its end.
    template <auto kernel, typename... Arguments>
    void run(const Grid& grid, const Arguments&... arguments) const {
        launch_cooperative<kernel>(grid, nullptr, trial, link, arguments...);
        settle();
    }

    Trial trial;
    int peer;
    MemoryPair buffers;
    MemoryPair packets;
    bool is_mapped;
    shmemx_semaphore_t semaphore;
    shmemx_memory_channel_t channel = nullptr;
    shmemx_proxy_t proxy = nullptr;
    int source_id = 0;
    int dest_id = 0;
    Link link{};
};

// Every mistake that a kernel can make with a channel. The last PE makes it, while all wait.
#pragma once

#include <atomic>

#include "rig.hpp"

/// What the host has ended before the kernel runs.
enum Ended : int {
    peers_buffer = 20,
    own_buffer,
    own_packets,
    memory_channel,
    semaphore_alone,
    proxy_service,
    proxys_destination,
    proxys_source,
};

/// Whether the kernel was told that it had gone wrong. Only the proxy knows its memories.
ISOMEM_IN_KERNEL bool is_refused(const Link& link, int number) {
    const MemoryChannel& memory = link.memory;
    const MemoryChannel& packets = link.packets;
    const SimpleProxyChannel& bound = link.bound;
    U64 payload = 0;
    switch (number) {
        case 0: return !memory.put(buffer_size - 8, 0, 9);
        case 1: return !memory.put(inbox, ~U64{0}, 2);
        case 2: return !memory.get(inbox, U64{1} << 32, 8);
        case 3: return !memory.get(buffer_size - 1, 0, 2);
        case 4: return memory.read<U64>(U64{1} << 61) == 0;
        case 5: memory.write(buffer_size / 4, 1); return true;
        case 6: return !memory.put(inbox, 0, 100, 3, 3);
        case 7: return !packets.put_packets(0, 0, 8, 0);
        case 8: return packets.unpack_packet(0, 0) == 0;
        case 9: return !packets.put_packets(0, 0, 12, 1);
        case 10: return !packets.put_packets(8, 0, 8, 1);
        case 11: return !packets.put_packets<Packet8>(0, 2, 8, 1);
        case 12: return !packets.put_packets(16, 0, inbox, 1);
        case 13: packets.put_packet(buffer_size / 16, 1, 1); return true;
        case 14: return !memory.unpack_packets(inbox, 0, 8, 1);
        case 15: link.semaphore.signal(); return true;
        case 16: return !bound.put_2d_with_signal(inbox, 0, {1, U64{1} << 32});
        case 17: return !bound.put_with_signal_and_flush(buffer_size - 8, 0, 9);
        case 18: return !bound.put_2d_with_signal_and_flush(inbox, 0, {8, 3, 8, inbox});
        case 19: return !bound.put_2d_with_signal_and_flush(inbox, 0, {8, 3, 7});
        case peers_buffer:
        case own_buffer:
        case memory_channel: return !memory.put(inbox, 0, 8);
        case own_packets: return !packets.unpack_packet_for(0, 1, 0, payload);
        case semaphore_alone: return !link.semaphore.wait();
        case proxy_service:
        case proxys_destination:
        case proxys_source: return !bound.put_with_signal_and_flush(inbox, 0, 8);
        case 28: return !link.proxy.put_with_signal_and_flush({2, inbox}, link.here(0), 8);
        default: return !link.proxy.put_with_signal_and_flush(link.here(inbox), link.there(0), 8);
    }
}

static ISOMEM_KERNEL void make_mistake(Trial trial, Link link, Semaphore idle, const Byte* packets,
                                       int number) {
    if (thread_index() != 0) return;
    if (trial.right == 0) CHECK(is_refused(link, number));
    if (trial.right == 0 && number == 0) link.memory.signal();  // as if the put had gone
    CHECK(!idle.wait() && idle.is_halted());
    CHECK(*link.semaphore.inbound == 0);
    for (U64 at = 0; at < buffer_size; ++at)
        CHECK(packets[at] == 0 && link.buffer[at] == (at < inbox ? pattern(trial.me, at) : 0));
}

inline void end_something(const Rig& rig, int number, bool is_culprit) {
    if (is_culprit ? number == own_buffer || number == proxys_source
                   : number == peers_buffer || number == proxys_destination)
        shmemx_memory_deregister(rig.buffers.local);
    if (!is_culprit) return;
    if (number == own_packets) shmemx_memory_deregister(rig.packets.local);
    if (number == memory_channel) shmemx_memory_channel_destroy(rig.channel);
    if (number == proxy_service) shmemx_proxy_destroy(rig.proxy);
}

inline std::atomic<bool> has_heard_of_misuse{false};

inline void hear(shmemx_world_t /*world*/, int code, const char* /*sentence*/, void* /*context*/) {
    if (code == SHMEMX_ERROR_MISUSE) has_heard_of_misuse = true;
}

/// If the handler returns, every wait must end, and nothing must have been written.
inline void go_wrong(const Trial& trial, int number, bool survives) {
    Rig rig(trial);
    const bool is_culprit = trial.right == 0;
    const Semaphore idle = handle_of(rig.new_semaphore(SHMEMX_MEM_DEVICE));
    if (number == semaphore_alone) {
        shmemx_semaphore_t gone = rig.new_semaphore(SHMEMX_MEM_DEVICE);
        rig.link.semaphore.guard = handle_of(gone).guard;
        shmemx_semaphore_destroy(gone);
    }
    end_something(rig, number, is_culprit);
    shmem_barrier_all();

    if (survives) shmemx_set_error_handler(hear, nullptr);
    // The culprit goes last, since a broken world would refuse the others' launches.
    if (is_culprit) shmem_sync_all();
    launch<make_mistake>({}, nullptr, trial, rig.link, idle, rig.packets.block, number);
    if (!is_culprit) shmem_sync_all();
    REQUIRE(shmemx_stream_synchronize(nullptr) != SHMEMX_SUCCESS);
    require_no_failed_check(trial);
    shmem_finalize();
    REQUIRE(has_heard_of_misuse == is_culprit);
}

// What a kernel asks of a proxy service.
#pragma once

#include "../device/ring.hpp"
#include "guard.hpp"

namespace isomem::ISOMEM_BACK_END {

/// Rows of bytes. A pitch is the distance from one row's start to the next. Zero stands for the
/// semaphore's pitch, or for the width if it has none.
struct Rectangle {
    U64 width;
    U64 height = 1;
    U64 dest_pitch = 0;
    U64 source_pitch = 0;
};

/// A place in a memory of the service's table.
struct Spot {
    U32 memory;
    U64 offset;
};

namespace detail {

/// The proxy takes them in this order. The last two are as SHMEMX_PROXY_THEN_SIGNAL and _FLUSH.
enum Step : U32 { put_step = 4, signal_step = 1, flush_step = 2 };

constexpr U32 most_semaphores = 1U << 24;
constexpr U64 most_rows = ~U32{0};

/// The proxy checks it, since only that knows the memories.
struct Trigger {
    U64 dest_offset;
    U64 source_offset;
    U64 width;
    U64 dest_pitch;
    U64 source_pitch;
    U32 height;
    U32 dest;
    U32 source;
    U32 semaphore : 24;
    U32 steps : 8;
};

/// A service has one for each peer, so a slow peer fills only its own.
struct TriggersOnHost : RingOnHost<Trigger> {
    alignas(128) Ticket flushed;  ///< every flush up to this ticket is complete
};

template <typename Caller>
ISOMEM_IN_KERNEL bool check_height(const Caller& caller, U64 height) {
    return height <= most_rows ||
           caller.refuse({Operation::put, Flaw::rows, nullptr, height, 0, 0, most_rows});
}

ISOMEM_IN_KERNEL Trigger trigger_for(U32 semaphore, U32 steps, Spot dest, Spot source,
                                     const Rectangle& rows) {
    return {dest.offset,     source.offset,     rows.width,
            rows.dest_pitch, rows.source_pitch, static_cast<U32>(rows.height),
            dest.memory,     source.memory,     semaphore & (most_semaphores - 1),
            steps & 0xffU};
}

/// Waits for room, and for the flush if there is one.
template <typename Caller>
ISOMEM_IN_KERNEL bool pull(TriggersOnHost* on_host, RingOnDevice* on_device, const Caller& caller,
                           const Trigger& trigger) {
    const Ring<Trigger> ring(on_host, on_device);
    const Ticket ticket = ring.claim(caller);
    if (ticket == 0) return false;
    ring.entry(ticket) = trigger;
    ring.publish(ticket);
    return (trigger.steps & flush_step) == 0 ||
           caller.until([&] { return load_acquire(&on_host->flushed) >= ticket; });
}

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END

// Channels to any peer, whose data a thread of the host moves. One thread makes each call.
//
// A put returns at once, and its source is not free until a flush. A signal comes after all earlier
// puts of this service to that peer, and a flush waits until those are in the peer's memory. A
// function that gives false has met a mistake, or has seen the world break.
#pragma once

#include "semaphore.hpp"
#include "triggers.hpp"

namespace isomem::ISOMEM_BACK_END {

/// The bytes of a shmemx_proxy_handle_t. Each put names its memories.
struct ProxyChannel {
    Semaphore semaphore;
    detail::TriggersOnHost* queue;
    detail::RingOnDevice* queue_counts;
    U32 semaphore_id;
    U32 unused;  ///< so that no byte is padding

    ISOMEM_IN_KERNEL bool put(Spot dest, Spot source, U64 size) const {
        return put_2d(dest, source, {size});
    }
    ISOMEM_IN_KERNEL bool put_with_signal(Spot dest, Spot source, U64 size) const {
        return put_2d_with_signal(dest, source, {size});
    }
    ISOMEM_IN_KERNEL bool put_with_signal_and_flush(Spot dest, Spot source, U64 size) const {
        return put_2d_with_signal_and_flush(dest, source, {size});
    }

    ISOMEM_IN_KERNEL bool put_2d(Spot dest, Spot source, const Rectangle& rows) const {
        return put_then(0, dest, source, rows);
    }
    ISOMEM_IN_KERNEL bool put_2d_with_signal(Spot dest, Spot source, const Rectangle& rows) const {
        return put_then(detail::signal_step, dest, source, rows);
    }
    ISOMEM_IN_KERNEL bool put_2d_with_signal_and_flush(Spot dest, Spot source,
                                                       const Rectangle& rows) const {
        return put_then(detail::signal_step | detail::flush_step, dest, source, rows);
    }

    ISOMEM_IN_KERNEL bool signal() const {
        return ask(detail::Operation::signal, detail::signal_step, {}, {}, {});
    }
    ISOMEM_IN_KERNEL bool flush() const {
        return ask(detail::Operation::flush, detail::flush_step, {}, {}, {});
    }

    ISOMEM_IN_KERNEL bool wait() const { return semaphore.wait(); }
    ISOMEM_IN_KERNEL bool wait_for(U64 nanoseconds) const {
        return semaphore.wait_for(nanoseconds);
    }
    ISOMEM_IN_KERNEL bool poll() const { return semaphore.poll(); }

private:
    ISOMEM_IN_KERNEL bool put_then(U32 steps, Spot dest, Spot source, const Rectangle& rows) const {
        return ask(detail::Operation::put, detail::put_step | steps, dest, source, rows);
    }

    ISOMEM_IN_KERNEL bool ask(detail::Operation operation, U32 steps, Spot dest, Spot source,
                              const Rectangle& rows) const {
        const detail::InKernel caller(semaphore.guard);
        return !caller.has_erred() && detail::check_alive(semaphore.guard, caller, operation) &&
               detail::check_height(caller, rows.height) &&
               detail::pull(queue, queue_counts, caller,
                            detail::trigger_for(semaphore_id, steps, dest, source, rows));
    }
};

/// The bytes of a shmemx_proxy_channel_handle_t: a ProxyChannel that is bound to two memories.
struct SimpleProxyChannel {
    ProxyChannel channel;
    U32 dest;
    U32 source;

    ISOMEM_IN_KERNEL bool put(U64 dest_offset, U64 source_offset, U64 size) const {
        return put_2d(dest_offset, source_offset, {size});
    }
    ISOMEM_IN_KERNEL bool put_with_signal(U64 dest_offset, U64 source_offset, U64 size) const {
        return put_2d_with_signal(dest_offset, source_offset, {size});
    }
    ISOMEM_IN_KERNEL bool put_with_signal_and_flush(U64 dest_offset, U64 source_offset,
                                                    U64 size) const {
        return put_2d_with_signal_and_flush(dest_offset, source_offset, {size});
    }

    ISOMEM_IN_KERNEL bool put_2d(U64 dest_offset, U64 source_offset, const Rectangle& rows) const {
        return channel.put_2d({dest, dest_offset}, {source, source_offset}, rows);
    }
    ISOMEM_IN_KERNEL bool put_2d_with_signal(U64 dest_offset, U64 source_offset,
                                             const Rectangle& rows) const {
        return channel.put_2d_with_signal({dest, dest_offset}, {source, source_offset}, rows);
    }
    ISOMEM_IN_KERNEL bool put_2d_with_signal_and_flush(U64 dest_offset, U64 source_offset,
                                                       const Rectangle& rows) const {
        return channel.put_2d_with_signal_and_flush({dest, dest_offset}, {source, source_offset},
                                                    rows);
    }

    ISOMEM_IN_KERNEL bool signal() const { return channel.signal(); }
    ISOMEM_IN_KERNEL bool flush() const { return channel.flush(); }
    ISOMEM_IN_KERNEL bool wait() const { return channel.wait(); }
    ISOMEM_IN_KERNEL bool wait_for(U64 nanoseconds) const { return channel.wait_for(nanoseconds); }
    ISOMEM_IN_KERNEL bool poll() const { return channel.poll(); }
};

static_assert(sizeof(ProxyChannel) == 88 && sizeof(SimpleProxyChannel) == 96);

}  // namespace isomem::ISOMEM_BACK_END

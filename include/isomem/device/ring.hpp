// A ring of requests from any number of a kernel's threads to one thread of the host.
#pragma once

#include "words.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// The requests are numbered from 1. Zero stands for none.
using Ticket = U64;

constexpr Size queue_slots = 1024;

/// Pinned memory, which the CPU and the device only load and store.
template <typename Entry>
struct RingOnHost {
    struct alignas(64) Slot {
        Ticket stamp;
        Entry entry;
    };
    static_assert(sizeof(Slot) == 64);

    alignas(128) Ticket consumed;
    alignas(128) Slot slots[queue_slots];
};

/// Device memory, where the producers' atomics are quick.
struct RingOnDevice {
    alignas(128) Ticket claimed;
    alignas(128) Ticket known_consumed;  ///< never above the real one, and saves a trip to it
};

/// A view of a ring, whose memory starts as zeros. `waiter` is such as a Spinner.
///
/// Invariant: the slot of ticket t belongs to its producer from when ticket t - queue_slots is
/// consumed until the stamp is t, and then to the consumer until `consumed` reaches t. Each
/// hand-over is a release and an acquire. A producer waits only for earlier tickets, so the oldest
/// can always go on, and requests are consumed in the order of their tickets.
template <typename Entry>
class Ring {
public:
    ISOMEM_IN_KERNEL Ring(RingOnHost<Entry>* on_host, RingOnDevice* on_device)
        : host_(on_host), device_(on_device) {}

    /// Waits for room. Zero if the wait was given up.
    template <typename Waiter>
    ISOMEM_IN_KERNEL Ticket claim(const Waiter& waiter) const {
        const Ticket ticket = apply(AtomicOp::add, &device_->claimed, 1) + 1;
        return ticket <= queue_slots || await(ticket - queue_slots, waiter) ? ticket : 0;
    }

    ISOMEM_IN_KERNEL Entry& entry(Ticket ticket) const { return slot(ticket).entry; }
    ISOMEM_IN_KERNEL void publish(Ticket ticket) const {
        store_release(&slot(ticket).stamp, ticket);
    }

    /// Waits until that request and all before it are consumed.
    template <typename Waiter>
    ISOMEM_IN_KERNEL bool await(Ticket ticket, const Waiter& waiter) const {
        if (load_acquire(&device_->known_consumed) >= ticket) return true;
        Ticket seen = 0;
        if (!waiter.until([&] { return (seen = load_acquire(&host_->consumed)) >= ticket; }))
            return false;
        store_release(&device_->known_consumed, seen);
        return true;
    }

    // The consumer's side, which touches no device memory.

    /// Null until it has been published.
    ISOMEM_IN_KERNEL const Entry* find(Ticket ticket) const {
        return load_acquire(&slot(ticket).stamp) == ticket ? &entry(ticket) : nullptr;
    }

    ISOMEM_IN_KERNEL void consume_to(Ticket ticket) const {
        store_release(&host_->consumed, ticket);
    }

private:
    ISOMEM_IN_KERNEL typename RingOnHost<Entry>::Slot& slot(Ticket ticket) const {
        return host_->slots[ticket % queue_slots];
    }

    RingOnHost<Entry>* host_;
    RingOnDevice* device_;
};

}  // namespace isomem::ISOMEM_BACK_END::detail

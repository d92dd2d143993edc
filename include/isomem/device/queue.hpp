// The queue from any number of a kernel's threads to the one proxy thread.
#pragma once

#include "words.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// The requests are numbered from 1. Zero stands for none.
using Ticket = U64;

constexpr Size queue_slots = 1024;
constexpr Size parcel_size = 1024;

enum class Action : Byte {
    put_parcel,  ///< the payload is the data
    update,      ///< it holds the operand and the expected value
    // The producer may be waiting for those from here on.
    put,         ///< it holds the local address
    get,         ///< likewise
    get_parcel,  ///< it receives the data
    fetch,       ///< as for update, and it receives the earlier value
    quiet,
};

struct Request {
    U64 offset;  ///< in the device heap
    U64 size;
    int pe;
    Action action;
    AtomicOp op;
};

/// One cache line, which has room for a short payload.
struct alignas(64) QueueSlot {
    Ticket stamp;
    Request request;
    U64 payload[4];
};

/// Pinned memory, which the CPU and the device only load and store.
struct QueueOnHost {
    alignas(128) Ticket consumed;
    alignas(128) Ticket was_used;  ///< set with each request, and cleared by whoever asks
    alignas(128) QueueSlot slots[queue_slots];
    U64 parcels[queue_slots][parcel_size / sizeof(U64)];
};

/// Device memory, where the producers' atomics are quick.
struct QueueOnDevice {
    alignas(128) Ticket claimed;
    alignas(128) Ticket known_consumed;  ///< never above the real one, and saves a trip to it
    alignas(128) U32 holds_answer[queue_slots];
};

/// A view of a queue, whose memory starts as zeros.
///
/// Invariant: the slot of ticket t belongs to its producer from when ticket t - queue_slots is
/// consumed and its answer read, until the stamp is t; then to the consumer until `consumed`
/// reaches t; then, if there is an answer, to the producer until it clears `holds_answer`. Each
/// hand-over is a release and an acquire. A producer waits only for earlier tickets, so the oldest
/// can always go on, and requests are consumed in the order of their tickets.
class Queue {
public:
    ISOMEM_IN_KERNEL Queue(QueueOnHost* on_host, QueueOnDevice* on_device, const U32* halted)
        : host_(on_host), device_(on_device), halted_(halted) {}

    /// Waits for room, and has `fill(payload)` write the payload. Zero if the world has halted.
    template <typename Fill>
    ISOMEM_IN_KERNEL Ticket post(const Request& request, Fill fill, bool wants_answer = false) {
        const Ticket ticket = claim(wants_answer);
        if (ticket == 0) return 0;
        slot(ticket).request = request;
        fill(payload(ticket, request));
        store_release(&slot(ticket).stamp, ticket);
        return ticket;
    }

    /// As post(), and then has `read(payload)` take the answer.
    template <typename Fill, typename Read>
    ISOMEM_IN_KERNEL void ask(const Request& request, Fill fill, Read read) {
        const Ticket ticket = post(request, fill, true);
        if (ticket == 0 || !await(ticket)) return;
        read(payload(ticket, request));
        store_release(&device_->holds_answer[ticket % queue_slots], 0);
    }

    /// Waits until that request and all before it are consumed. False if the world has halted.
    ISOMEM_OUT_OF_LINE bool await(Ticket ticket) {
        if (load_acquire(&device_->known_consumed) >= ticket) return true;
        Ticket seen = 0;
        if (!spin_until(halted_, [&] { return (seen = load_acquire(&host_->consumed)) >= ticket; }))
            return false;
        store_release(&device_->known_consumed, seen);
        return true;
    }

    // The consumer's side, which touches no device memory.

    /// Null until it has been posted.
    ISOMEM_IN_KERNEL const Request* find(Ticket ticket) {
        return load_acquire(&slot(ticket).stamp) == ticket ? &slot(ticket).request : nullptr;
    }

    ISOMEM_IN_KERNEL void consume_to(Ticket ticket) { store_release(&host_->consumed, ticket); }

    ISOMEM_IN_KERNEL U64* payload(Ticket ticket, const Request& request) {
        const bool has_data =
            request.action == Action::put_parcel || request.action == Action::get_parcel;
        return has_data && request.size > sizeof(QueueSlot::payload)
                   ? host_->parcels[ticket % queue_slots]
                   : slot(ticket).payload;
    }

private:
    ISOMEM_OUT_OF_LINE Ticket claim(bool wants_answer) {
        const Ticket ticket = apply(AtomicOp::add, &device_->claimed, 1) + 1;
        U32* const holds_answer = &device_->holds_answer[ticket % queue_slots];
        if (ticket > queue_slots && !await(ticket - queue_slots)) return 0;
        if (!spin_until(halted_, [&] { return load_acquire(holds_answer) == 0; })) return 0;
        if (wants_answer) store_relaxed(holds_answer, 1);
        // It depends on the claim, so whoever sees it then finds the ticket in `claimed`.
        store_relaxed(&host_->was_used, ticket);
        return ticket;
    }

    ISOMEM_IN_KERNEL QueueSlot& slot(Ticket ticket) { return host_->slots[ticket % queue_slots]; }

    QueueOnHost* host_;
    QueueOnDevice* device_;
    const U32* halted_;
};

static_assert(sizeof(QueueSlot) == 64);

}  // namespace isomem::ISOMEM_BACK_END::detail

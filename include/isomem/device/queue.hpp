// The queue from any number of a kernel's threads to the one proxy thread.
#pragma once

#include "ring.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

constexpr Size parcel_size = 1024;

enum class Action : Byte {
    put_parcel,    ///< the payload is the data
    store_parcel,  ///< it is a StoreHead and the data, for one tile of a tensor
    update,        ///< it holds the operand and the expected value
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

struct StoreHead {
    U64 lock;  ///< how far past the first element
    Byte type;
    Byte source_type;
    Byte adds;
    Byte unused[5];
};

/// It has room for a short payload.
struct QueueEntry {
    Request request;
    U64 payload[4];
};

struct QueueOnHost : RingOnHost<QueueEntry> {
    alignas(128) Ticket was_used;  ///< set with each request, and cleared by whoever asks
    alignas(128) U64 parcels[queue_slots][parcel_size / sizeof(U64)];
};

struct QueueOnDevice : RingOnDevice {
    alignas(128) U32 holds_answer[queue_slots];
};

/// A Ring whose requests carry data in both directions. A consumed slot that holds an answer
/// belongs to its producer until that clears `holds_answer`.
class Queue {
public:
    ISOMEM_IN_KERNEL Queue(QueueOnHost* on_host, QueueOnDevice* on_device, const U32* halted)
        : host_(on_host), device_(on_device), spinner_{halted} {}

    /// Waits for room, and has `fill(payload)` write the payload. Zero if the world has halted.
    template <typename Fill>
    ISOMEM_IN_KERNEL Ticket post(const Request& request, Fill fill, bool wants_answer = false) {
        const Ticket ticket = claim(wants_answer);
        if (ticket == 0) return 0;
        ring().entry(ticket).request = request;
        fill(payload(ticket, request));
        ring().publish(ticket);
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
    ISOMEM_OUT_OF_LINE bool await(Ticket ticket) { return ring().await(ticket, spinner_); }

    // The consumer's side, which touches no device memory.

    /// Null until it has been posted.
    ISOMEM_IN_KERNEL const Request* find(Ticket ticket) {
        const QueueEntry* const entry = ring().find(ticket);
        return entry != nullptr ? &entry->request : nullptr;
    }

    ISOMEM_IN_KERNEL void consume_to(Ticket ticket) { ring().consume_to(ticket); }

    ISOMEM_IN_KERNEL U64* payload(Ticket ticket, const Request& request) {
        const bool has_data =
            request.action <= Action::store_parcel || request.action == Action::get_parcel;
        return has_data && request.size > sizeof(QueueEntry::payload)
                   ? host_->parcels[ticket % queue_slots]
                   : ring().entry(ticket).payload;
    }

private:
    ISOMEM_OUT_OF_LINE Ticket claim(bool wants_answer) {
        const Ticket ticket = ring().claim(spinner_);
        U32* const holds_answer = &device_->holds_answer[ticket % queue_slots];
        if (ticket == 0 || !spinner_.until([&] { return load_acquire(holds_answer) == 0; }))
            return 0;
        if (wants_answer) store_relaxed(holds_answer, 1);
        // It depends on the claim, so whoever sees it then finds the ticket in `claimed`.
        store_relaxed(&host_->was_used, ticket);
        return ticket;
    }

    ISOMEM_IN_KERNEL Ring<QueueEntry> ring() { return {host_, device_}; }

    QueueOnHost* host_;
    QueueOnDevice* device_;
    Spinner spinner_;
};

}  // namespace isomem::ISOMEM_BACK_END::detail

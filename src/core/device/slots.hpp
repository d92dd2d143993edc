// Pinned host buffers, through which a device's data passes in pieces.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/spin_lock.hpp"
#include "device/device.hpp"
#include "device/pieces.hpp"
#include "transport/transport.hpp"

namespace isomem {

/// Any thread may take one. A thread that holds one must not wait for another.
class Slots {
public:
    class Lease {
    public:
        Lease(Slots& slots, std::size_t index) : slots_(&slots), index_(index) {}
        Lease(Lease&& other) noexcept
            : slots_(std::exchange(other.slots_, nullptr)), index_(other.index_) {}
        Lease& operator=(Lease&&) = delete;
        ~Lease();

        [[nodiscard]] std::size_t index() const { return index_; }
        [[nodiscard]] std::byte* data() const { return slots_->pages_ + index_ * slot_size; }

        /// Keeps it from others, even after the lease, until the counter has reached the ticket.
        void hold_until(const std::atomic<Ticket>& counter, Ticket ticket);

    private:
        Slots* slots_;
        std::size_t index_;
    };

    Slots(Device& device, std::span<std::byte> pages);

    std::optional<Lease> try_take();

private:
    struct State {
        bool is_leased = false;
        const std::atomic<Ticket>* counter = nullptr;
        Ticket ticket = 0;
    };

    std::byte* pages_;
    std::shared_ptr<std::byte> pin_;
    SpinLock mutex_;
    std::vector<State> states_;
};

/// Moves a transfer through a few slots at once, so that one piece's two stages overlap with
/// those of the next. `begin(slot, piece)` gives a ticket, which `finish(slot, piece, ticket)`
/// gets later, in the same order. `await_slot(ready)` waits.
template <typename Await, typename Begin, typename Finish>
void pipeline(Slots& slots, const Blocks& all, Await await_slot, Begin begin, Finish finish) {
    constexpr std::size_t depth = 4;
    struct Flight {
        Slots::Lease slot;
        Piece piece;
        Ticket ticket;
    };
    std::list<Flight> flights;
    const auto finish_oldest = [&] {
        finish(flights.front().slot, flights.front().piece, flights.front().ticket);
        flights.pop_front();
    };
    for_each_piece(all, [&](const Piece& piece) {
        const auto has_slot = [&] {
            std::optional<Slots::Lease> slot = slots.try_take();
            if (slot) flights.push_back({std::move(*slot), piece, 0});
            return slot.has_value();
        };
        if (flights.size() == depth) finish_oldest();
        while (!has_slot()) {
            if (flights.empty()) {
                await_slot(has_slot);
                break;
            }
            finish_oldest();
        }
        flights.back().ticket = begin(flights.back().slot, piece);
    });
    while (!flights.empty()) finish_oldest();
}

}  // namespace isomem

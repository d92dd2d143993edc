// A completion queue that cannot overflow, and can wake the progress thread.
#pragma once

#include <array>
#include <atomic>

#include "base/error.hpp"
#include "transport/verbs/buffers.hpp"

namespace isomem::verbs {

/// It has a place for every buffer of the receive queue, and a place is booked for each signalled
/// request. For one thread at a time, but for note_event().
class CompletionQueue {
public:
    explicit CompletionQueue(Device& device)
        : device_(device), queue_(device.make_completion_queue(size, this)) {}

    [[nodiscard]] ibv_cq& get() const { return *queue_; }

    [[nodiscard]] bool can_book() const { return booked_ < size - ReceiveQueue::size; }
    void book() { ++booked_; }

    /// Asks for an event at the next completion. Those that are there already cause none.
    void arm() {
        if (is_armed_.exchange(true) || ibv_req_notify_cq(queue_.get(), 0) == 0) return;
        fail(Fault::system, device_.name(), " refuses to report completions");
    }
    void note_event() { is_armed_ = false; }

    /// Gives `take` at least all that were there at the call. False if there was none.
    template <typename Take>
    bool drain(Take take) {
        std::array<ibv_wc, 16> batch;
        std::size_t total = 0;
        for (int count = batch.size(); count == batch.size() && total < size;) {
            count = ibv_poll_cq(queue_.get(), batch.size(), batch.data());
            if (count < 0) fail(Fault::system, device_.name(), " cannot be polled");
            for (const ibv_wc& each : std::span(batch.data(), static_cast<std::size_t>(count))) {
                if (each.status == IBV_WC_SUCCESS && !ReceiveQueue::is_receive(each)) --booked_;
                take(each);
                ++total;
            }
        }
        return total != 0;
    }

private:
    static constexpr std::size_t size = 1023;  // drivers add one, and round up to a power of two

    Device& device_;
    Owned<ibv_cq> queue_;
    std::size_t booked_ = 0;
    std::atomic<bool> is_armed_{false};
};

}  // namespace isomem::verbs

// The messages that a handler leaves for a sleeping thread of the library.
#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

#include "core/routes.hpp"

namespace isomem {

/// No thread reads the node's messages unless it is woken, so a sender on the node rings `bell`.
template <typename Message>
class Errands {
public:
    Errands(const Routes& routes, Doorbell& bell) : routes_(routes), bell_(bell) {}

    /// On any thread. Gives how many are now waiting.
    std::size_t add(Message message) {
        std::unique_lock lock(mutex_);
        arrivals_.push_back(std::move(message));
        const std::size_t waiting = arrivals_.size();
        lock.unlock();
        bell_.ring_surely();
        return waiting;
    }

    std::deque<Message> take_all() {
        routes_.progress_on_node();
        const std::lock_guard lock(mutex_);
        return std::exchange(arrivals_, {});
    }

    /// Empty once it is time to stop.
    std::deque<Message> await() {
        using namespace std::chrono_literals;
        // A thread that is reading the node's messages as we look may have passed the new one by.
        Clock::duration doubt = 100us;
        while (!is_closed_) {
            const std::uint32_t armed = bell_.arm();
            if (std::deque<Message> messages = take_all(); !messages.empty()) return messages;
            if (is_closed_) break;
            bell_.sleep(armed, doubt);
            doubt = bell_.arm() != armed ? 100us : std::min<Clock::duration>(8 * doubt, 1h);
        }
        return {};
    }

    void close() noexcept {
        is_closed_ = true;
        bell_.ring_surely();
    }
    [[nodiscard]] bool is_closed() const { return is_closed_; }

private:
    const Routes& routes_;
    Doorbell& bell_;
    std::mutex mutex_;
    std::deque<Message> arrivals_;
    std::atomic<bool> is_closed_{false};
};

}  // namespace isomem

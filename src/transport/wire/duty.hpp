// When the progress thread is awake, and whether it or a thread of the program takes arrivals.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "base/clock.hpp"
#include "net/events.hpp"

namespace isomem::wire {

/// While the program is quiet, the progress thread sleeps until something arrives. While the
/// program issues operations, a timer ticks, so that what it holds back leaves soon. While it
/// polls, nothing wakes the progress thread: arrivals are its own, and it keeps putting the next
/// tick off.
///
/// The members need the transport's lock unless they say otherwise.
class Duty {
public:
    /// What woke the progress thread.
    struct Causes {
        bool links = false;
        bool calls = false;
        bool tick = false;
    };

    /// Takes two descriptors that are readable when there is work on the links, or on calls.
    Duty(int links, int calls);

    /// The program has issued something. True if it had been quiet.
    bool note_activity() {
        is_active_ = true;
        if (next_tick_) return false;
        schedule_tick();
        return true;
    }

    /// For something held back that the program is unlikely to send itself.
    void tick_soon();

    /// A thread of the program, which has sent what was held back, takes what arrives from now
    /// until the next tick. True if it has put that off, as it does when half the time is gone.
    bool begin_poll();
    void end_poll() { is_polling_.store(false, std::memory_order_relaxed); }
    void take_over();
    [[nodiscard]] bool is_standing_back() const { return is_standing_back_; }

    /// For the progress thread, without the lock. A tick during a poll is no cause.
    Causes sleep(std::chrono::milliseconds patience);
    void tick();

    /// Ends the present or the next sleep.
    void wake();

    void abandon() noexcept;

private:
    void schedule_tick();

    int links_;
    net::EventSet events_;
    net::Timer timer_;
    std::atomic<bool> is_polling_{false};
    std::optional<Clock::time_point> next_tick_;
    unsigned put_offs_ = 0;
    bool is_active_ = false;
    bool is_standing_back_ = false;
};

/// Asks the scheduler to run the calling thread as soon as it wakes, ahead of one that computes.
void prefer_short_turns();

}  // namespace isomem::wire

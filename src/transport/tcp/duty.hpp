// When the progress thread is awake, and whether it or a thread of the program reads the sockets.
#pragma once

#include <atomic>
#include <chrono>

#include "net/events.hpp"

namespace isomem::tcp {

/// While the program is quiet, the progress thread sleeps until something arrives. While the
/// program issues operations or polls, a timer ticks, so that what it holds back leaves soon. While
/// it polls, arrivals do not wake the progress thread, until a whole tick passes with no poll.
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
        return !is_ticking_ && start_ticking();
    }

    /// Needs no lock.
    void note_poll() { has_polled_.store(true, std::memory_order_relaxed); }

    /// A thread of the program reads the sockets from now on.
    void stand_back();
    void take_over();
    [[nodiscard]] bool is_standing_back() const { return is_standing_back_; }

    /// For the progress thread, without the lock. A tick that follows a poll is no cause.
    Causes sleep(std::chrono::milliseconds patience);
    void tick();

    /// Ends the sleep, for good.
    void wake();

    void abandon() noexcept;

private:
    bool start_ticking();

    int links_;
    net::EventSet events_;
    net::Timer timer_;
    std::atomic<bool> has_polled_{false};
    bool is_active_ = false;
    bool is_ticking_ = false;
    bool is_standing_back_ = false;
};

/// Asks the scheduler to run the calling thread as soon as it wakes, ahead of one that computes.
void prefer_short_turns();

}  // namespace isomem::tcp

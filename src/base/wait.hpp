// How a call waits: spin while that is free, give way when it is not, and sleep when long.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/cpu.hpp"
#include "base/deadline.hpp"
#include "base/doorbell.hpp"
#include "base/settings.hpp"

namespace isomem {

/// Says in words what is awaited, which is asked only in a long wait. It refers to its function.
class Subject {
public:
    Subject() = default;
    template <typename Describe>
    explicit Subject(const Describe& describe)
        : context_(&describe), call_([](const void* own) -> std::string {
              return (*static_cast<const Describe*>(own))();
          }) {}

    explicit operator bool() const { return call_ != nullptr; }
    std::string operator()() const { return call_(context_); }

private:
    const void* context_ = nullptr;
    std::string (*call_)(const void*) = nullptr;
};

/// What a wait is for.
struct Awaited {
    Doorbell* bell = nullptr;   ///< rung when the wait may be over; none if a plain store ends it
    int pe = -1;                ///< the only PE that can end it, if there is one
    const char* activity = "";  ///< such as "a barrier"
    bool may_last = false;      ///< nothing ends it without ringing the bell, so it sleeps long
    Subject subject = {};       ///< with `pe`, it is a lock in whose queue that PE is ahead
};

/// Whether a waiting thread will look again at once, or sleep first.
enum class Pace { eager, resting };

/// What a world does while one of its threads waits.
class WaitHooks {
public:
    /// Moves communication on, and throws if the wait can no longer end. The result changes
    /// whenever the network has brought something.
    virtual std::uint64_t poll(Pace pace) = 0;
    /// Called now and then during a long wait.
    virtual void stalled(const Awaited& awaited, Clock::duration waited) = 0;
    /// Ends a wait for which stalled() was called.
    virtual void resumed() noexcept = 0;

protected:
    ~WaitHooks() = default;
};

class Waiter {
public:
    struct Conditions {
        WaitMode mode;
        int pes_per_cpu;      ///< with more than one, spinning only delays a peer
        bool has_neighbours;  ///< PEs that can end a wait by a plain store
        /// Rung by the network, if there is one.
        Doorbell* network_arrivals;
        bool is_timed;  ///< each wait adds to this_call.waited
    };

    Waiter(WaitHooks& hooks, const Conditions& conditions);

    /// Returns once `ready` has returned true, and does not call it again.
    template <typename Ready>
    [[gnu::always_inline]] void until(Ready ready, const Awaited& awaited = {}) {
        if (!spin(ready)) [[unlikely]] {
            persist(ready, awaited);
        }
    }

    // The two halves of until(), for a caller that cannot spare the time to say what it awaits.

    template <typename Ready>
    [[gnu::always_inline]] bool spin(Ready ready) const {
        return spin(ready, first_spins_);
    }

    template <typename Ready>
    [[gnu::noinline]] void persist(Ready ready, Awaited awaited) {
        Backoff backoff(*this, awaited);
        // Spinning between yields notices sooner, and leaves more to the core's other thread.
        while (!(backoff.pause() == Paused::briefly ? spin(ready, spins_) : ready())) continue;
    }

    /// For a test that failed, since the program may be polling in a loop of its own.
    void missed();

private:
    enum class Paused { briefly, for_a_sleep };

    template <typename Ready>
    [[gnu::always_inline]] static bool spin(Ready ready, const unsigned& turns) {
        if (ready()) return true;
        for (unsigned turn = turns; turn != 0; --turn) {
            relax();
            if (ready()) return true;
        }
        return false;
    }

    /// The slow part of one wait.
    class Backoff {
    public:
        Backoff(Waiter& waiter, const Awaited& awaited);
        Backoff(const Backoff&) = delete;
        Backoff& operator=(const Backoff&) = delete;
        ~Backoff();
        Paused pause();

    private:
        void poll(Pace pace);
        void sleep(Clock::time_point now);

        Waiter& waiter_;
        Awaited awaited_;
        Clock::time_point start_;
        Clock::time_point quiet_since_;
        std::uint64_t traffic_ = 0;
        std::optional<std::uint32_t> armed_word_;
        std::optional<std::uint32_t> slept_on_;
        unsigned stalls_ = 0;
        bool has_polled_ = false;
    };

    void yield(Clock::time_point now);

    WaitHooks& hooks_;
    Doorbell* network_arrivals_;
    WaitMode mode_;
    bool crowded_;
    bool is_timed_;
    unsigned spins_;
    unsigned first_spins_;  // none if waits are timed, which only their slow part is
    Clock::duration longest_sleep_;
    // Hints, which threads may overwrite in any order.
    std::atomic<Clock::time_point> contended_until_{};
    std::atomic<Clock::duration> contention_span_{};
    std::atomic<unsigned> misses_{0};
};

}  // namespace isomem

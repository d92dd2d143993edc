#include "base/wait.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/text.hpp"
#include "base/this_call.hpp"

namespace isomem {
namespace {

using namespace std::chrono_literals;
constexpr auto relaxed = std::memory_order_relaxed;

constexpr unsigned spins_with_a_cpu = 256;    // some microseconds: many hand-overs of a cache line
constexpr unsigned spins_between_polls = 16;  // of a network: about as long as one poll
constexpr Clock::duration polling_time = 100us;  // a few round trips, with no yield to delay them
constexpr Clock::duration yielding_time = 2ms;
constexpr Clock::duration shortest_sleep = 10us;
constexpr Clock::duration longest_sleep = 700us;  // with the timer's slack, under a millisecond
constexpr Clock::duration idle_sleep = 1s;
constexpr int sleepers_per_cpu = 4;  // more must sleep longer, or waking up would fill the CPU
constexpr Clock::duration stall_interval = 100ms;
constexpr Clock::time_point next_turn{};  // stands for the time at which that begins

// Another waiter hands the CPU back within microseconds; other work keeps it for a time slice.
constexpr Clock::duration lost_time_slice = 500us;
constexpr Clock::duration shortest_contention = 2ms;
constexpr Clock::duration longest_contention = 500ms;

unsigned spins_for(const Waiter::Conditions& conditions) {
    if (conditions.network_arrivals == nullptr) return spins_with_a_cpu;
    return conditions.has_neighbours ? spins_between_polls : 0;
}

}  // namespace

Waiter::Waiter(WaitHooks& hooks, const Conditions& conditions)
    : hooks_(hooks),
      network_arrivals_(conditions.network_arrivals),
      mode_(conditions.mode),
      crowded_(conditions.pes_per_cpu > 1 && mode_ != WaitMode::spin),
      is_timed_(conditions.is_timed),
      spins_(crowded_ || mode_ == WaitMode::sleep ? 0 : spins_for(conditions)),
      first_spins_(is_timed_ ? 0 : spins_),
      longest_sleep_(longest_sleep * std::max(1, conditions.pes_per_cpu / sleepers_per_cpu)) {}

void Waiter::missed() {
    constexpr unsigned misses_per_pause = 16;
    const unsigned misses = misses_.load(relaxed) + 1;
    misses_.store(misses, relaxed);
    const bool pauses = misses % misses_per_pause == 0;
    if (pauses || network_arrivals_ != nullptr) hooks_.poll(Pace::eager);
    if (pauses && crowded_) sched_yield();
}

// A yield puts us behind other work for a whole time slice, whereas a sleeper that is woken runs
// at once. So after a slow yield, waits sleep for a while: briefly at first, since it may have been
// chance, and much longer each time that the next yields are slow again.
void Waiter::yield(Clock::time_point now) {
    sched_yield();
    const Clock::time_point back = Clock::now();
    if (back - now < lost_time_slice) return;
    const Clock::duration span = contention_span_.load(relaxed);
    const bool again = now - contended_until_.load(relaxed) < std::max(span, 4 * lost_time_slice);
    const Clock::duration next =
        again ? std::clamp(8 * span, shortest_contention, longest_contention) : shortest_contention;
    contention_span_.store(next, relaxed);
    contended_until_.store(back + next, relaxed);
}

Waiter::Backoff::Backoff(Waiter& waiter, const Awaited& awaited)
    : waiter_(waiter), awaited_(awaited) {}

Waiter::Backoff::~Backoff() {
    if (waiter_.is_timed_ && start_ != next_turn) this_call.waited += Clock::now() - start_;
    if (stalls_ != 0) waiter_.hooks_.resumed();
}

Waiter::Paused Waiter::Backoff::pause() {
    // The clock is read once a turn, and never between an arrival and the end of the wait.
    const Clock::time_point now = Clock::now();
    if (start_ == next_turn) start_ = now;
    if (quiet_since_ == next_turn) quiet_since_ = now;
    const Clock::duration waited = now - start_;
    if (waited >= (stalls_ + 1) * stall_interval) {
        ++stalls_;
        waiter_.hooks_.stalled(awaited_, waited);
        if (Deadline::has_passed())
            Deadline::expire(awaited_.pe >= 0 ? text("PE ", awaited_.pe) : "another PE");
    }

    const Clock::duration quiet = now - quiet_since_;
    const WaitMode mode = waiter_.mode_;
    const bool only_polls = mode == WaitMode::spin || (waiter_.network_arrivals_ != nullptr &&
                                                       !waiter_.crowded_ && quiet < polling_time);
    if (mode == WaitMode::sleep ||
        (!only_polls && (quiet >= yielding_time || now < waiter_.contended_until_.load(relaxed)))) {
        sleep(now);
        return Paused::for_a_sleep;
    }
    // Polling has a turn of its own, since it may end the wait.
    if (!only_polls && std::exchange(has_polled_, !has_polled_)) {
        waiter_.yield(now);
    } else {
        poll(Pace::eager);
    }
    return Paused::briefly;
}

// While peers keep this PE busy it stays awake, since it answers faster than a thread that sleeps.
void Waiter::Backoff::poll(Pace pace) {
    const std::uint64_t traffic = waiter_.hooks_.poll(pace);
    if (std::exchange(traffic_, traffic) == traffic) return;
    quiet_since_ = next_turn;
    armed_word_.reset();
}

void Waiter::Backoff::sleep(Clock::time_point now) {
    const Clock::duration waited = now - start_;
    // A plain store wakes nobody, so without a bell of its own keep the delay in proportion.
    const Clock::duration most =
        awaited_.bell != nullptr ? waiter_.longest_sleep_
                                 : std::clamp(waited / 8, shortest_sleep, waiter_.longest_sleep_);
    Doorbell* const bell = awaited_.bell != nullptr ? awaited_.bell : waiter_.network_arrivals_;
    if (armed_word_) {
        // Only a ring that races with the arming can be missed, and a whole sleep outlasts that.
        const bool is_sure = std::exchange(slept_on_, armed_word_) == armed_word_;
        bell->sleep(*armed_word_, awaited_.may_last && is_sure ? idle_sleep : most);
        armed_word_.reset();
        return;
    }
    if (bell != nullptr) armed_word_ = bell->arm();  // the caller checks again before we sleep
    poll(Pace::resting);
    if (bell == nullptr) std::this_thread::sleep_for(most);
}

}  // namespace isomem

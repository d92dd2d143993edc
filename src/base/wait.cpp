#include "base/wait.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace isomem {
namespace {

using namespace std::chrono_literals;
constexpr auto relaxed = std::memory_order_relaxed;

constexpr unsigned spins_with_a_cpu = 256;  // some microseconds: many hand-overs of a cache line
constexpr Clock::duration yielding_time = 2ms;
constexpr Clock::duration shortest_sleep = 10us;
constexpr Clock::duration longest_sleep = 700us;  // with the timer's slack, under a millisecond
constexpr int sleepers_per_cpu = 4;  // more must sleep longer, or waking up would fill the CPU
constexpr Clock::duration stall_interval = 100ms;

// Another waiter hands the CPU back within microseconds; other work keeps it for a time slice.
constexpr Clock::duration lost_time_slice = 500us;
constexpr Clock::duration shortest_contention = 2ms;
constexpr Clock::duration longest_contention = 500ms;

}  // namespace

Waiter::Waiter(WaitHooks& hooks, WaitMode mode, int pes_per_cpu)
    : hooks_(hooks),
      mode_(mode),
      crowded_(pes_per_cpu > 1 && mode != WaitMode::spin),
      spins_(crowded_ || mode == WaitMode::sleep ? 0 : spins_with_a_cpu),
      longest_sleep_(longest_sleep * std::max(1, pes_per_cpu / sleepers_per_cpu)) {}

void Waiter::missed() {
    constexpr unsigned misses_per_pause = 16;
    const unsigned misses = misses_.load(relaxed) + 1;
    misses_.store(misses, relaxed);
    if (misses % misses_per_pause != 0) return;
    hooks_.poll();
    if (crowded_) sched_yield();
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
    : waiter_(waiter), awaited_(awaited), start_(Clock::now()) {}

Waiter::Backoff::~Backoff() {
    if (stalls_ != 0) waiter_.hooks_.resumed();
}

Waiter::Paused Waiter::Backoff::pause() {
    waiter_.hooks_.poll();
    const Clock::time_point now = Clock::now();
    const Clock::duration waited = now - start_;
    if (waited >= (stalls_ + 1) * stall_interval) {
        ++stalls_;
        waiter_.hooks_.stalled(awaited_);
    }

    if (waiter_.mode_ == WaitMode::spin) {
        relax();
    } else if (waiter_.mode_ == WaitMode::sleep || waited >= yielding_time ||
               now < waiter_.contended_until_.load(relaxed)) {
        sleep(waited);
        return Paused::for_a_sleep;
    } else {
        waiter_.yield(now);
    }
    return Paused::briefly;
}

void Waiter::Backoff::sleep(Clock::duration waited) {
    if (awaited_.bell == nullptr) {
        // Nobody will wake us, so keep the delay in proportion to the wait.
        std::this_thread::sleep_for(std::clamp(waited / 8, shortest_sleep, waiter_.longest_sleep_));
    } else if (armed_word_) {
        awaited_.bell->sleep(*armed_word_, waiter_.longest_sleep_);
        armed_word_.reset();
    } else {
        armed_word_ = awaited_.bell->arm();  // the caller checks its condition before we sleep
    }
}

}  // namespace isomem

#include "transport/wire/duty.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <utility>

namespace isomem::wire {
namespace {

using namespace std::chrono_literals;

/// A tick takes the CPU from the program, and in a virtual machine even setting the timer can take
/// 10 µs.
constexpr Clock::duration tick_period = 1ms;
constexpr Clock::duration short_tick = 50us;  // time for a fence and a flag to join a put

}  // namespace

Duty::Duty(int links, int calls) : links_(links) {
    events_.add(links, EPOLLIN, &links_);
    events_.add(calls, EPOLLIN, nullptr);
    events_.add(timer_.descriptor(), EPOLLIN, &timer_);
}

void Duty::schedule_tick() {
    next_tick_ = Clock::now() + tick_period;
    timer_.start(tick_period);
}

void Duty::tick_soon() {
    next_tick_ = Clock::now() + short_tick;
    timer_.start(short_tick);
}

bool Duty::begin_poll() {
    is_polling_.store(true, std::memory_order_relaxed);
    is_active_ = false;
    if (!std::exchange(is_standing_back_, true)) events_.change(links_, 0, &links_);
    if (!next_tick_) {
        schedule_tick();
        return false;
    }
    if (*next_tick_ - Clock::now() > tick_period / 2) return false;
    schedule_tick();
    // Now and then it must wake all the same, to see whether there is silence to watch for.
    if (++put_offs_ % 128 == 0) wake();
    return true;
}

void Duty::take_over() {
    if (std::exchange(is_standing_back_, false)) events_.change(links_, EPOLLIN, &links_);
}

Duty::Causes Duty::sleep(std::chrono::milliseconds patience) {
    Causes causes;
    std::array<epoll_event, 3> room{};
    for (const epoll_event& event : events_.ready(room, patience)) {
        if (event.data.ptr == &timer_) {
            timer_.acknowledge();
            causes.tick = !is_polling_.load(std::memory_order_relaxed);
            if (!causes.tick) timer_.start(tick_period);  // that poll may be the last
        } else {
            (event.data.ptr == &links_ ? causes.links : causes.calls) = true;
        }
    }
    return causes;
}

void Duty::tick() {
    take_over();
    next_tick_.reset();
    if (std::exchange(is_active_, false)) schedule_tick();
}

void Duty::wake() { timer_.start(0us); }

void Duty::abandon() noexcept {
    events_.abandon();
    timer_.abandon();
}

// From Linux 6.12, a thread that asks for a shorter time slice preempts one with a longer slice,
// and gets no greater share for it. Earlier kernels ignore the request.
void prefer_short_turns() {
    struct {
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime, deadline, period;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    if (attributes.policy != SCHED_OTHER) return;
    attributes.runtime = std::chrono::nanoseconds(100us).count();
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace isomem::wire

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

/// Each tick takes some microseconds from a CPU that may be the program's.
constexpr auto tick_period = 250us;

}  // namespace

Duty::Duty(int links, int calls) : links_(links) {
    events_.add(links, EPOLLIN, &links_);
    events_.add(calls, EPOLLIN, nullptr);
    events_.add(timer_.descriptor(), EPOLLIN, &timer_);
}

bool Duty::start_ticking() {
    timer_.start(tick_period, tick_period);
    is_ticking_ = true;
    return true;
}

void Duty::begin_poll() {
    is_polling_.store(true, std::memory_order_relaxed);
    if (!std::exchange(is_standing_back_, true)) events_.change(links_, 0, &links_);
    const auto now = std::chrono::steady_clock::now();
    if (is_ticking_ && now - put_off_at_ < tick_period) return;
    put_off_at_ = now;
    // Now and then it must wake all the same, to see whether there is silence to watch for.
    timer_.start(++put_offs_ % 256 != 0 ? 2 * tick_period : 1us, tick_period);
    is_ticking_ = true;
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
        } else {
            (event.data.ptr == &links_ ? causes.links : causes.calls) = true;
        }
    }
    return causes;
}

void Duty::tick() {
    take_over();
    if (std::exchange(is_active_, false)) return;
    timer_.stop();
    is_ticking_ = false;
}

void Duty::wake() { start_ticking(); }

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

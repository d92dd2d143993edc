#include "net/events.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace isomem::net {

EventSet::EventSet() : set_(Descriptor::checked(epoll_create1(EPOLL_CLOEXEC), "watch sockets")) {}

void EventSet::add(int descriptor, std::uint32_t events, void* tag) {
    epoll_event wanted{events, {tag}};
    if (epoll_ctl(set_.get(), EPOLL_CTL_ADD, descriptor, &wanted) != 0) {
        fail_with_errno("cannot watch one more socket");
    }
}

void EventSet::change(int descriptor, std::uint32_t events, void* tag) noexcept {
    epoll_event wanted{events, {tag}};
    epoll_ctl(set_.get(), EPOLL_CTL_MOD, descriptor, &wanted);
}

void EventSet::remove(int descriptor) noexcept {
    epoll_event unused{};
    epoll_ctl(set_.get(), EPOLL_CTL_DEL, descriptor, &unused);
}

std::span<epoll_event> EventSet::ready(std::span<epoll_event> room,
                                       std::chrono::milliseconds patience) noexcept {
    const int count = epoll_wait(set_.get(), room.data(), static_cast<int>(room.size()),
                                 static_cast<int>(std::min<long>(patience.count(), INT_MAX)));
    return room.first(static_cast<std::size_t>(std::max(count, 0)));
}

Timer::Timer()
    : timer_(Descriptor::checked(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                                 "make a timer")) {}

void Timer::start(std::chrono::nanoseconds delay) noexcept {
    const itimerspec times{{}, to_timespec(std::max(delay, std::chrono::nanoseconds(1)))};
    timerfd_settime(timer_.get(), 0, &times, nullptr);
}

void Timer::stop() noexcept {
    const itimerspec never{};
    timerfd_settime(timer_.get(), 0, &never, nullptr);
}

void Timer::acknowledge() noexcept {
    std::uint64_t expiries = 0;
    [[maybe_unused]] const ssize_t none_if_set_again =
        read(timer_.get(), &expiries, sizeof expiries);
}

}  // namespace isomem::net

// Waiting for many descriptors, and for a time.
#pragma once

#include <sys/epoll.h>

#include <chrono>
#include <cstdint>
#include <span>

#include "base/descriptor.hpp"

namespace isomem::net {

/// Its own descriptor is readable while any of its members is ready.
class EventSet {
public:
    EventSet();

    void add(int descriptor, std::uint32_t events, void* tag);
    void change(int descriptor, std::uint32_t events, void* tag) noexcept;
    /// Closing alone would not do while a child that is being spawned has a copy.
    void remove(int descriptor) noexcept;

    /// Waits that long at most, or without a limit if it is negative.
    std::span<epoll_event> ready(std::span<epoll_event> room,
                                 std::chrono::milliseconds patience = {}) noexcept;

    [[nodiscard]] int descriptor() const { return set_.get(); }
    void abandon() noexcept { set_ = {}; }

private:
    Descriptor set_;
};

/// Its descriptor is readable from when it expires until it is acknowledged or set again.
class Timer {
public:
    Timer();

    void start(std::chrono::nanoseconds delay) noexcept;
    void stop() noexcept;
    void acknowledge() noexcept;

    [[nodiscard]] int descriptor() const { return timer_.get(); }
    void abandon() noexcept { timer_ = {}; }

private:
    Descriptor timer_;
};

}  // namespace isomem::net

// The last wait of a network transport.
#pragma once

#include <algorithm>

#include "base/clock.hpp"
#include "base/doorbell.hpp"

namespace isomem::wire {

/// Waits until `has_parted`. A job that `is_ending` anyway waits only a second more.
template <typename HasParted, typename IsEnding>
void await_parting(Doorbell& arrivals, HasParted has_parted, IsEnding is_ending) {
    using namespace std::chrono_literals;
    for (Clock::time_point deadline = never; Clock::now() < deadline;) {
        const std::uint32_t armed = arrivals.arm();
        if (has_parted()) return;
        if (is_ending()) deadline = std::min(deadline, Clock::now() + 1s);
        arrivals.sleep(armed, 10ms);
    }
}

}  // namespace isomem::wire

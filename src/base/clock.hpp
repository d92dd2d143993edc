// The one clock, and the plainest ways to spend time by it.
#pragma once

#include <chrono>
#include <ctime>
#include <thread>

namespace isomem {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

inline timespec to_timespec(std::chrono::nanoseconds span) {
    return {span.count() / std::nano::den, span.count() % std::nano::den};
}

/// For helpers and clean-up, which must not use the program's waits. False if time ran out.
template <typename Ready>
bool nap_until(Clock::time_point deadline, Ready ready) {
    while (!ready()) {
        if (Clock::now() >= deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return true;
}

}  // namespace isomem

// A limit on how long the calling thread may wait, for as long as the object lives.
#pragma once

#include <chrono>
#include <string_view>

namespace isomem {

using Clock = std::chrono::steady_clock;

class Deadline {
public:
    /// A span of zero is no limit. `setting` names what to raise. An inner one replaces an outer.
    Deadline(Clock::duration span, const char* setting);
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline();

    /// The calling thread's; the latest time there is if it has none.
    static Clock::time_point end();
    static bool has_passed() { return Clock::now() >= end(); }

    /// Fails with Fault::timeout. `awaited` is such as "PE 3".
    [[noreturn]] static void expire(std::string_view awaited);

private:
    Clock::duration span_;
    Clock::time_point end_;
    const char* setting_;
    const Deadline* outer_;
};

}  // namespace isomem

// What cuts the calling thread's waits short: a limit in time, for as long as the object lives, or
// the program's own check.
#pragma once

#include <functional>
#include <string_view>

#include "base/clock.hpp"

namespace isomem {

class Deadline {
public:
    /// A span of zero is no limit. `setting` names what to raise. An inner one replaces an outer.
    Deadline(Clock::duration span, const char* setting);
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline();

    /// A function of the program's, which returns nonzero to end a wait.
    struct Check {
        int (*function)(void* context) = nullptr;
        void* context = nullptr;
    };
    static void set_check(Check check);

    /// For as long as it lives, the thread has this check, which is told what the earlier one says.
    /// Without one it has none.
    class OwnCheck {
    public:
        explicit OwnCheck(std::function<bool(bool outer_says_stop)> is_over = {});
        OwnCheck(const OwnCheck&) = delete;
        OwnCheck& operator=(const OwnCheck&) = delete;
        ~OwnCheck();

    private:
        static int run(void* self);

        std::function<bool(bool)> is_over_;
        Check outer_;
    };

    /// Whether the calling thread must stop waiting. It runs the check, so hold no lock.
    static bool has_passed();

    /// When to ask that again; the latest time there is if nothing can cut the wait short.
    static Clock::time_point next_look();

    /// Waits on a condition variable until `ready`. False if the wait was cut short.
    template <typename Condition, typename Lock, typename Ready>
    static bool await(Condition& changed, Lock& lock, Ready ready) {
        while (!changed.wait_until(lock, next_look(), ready)) {
            lock.unlock();
            const bool is_over = has_passed();
            lock.lock();
            if (is_over) return ready();
        }
        return true;
    }

    /// Follows has_passed(), and fails with Fault::timeout or Fault::interrupted. `awaited` is
    /// such as "PE 3".
    [[noreturn]] static void expire(std::string_view awaited);

private:
    static Clock::time_point end();

    Clock::duration span_;
    Clock::time_point end_;
    const char* setting_;
    const Deadline* outer_;
};

}  // namespace isomem

// A mutex that threads which poll in a loop cannot keep from the others.
#pragma once

#include <sched.h>

#include <atomic>

#include "base/spin_lock.hpp"

namespace isomem::wire {

class PoliteMutex {
public:
    void lock() {
        if (!mutex_.try_lock()) [[unlikely]] {
            wait_in_line();
        }
    }

    /// Fails also while another thread waits.
    bool try_lock() { return !is_wanted() && mutex_.try_lock(); }
    void unlock() { mutex_.unlock(); }

    /// For a thread that has just unlocked and would lock again: lets a waiting one go first.
    void give_way() const {
        constexpr int most_yields = 64;
        for (int turn = 0; turn < most_yields && is_wanted(); ++turn) sched_yield();
    }

private:
    [[nodiscard]] bool is_wanted() const { return waiting_.load(std::memory_order_relaxed) != 0; }

    [[gnu::noinline]] void wait_in_line() {
        ++waiting_;
        mutex_.lock();
        --waiting_;
    }

    SpinLock mutex_;
    std::atomic<int> waiting_{0};
};

}  // namespace isomem::wire

// A lock for short work, which costs one atomic operation and also works in shared memory.
#pragma once

#include <sched.h>

#include <atomic>

namespace isomem {

class SpinLock {
public:
    void lock() noexcept {
        while (is_held_.exchange(true, std::memory_order_acquire)) sched_yield();
    }
    void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> is_held_{false};
};

}  // namespace isomem

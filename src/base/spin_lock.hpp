// A lock for short work, which costs one atomic operation and also works in shared memory.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "base/cpu.hpp"

namespace isomem {

class SpinLock {
public:
    void lock() noexcept {
        if (!try_lock()) [[unlikely]] {
            persist();
        }
    }
    bool try_lock() noexcept { return !is_held_.exchange(true, std::memory_order_acquire); }
    void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

private:
    [[gnu::noinline]] void persist() noexcept {
        constexpr unsigned spins = 32;
        constexpr unsigned yields = 256;
        for (unsigned turn = 0; is_held_.load(std::memory_order_relaxed) || !try_lock(); ++turn) {
            if (turn < spins) {
                relax();
            } else if (turn < spins + yields) {
                std::this_thread::yield();
            } else {
                std::this_thread::sleep_for(std::chrono::microseconds(20));
            }
        }
    }

    std::atomic<bool> is_held_{false};
};

}  // namespace isomem

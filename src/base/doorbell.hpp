// Lets a sleeping waiter be woken at once, in any process that maps the bell.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/cpu.hpp"

namespace isomem {

/// The word is twice the number of rings, plus one while somebody means to sleep. A waiter arms
/// the bell, checks its condition again, and sleeps unless the word has changed since.
///
/// Ringing costs one load while nobody sleeps, because no fence separates it from the store that
/// it announces. A ring can therefore be missed, rarely, which is why waits sleep briefly.
class alignas(no_false_sharing) Doorbell {
public:
    [[nodiscard]] std::uint32_t arm() noexcept { return word_.fetch_or(armed) | armed; }
    void sleep(std::uint32_t armed_word, std::chrono::nanoseconds most) noexcept;

    void ring() noexcept {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if ((word_.load(std::memory_order_relaxed) & armed) != 0) [[unlikely]] {
            wake_all();
        }
    }

    /// Is never missed.
    void ring_surely() noexcept {
        if ((word_.fetch_or(0) & armed) != 0) wake_all();
    }

private:
    static constexpr std::uint32_t armed = 1;
    void wake_all() noexcept;

    std::atomic<std::uint32_t> word_{0};
};

}  // namespace isomem

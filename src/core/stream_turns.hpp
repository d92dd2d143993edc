// The order of a team's collectives that streams have yet to run.
#pragma once

#include <atomic>
#include <cstdint>

namespace isomem {

/// A team has one synchronisation space, so its collectives run one at a time, in the order of the
/// calls, which is the same on every member.
class StreamTurns {
public:
    std::uint64_t take() { return taken_++; }
    [[nodiscard]] bool has_come(std::uint64_t turn) const { return ended_ >= turn; }
    void end() { ++ended_; }

    [[nodiscard]] bool have_all_ended() const {
        return ended_.load(std::memory_order_acquire) == taken_.load(std::memory_order_relaxed);
    }

private:
    std::atomic<std::uint64_t> taken_{0};
    std::atomic<std::uint64_t> ended_{0};
};

}  // namespace isomem

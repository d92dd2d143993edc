// Deals out this PE's team areas.
#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "base/wait.hpp"
#include "core/control.hpp"

namespace isomem {

/// A member's area for one team, as it tells the other members.
struct Seat {
    std::uint32_t area;
    std::uint32_t generation;
};

/// A member's area as this process sees it. The member has left once the generation has moved on.
struct Occupant {
    int pe;
    TeamArea* area;
    std::uint32_t generation;

    [[nodiscard]] bool has_left() const {
        return area->generation.load(std::memory_order_acquire) != generation;
    }
};

/// An area is reused only when every member has left the team, since until then a slow one may
/// still read it. That lets a team be destroyed without a barrier.
class TeamAreas {
public:
    TeamAreas(Control& own, std::size_t count, Waiter& waiter);

    /// Waits if every area that is not in use still has readers.
    Seat claim();

    /// Leaves the team. `members` is empty for a seat that no team came to use.
    void retire(Seat seat, std::vector<Occupant> members);

private:
    struct Retired {
        std::uint32_t area;
        std::vector<Occupant> members;
    };

    std::optional<Seat> try_claim();

    Control& own_;
    std::size_t count_;
    Waiter& waiter_;
    std::mutex mutex_;
    std::uint32_t never_used_ = 0;
    std::list<Retired> retired_;
};

}  // namespace isomem

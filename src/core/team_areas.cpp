#include "core/team_areas.hpp"

#include <algorithm>

namespace isomem {

TeamAreas::TeamAreas(Control& own, std::size_t count, Waiter& waiter)
    : own_(own), count_(count), waiter_(waiter) {}

Seat TeamAreas::claim() {
    Seat seat{};
    waiter_.until([&] {
        const auto claimed = try_claim();
        seat = claimed.value_or(seat);
        return claimed.has_value();
    });
    return seat;
}

std::optional<Seat> TeamAreas::try_claim() {
    const std::lock_guard lock(mutex_);
    const auto vacated = std::ranges::find_if(retired_, [](const Retired& retired) {
        return std::ranges::all_of(retired.members, &Occupant::has_left);
    });
    if (vacated == retired_.end()) {
        return never_used_ < count_ ? std::optional(Seat{never_used_++, 0}) : std::nullopt;
    }
    const std::uint32_t index = vacated->area;
    retired_.erase(vacated);
    TeamArea& area = own_.area(index);
    for (auto& slot : area.posts) slot.stamp.store(0, std::memory_order_relaxed);
    for (auto& slot : area.results) slot.stamp.store(0, std::memory_order_relaxed);
    return Seat{index, area.generation.load(std::memory_order_relaxed)};
}

void TeamAreas::retire(Seat seat, std::vector<Occupant> members) {
    own_.area(seat.area).generation.store(seat.generation + 1, std::memory_order_release);
    const std::lock_guard lock(mutex_);
    retired_.push_back({seat.area, std::move(members)});
}

}  // namespace isomem

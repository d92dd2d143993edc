#include "core/device/slots.hpp"

#include <mutex>

namespace isomem {

Slots::Slots(Device& device, std::span<std::byte> pages)
    : pages_(pages.data()), pin_(device.pin(pages)), states_(pages.size() / slot_size) {}

std::optional<Slots::Lease> Slots::try_take() {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(states_, [](const State& each) {
        return !each.is_leased && (each.counter == nullptr || *each.counter >= each.ticket);
    });
    if (found == states_.end()) return std::nullopt;
    *found = {.is_leased = true};
    return std::optional<Lease>(std::in_place, *this,
                                static_cast<std::size_t>(found - states_.begin()));
}

Slots::Lease::~Lease() {
    if (slots_ == nullptr) return;
    const std::lock_guard lock(slots_->mutex_);
    slots_->states_[index_].is_leased = false;
}

void Slots::Lease::hold_until(const std::atomic<Ticket>& counter, Ticket ticket) {
    const std::lock_guard lock(slots_->mutex_);
    slots_->states_[index_] = {true, &counter, ticket};
}

}  // namespace isomem

// Storage for the objects behind handles.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

namespace isomem {

/// A place is never given back to the system, and is reused as late as possible, so a handle
/// that outlives its object finds an empty place and can be refused.
template <typename Object>
class Pool {
public:
    using Place = std::optional<Object>;

    template <typename... Arguments>
    Place& create(Arguments&&... arguments) {
        const std::lock_guard lock(mutex_);
        if (vacant_.size() <= quarantine) vacant_.push_front(&places_.emplace_back());
        Place& place = *vacant_.front();
        place.emplace(std::forward<Arguments>(arguments)...);
        vacant_.pop_front();
        return place;
    }

    void destroy(Place& place) {
        const std::lock_guard lock(mutex_);
        vacate(place);
    }

    template <typename Predicate>
    void destroy_if(Predicate predicate) {
        const std::lock_guard lock(mutex_);
        for (Place& place : places_) {
            if (place && predicate(*place)) vacate(place);
        }
    }

private:
    static constexpr std::size_t quarantine = 64;

    void vacate(Place& place) {
        place.reset();
        vacant_.push_back(&place);
    }

    std::mutex mutex_;
    std::deque<Place> places_;
    std::deque<Place*> vacant_;
};

}  // namespace isomem

// Storage for the objects behind handles.
#pragma once

#include <pthread.h>

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

namespace isomem {

/// A place is never given back to the system, and is reused as late as possible, so a handle
/// that outlives its object, or the pool itself, finds an empty place and can be refused.
template <typename Object>
class Pool {
public:
    using Place = std::optional<Object>;

    Pool() = default;
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool() {
        for (Place* const place : places_) {
            place->reset();
            Reserve::get().give_back(place);
        }
    }

    /// For ISOMEM_CHECK.
    void reuse_very_late() { vacancies_ = 64 * quarantine; }

    template <typename... Arguments>
    Place& create(Arguments&&... arguments) {
        const std::lock_guard lock(mutex_);
        if (vacant_.size() <= vacancies_) {
            vacant_.push_front(places_.emplace_back(Reserve::get().take()));
        }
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
        for (Place* const place : places_) {
            if (*place && predicate(**place)) vacate(*place);
        }
    }

    template <typename Visit>
    void for_each(Visit visit) {
        destroy_if([&](Object& each) {
            visit(each);
            return false;
        });
    }

private:
    static constexpr std::size_t quarantine = 64;

    /// Owns the places of all pools, and keeps those of destroyed ones for later ones.
    class Reserve {
    public:
        static Reserve& get() {
            static auto* const only = new Reserve;
            return *only;
        }

        Place* take() {
            const std::lock_guard lock(mutex_);
            if (spare_.size() <= quarantine) return &places_.emplace_back();
            Place* const place = spare_.front();
            spare_.pop_front();
            return place;
        }

        void give_back(Place* place) {
            const std::lock_guard lock(mutex_);
            spare_.push_back(place);
        }

    private:
        Reserve() {
            constexpr auto unlock = [] { get().mutex_.unlock(); };
            pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
        }

        std::mutex mutex_;
        std::deque<Place> places_;
        std::deque<Place*> spare_;
    };

    void vacate(Place& place) {
        place.reset();
        vacant_.push_back(&place);
    }

    std::mutex mutex_;
    std::vector<Place*> places_;
    std::deque<Place*> vacant_;
    std::size_t vacancies_ = quarantine;
};

}  // namespace isomem

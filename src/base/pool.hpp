// Storage for the objects behind handles.
#pragma once

#include <pthread.h>

#include <deque>
#include <list>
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
        destroy_if([](Object&) { return true; });
        Reserve::get().give_back(vacant_);
    }

    /// For ISOMEM_CHECK.
    void reuse_very_late() { vacancies_ = 64 * quarantine; }

    template <typename... Arguments>
    Place& create(Arguments&&... arguments) {
        const std::lock_guard lock(mutex_);
        if (vacant_.size() <= vacancies_) {
            std::list<Place*> fresh = Reserve::get().take();
            places_.push_back(fresh.front());
            vacant_.splice(vacant_.begin(), fresh);
        }
        Place& place = *vacant_.front();
        place.emplace(std::forward<Arguments>(arguments)...);
        links_.splice(links_.end(), vacant_, vacant_.begin());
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

        std::list<Place*> take() {
            const std::lock_guard lock(mutex_);
            if (spare_.size() <= quarantine) return {&places_.emplace_back()};
            std::list<Place*> one;
            one.splice(one.end(), spare_, spare_.begin());
            return one;
        }

        void give_back(std::list<Place*>& places) {
            const std::lock_guard lock(mutex_);
            spare_.splice(spare_.end(), places);
        }

    private:
        Reserve() {
            constexpr auto unlock = [] { get().mutex_.unlock(); };
            pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
        }

        std::mutex mutex_;
        std::deque<Place> places_;
        std::list<Place*> spare_;
    };

    void vacate(Place& place) {
        if (!place) return;
        place.reset();
        links_.front() = &place;
        vacant_.splice(vacant_.end(), links_, links_.begin());
    }

    std::mutex mutex_;
    std::vector<Place*> places_;
    std::list<Place*> vacant_;
    std::list<Place*> links_;  // one for each object, so that destroying it needs no memory
    std::size_t vacancies_ = quarantine;
};

}  // namespace isomem

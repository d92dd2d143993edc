#include "world/registry.hpp"

#include <algorithm>

#include "world/current.hpp"

namespace isomem {

Registry::Registry() {
    pthread_key_create(&on_thread_exit_, [](void* registry) {
        Registry& self = *static_cast<Registry*>(registry);
        const std::lock_guard lock(self.mutex_);
        self.choices_.erase(&chosen_world);
    });
}

WorldId Registry::add(Membership membership, Origin origin) {
    const std::lock_guard lock(mutex_);
    World* const world = live_.emplace(++last_id_, std::move(membership)).first->second.world.get();
    if (origin == Origin::init) {
        of_init_ = world;
        has_had_init_ = true;
    }
    set_process_world();
    return last_id_;
}

Membership Registry::remove(World& world) {
    const WorldId id = id_of(&world);
    const std::lock_guard lock(mutex_);
    Membership removed = std::move(live_.extract(id).mapped());
    if (of_init_ == &world) of_init_ = nullptr;
    if (chosen_world == &world) chosen_world = nullptr;
    for (std::atomic<World*>* const choice : choices_) {
        if (*choice == &world) *choice = finalized_choice();
    }
    set_process_world();
    return removed;
}

void Registry::set_process_world() {
    World* const only = live_.size() == 1 ? live_.begin()->second.world.get() : nullptr;
    // Among threads that are PEs, one that has not chosen would act as whichever is left. And a
    // program that has finalized must not carry on in the world of some library.
    const bool serves_all =
        only != nullptr && !only->bootstrap().has_thread_pes() && !has_had_init_;
    process_world = of_init_ != nullptr ? of_init_.load() : serves_all ? only : nullptr;
}

World& Registry::find(WorldId id) {
    const std::lock_guard lock(mutex_);
    return find_locked(id);
}

World& Registry::find_locked(WorldId id) {
    if (const auto found = live_.find(id); found != live_.end()) return *found->second.world;
    fail(Fault::misuse,
         id == 0 ? "the world is SHMEMX_WORLD_NONE; check that its creation succeeded"
         : abandoned_.contains(id) ? "the world belongs to the parent of this forked child"
         : id <= last_id_          ? "the world has been finalized"
                                   : "the handle is not that of a world");
}

WorldId Registry::id_of(const World* world) {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::ranges::find(live_, world, [](const auto& entry) { return entry.second.world.get(); });
    return found != live_.end() ? found->first : 0;
}

std::optional<bool> Registry::is_current_broken() {
    const std::lock_guard lock(mutex_);
    World* const world = current_world();
    return world != nullptr ? std::optional(world->runtime().health.is_broken()) : std::nullopt;
}

void Registry::choose(WorldId id) {
    const std::lock_guard lock(mutex_);
    World* const world = id != 0 ? &find_locked(id) : nullptr;
    if (choices_.insert(&chosen_world).second) pthread_setspecific(on_thread_exit_, this);
    chosen_world = world;
}

void Registry::for_each(const std::function<void(World&)>& visit) {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, membership] : live_) visit(*membership.world);
}

bool Registry::is_empty() {
    const std::lock_guard lock(mutex_);
    return live_.empty();
}

bool Registry::after_fork_in_child() noexcept {
    const bool had_any = !live_.empty();
    for (const auto& [id, membership] : live_) {
        membership.bootstrap->abandon();
        membership.world->abandon();
    }
    abandoned_.merge(live_);
    choices_.clear();
    has_had_init_ = false;
    of_init_ = process_world = chosen_world = nullptr;
    mutex_.unlock();
    return had_any;
}

}  // namespace isomem

// The live worlds of the process, and which of them each thread has.
#pragma once

#include <pthread.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "world/world.hpp"

namespace isomem {

/// Never used again, so that a handle which outlives its world is refused. Zero is none.
using WorldId = std::uintptr_t;

/// A world, with what it needs to outlive it.
struct Membership {
    std::unique_ptr<Bootstrap> bootstrap;
    std::unique_ptr<World> world;
};

class Registry {
public:
    enum class Origin { init, created };

    Registry();

    WorldId add(Membership membership, Origin origin);

    /// The calling thread is left with no choice, and others that had chosen it with no world.
    Membership remove(World& world);

    /// Fails if the world is not live.
    World& find(WorldId id);
    WorldId id_of(const World* world);

    /// Nothing if the calling thread has no world. Another thread may be finalizing that.
    std::optional<bool> is_current_broken();

    /// For the calling thread. Zero chooses none.
    void choose(WorldId id);

    /// The world of shmem_init or shmemx_init_attr, if it is running.
    [[nodiscard]] World* of_init() const { return of_init_; }
    [[nodiscard]] bool is_empty();
    void for_each(const std::function<void(World&)>& visit);

    void before_fork() { mutex_.lock(); }
    void after_fork_in_parent() { mutex_.unlock(); }

    /// Forgets every world, without a word to its PEs. True if there was one.
    bool after_fork_in_child() noexcept;

private:
    World& find_locked(WorldId id);
    void set_process_world();

    std::mutex mutex_;
    std::map<WorldId, Membership> live_;
    // What a forked child inherited: it must not be destroyed, nor look like a leak.
    std::map<WorldId, Membership> abandoned_;
    WorldId last_id_ = 0;
    bool has_had_init_ = false;
    std::atomic<World*> of_init_{nullptr};
    std::set<std::atomic<World*>*> choices_;  // of the living threads that have made one
    pthread_key_t on_thread_exit_{};
};

}  // namespace isomem

// A job whose PEs are threads, so that hundreds fit and ThreadSanitizer sees between them.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "collective/collectives.hpp"
#include "world/world.hpp"

namespace isomem::unit {

/// Runs `body` on a thread for each PE, with no world.
void run_threads(int pes, const std::function<void(Bootstrap&)>& body);

/// Runs `body` on every PE. `configure` may change each PE's options first.
void run_job(int pes, const std::function<void(World&)>& body,
             const std::function<void(int pe, WorldOptions&)>& configure = {});

/// For `configure`: the settings are the environment's.
void take_settings(int pe, WorldOptions& options);

/// Likewise, with a pretend host for each PE. They reach each other on loopback.
void run_job_on(const std::vector<int>& hosts, const std::function<void(World&)>& body);

/// Collective: a zeroed symmetric array.
template <typename T>
T* symmetric(World& world, std::size_t count = 1) {
    return static_cast<T*>(world.heap().allocate(count * sizeof(T), 0, true).block);
}

inline void barrier(World& world) {
    world.default_context().quiet();
    collective::step(world.world_team(), {});
}

/// Counts, and waits for that count, without ordering any memory for ThreadSanitizer.
inline void pass_unordered(std::atomic<int>& count, int wanted) {
    count.fetch_add(1, std::memory_order_relaxed);
    while (count.load(std::memory_order_relaxed) < wanted) std::this_thread::yield();
}

}  // namespace isomem::unit

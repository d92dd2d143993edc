// The world of a call that names none.
#pragma once

#include <atomic>

namespace isomem {

class World;

/// The world that this thread has chosen, if any. The library's own threads never read it.
[[gnu::visibility("hidden"),
  gnu::tls_model("initial-exec")]] inline constinit thread_local World* chosen_world = nullptr;

/// The world of shmem_init. Only Process writes it; it lives here so that reading it is one load.
[[gnu::visibility("hidden")]] inline constinit std::atomic<World*> process_world{nullptr};

[[gnu::always_inline]] inline World* current_world() noexcept {
    World* const chosen = chosen_world;
    // The program orders its calls after shmem_init, so this load need not.
    World* const fallback = process_world.load(std::memory_order_relaxed);
    return chosen != nullptr ? chosen : fallback;
}

}  // namespace isomem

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
    if (World* const chosen = chosen_world; chosen != nullptr) [[unlikely]] {
        return chosen;
    }
    return process_world.load(std::memory_order_relaxed);  // the program orders calls after init
}

}  // namespace isomem

// The world of a call that names none.
#pragma once

#include <atomic>
#include <cstdint>

namespace isomem {

class World;

// Only Registry writes these. They live here so that reading each is one load.

/// The world that this thread has chosen, if any. The library's own threads never read it.
[[gnu::visibility("hidden"),
  gnu::tls_model("initial-exec")]] inline constinit thread_local std::atomic<World*>
    chosen_world{nullptr};

/// The world of a thread that has chosen none.
[[gnu::visibility("hidden")]] inline constinit std::atomic<World*> process_world{nullptr};

/// What a choice becomes when another thread finalizes that world. The chooser then has none, and
/// not some other world that it never meant.
inline World* finalized_choice() noexcept {
    return reinterpret_cast<World*>(std::uintptr_t{1});  // NOLINT(performance-no-int-to-ptr)
}

[[gnu::always_inline]] inline World* current_world() noexcept {
    if (World* const chosen = chosen_world.load(std::memory_order_relaxed); chosen != nullptr)
        [[unlikely]] {
        return chosen != finalized_choice() ? chosen : nullptr;
    }
    return process_world.load(std::memory_order_acquire);
}

}  // namespace isomem

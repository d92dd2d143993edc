// What is known of the routine that the calling thread is in, for whoever must say so.
#pragma once

#include <chrono>
#include <cstddef>

namespace isomem {

class Team;

/// The first two are set by every call that may wait, and are stale between calls.
struct ThisCall {
    const char* routine = nullptr;  ///< null on the library's own threads
    const Team* team = nullptr;     ///< that of a collective

    // These mean something only while calls are recorded.
    std::size_t bytes = 0;
    std::chrono::steady_clock::duration waited = {};
    int pe = -1;
};

[[gnu::visibility("hidden"),
  gnu::tls_model("initial-exec")]] inline constinit thread_local ThisCall this_call;

}  // namespace isomem

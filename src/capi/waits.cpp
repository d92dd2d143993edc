#include "capi/waits.hpp"

#include "core/lock.hpp"

namespace isomem::capi {

void set_lock(Routine routine, long* lock) noexcept {
    guarded(routine, [&](World& world) { Lock(world.default_context(), lock).set(); });
}

int test_lock(Routine routine, long* lock) noexcept {
    const bool taken = guarded(
        routine, [&](World& world) { return Lock(world.default_context(), lock).try_set(); });
    return taken ? 0 : 1;
}

void clear_lock(Routine routine, long* lock) noexcept {
    guarded(routine, [&](World& world) { Lock(world.default_context(), lock).clear(); });
}

}  // namespace isomem::capi

// Fence, quiet and barriers. Each covers the caller's operations, and those of threads that have
// synchronised with it since.
#pragma once

#include "atomics.hpp"
#include "groups.hpp"

namespace isomem::ISOMEM_BACK_END {

/// Earlier operations on a PE take effect before later ones.
ISOMEM_IN_KERNEL void fence(const Handle& /*world*/) { detail::system_fence(); }

/// Earlier operations are complete.
ISOMEM_IN_KERNEL void quiet(const Handle& world) {
    using namespace detail;
    require_usable(world);
    system_fence();
    if (world.queue == nullptr) return;
    Queue queue = queue_of(world);
    queue.await(queue.post({0, 0, world.pe, Action::quiet, {}}, [](U64* /*payload*/) {}));
}

namespace detail {

/// By dissemination. A round's counter has one writer, which can be only one barrier ahead.
ISOMEM_IN_KERNEL void meet_all(const Handle& world) {
    require_usable(world);
    const U64 barriers = apply(AtomicOp::add, &world.state->barriers, 1) + 1;
    const auto pes = static_cast<U64>(world.n_pes);
    U64* arrivals = world.state->arrivals;
    for (U64 distance = 1; distance < pes; distance *= 2, ++arrivals) {
        const auto next = static_cast<int>((static_cast<U64>(world.pe) + distance) % pes);
        signal_at(world, target_at(world, arrivals, next), AtomicOp::set, barriers);
        if (!spin_until(&world.notices->halted, [&] { return load_acquire(arrivals) >= barriers; }))
            return;
    }
}

}  // namespace detail

// On each PE one thread, warp or block makes these calls, and only one at a time.

/// Returns once every PE has come. Plain stores are then visible, but puts need not be.
template <Scope scope = Scope::thread>
ISOMEM_IN_KERNEL void sync_all(const Handle& world) {
    detail::Group<scope>::hand_to_leader();
    if (detail::Group<scope>::leads()) detail::meet_all(world);
    detail::Group<scope>::take_from_leader();
}

/// A quiet, and then sync_all.
template <Scope scope = Scope::thread>
ISOMEM_IN_KERNEL void barrier_all(const Handle& world) {
    detail::Group<scope>::hand_to_leader();
    if (detail::Group<scope>::leads()) {
        quiet(world);
        detail::meet_all(world);
    }
    detail::Group<scope>::take_from_leader();
}

ISOMEM_IN_KERNEL void sync_all_warp(const Handle& world) { sync_all<Scope::warp>(world); }
ISOMEM_IN_KERNEL void sync_all_block(const Handle& world) { sync_all<Scope::block>(world); }
ISOMEM_IN_KERNEL void barrier_all_warp(const Handle& world) { barrier_all<Scope::warp>(world); }
ISOMEM_IN_KERNEL void barrier_all_block(const Handle& world) { barrier_all<Scope::block>(world); }

}  // namespace isomem::ISOMEM_BACK_END

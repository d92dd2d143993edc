// One PE's end of a semaphore, as a kernel sees it.
#pragma once

#include "guard.hpp"

namespace isomem::ISOMEM_BACK_END {

/// The bytes of a shmemx_semaphore_handle_t. It owns nothing, and its copies share the counts.
///
/// Invariant: both counts only grow, and whoever raises `consumed` to n owns the n-th signal. So
/// any number of threads may wait and poll, and a signal that comes early is kept.
///
/// A function that gives false has found no signal, met a mistake, or seen the world break.
struct Semaphore {
    detail::Guard guard;
    U64* inbound;
    U64* consumed;
    U64* remote_inbound;  ///< null if only a proxy reaches it

    /// Whoever takes this signal sees all that this thread has stored or synchronised with.
    ISOMEM_IN_KERNEL void signal() const {
        if (can_signal()) detail::add_release(remote_inbound, 1);
    }

    /// Takes a signal.
    ISOMEM_IN_KERNEL bool wait() const { return take<true>(); }

    /// Takes a signal, if one comes within that time.
    ISOMEM_IN_KERNEL bool wait_for(U64 nanoseconds) const { return take_within<true>(nanoseconds); }

    /// Takes a signal, if one has come.
    ISOMEM_IN_KERNEL bool poll() const {
        return can_wait(detail::InKernel(guard)) && try_take<true>();
    }

    // The relaxed forms share the counts, and say nothing about data.

    ISOMEM_IN_KERNEL void relaxed_signal() const {
        if (can_signal()) detail::apply(detail::AtomicOp::add, remote_inbound, 1);
    }
    ISOMEM_IN_KERNEL bool relaxed_wait() const { return take<false>(); }
    ISOMEM_IN_KERNEL bool relaxed_wait_for(U64 nanoseconds) const {
        return take_within<false>(nanoseconds);
    }
    ISOMEM_IN_KERNEL bool relaxed_poll() const {
        return can_wait(detail::InKernel(guard)) && try_take<false>();
    }

    /// Whether the world is broken, so that a kernel's own loops must end too.
    ISOMEM_IN_KERNEL bool is_halted() const {
        return detail::load_relaxed(detail::InKernel(guard).halted) != 0;
    }

private:
    ISOMEM_IN_KERNEL bool can_signal() const {
        const detail::InKernel caller(guard);
        return !caller.has_erred() &&
               detail::check_alive(guard, caller, detail::Operation::signal) &&
               (remote_inbound != nullptr ||
                caller.refuse({detail::Operation::signal, detail::Flaw::unmapped, nullptr, 0, 0}));
    }

    ISOMEM_IN_KERNEL bool can_wait(const detail::InKernel& caller) const {
        return detail::check_alive(guard, caller, detail::Operation::wait);
    }

    /// The counts of one that was destroyed meanwhile may be another's by now.
    template <typename Caller, typename Ready>
    ISOMEM_IN_KERNEL bool await(const Caller& caller, Ready ready) const {
        return detail::until_or_gone(guard, caller, detail::Operation::wait, detail::no_part,
                                     ready) &&
               can_wait(caller);
    }

    template <bool acquires>
    ISOMEM_IN_KERNEL U64 arrivals() const {
        return acquires ? detail::load_acquire(inbound) : detail::load_relaxed(inbound);
    }

    template <bool acquires>
    ISOMEM_IN_KERNEL bool try_take() const {
        for (U64 taken = detail::load_relaxed(consumed); arrivals<acquires>() > taken;) {
            const U64 found =
                detail::apply(detail::AtomicOp::compare_swap, consumed, taken + 1, taken);
            if (found == taken) return true;
            taken = found;
        }
        return false;
    }

    /// It takes its number first, so that no atomic lies between the arrival and the return.
    template <bool acquires>
    ISOMEM_IN_KERNEL bool take() const {
        const detail::InKernel caller(guard);
        if (!can_wait(caller)) return false;
        const U64 taken = detail::apply(detail::AtomicOp::add, consumed, 1);
        return await(caller, [&] { return arrivals<acquires>() > taken; });
    }

    template <bool acquires>
    ISOMEM_IN_KERNEL bool take_within(U64 nanoseconds) const {
        const detail::WithinTime caller(guard, nanoseconds);
        return can_wait(caller) && await(caller, [&] { return try_take<acquires>(); });
    }
};

static_assert(sizeof(Semaphore) == 64);

}  // namespace isomem::ISOMEM_BACK_END

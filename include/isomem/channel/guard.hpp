// What tells a kernel that a channel, and the memories behind it, may still be used.
#pragma once

#include "../device/copy.hpp"
#include "../device/notices.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// A memory of a channel, as a bit.
enum Part : int { no_part = 0, remote_part = 1, local_part = 2, packet_part = 4, all_parts = 7 };

/// While the object lives, its word holds the serial number, plus the Part of each memory that has
/// been deregistered. The word stays readable until the world ends.
struct Guard {
    U32 version;
    U32 kind;
    const U64* word;
    U64 serial;
    Notices* notices;
    U32* is_mistaken;
};

/// The operations are written once, for a `caller` which says how to refuse, wait and copy. This is
/// a kernel's. The library has its own, which can throw.
struct InKernel : Spinner {
    ISOMEM_IN_KERNEL explicit InKernel(const Guard& guard)
        : Spinner(), notices_(usable(guard).notices), is_mistaken_(guard.is_mistaken) {
        halted = &notices_->halted;
    }

    /// Gives false.
    ISOMEM_IN_KERNEL bool refuse(const Mistake& mistake) const {
        note_if_first(is_mistaken_, notices_, mistake);
        return false;
    }

    static ISOMEM_IN_KERNEL void copy(void* dest, const void* source, Size size, Size rank,
                                      Size threads) {
        detail::copy(dest, source, size, rank, threads);
    }

private:
    static ISOMEM_IN_KERNEL const Guard& usable(const Guard& guard) {
        if (guard.version != handle_version || guard.kind != back_end_kind)
            refuse_handle("a handle of a semaphore or a channel that lies on its side");
        return guard;
    }

    Notices* notices_;
    U32* is_mistaken_;
};

/// Whether `ready` has returned true within that time.
template <typename Caller, typename Ready>
ISOMEM_IN_KERNEL bool until_within(const Caller& caller, U64 nanoseconds, Ready ready) {
    if (ready()) return true;
    const U64 start = nanoseconds_now();
    bool is_ready = false;
    caller.until([&] {
        // In this order, a thread that has lost the CPU for long still has a last look.
        const bool is_late = nanoseconds_now() - start >= nanoseconds;
        is_ready = ready();
        return is_ready || is_late;
    });
    return is_ready;
}

/// False once it has refused, as for every check.
template <typename Caller>
ISOMEM_IN_KERNEL bool check_alive(const Guard& guard, const Caller& caller, Operation operation,
                                  int parts = no_part) {
    const U64 changes = load_relaxed(guard.word) ^ guard.serial;
    if ((changes & ~static_cast<U64>(all_parts & ~parts)) == 0) return true;
    if (changes > all_parts) return caller.refuse({operation, Flaw::destroyed, nullptr, 0, 0});
    const int lost = static_cast<int>(changes) & parts;
    return caller.refuse({operation, Flaw::deregistered, nullptr, 0, lost & -lost});
}

}  // namespace isomem::ISOMEM_BACK_END::detail

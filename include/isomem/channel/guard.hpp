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

    /// After a mistake no signal goes, since it might be the news of a put that was dropped.
    ISOMEM_IN_KERNEL bool has_erred() const { return load_relaxed(is_mistaken_) != 0; }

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

/// A caller whose waits also end, with false, some time after the first has begun.
struct WithinTime : InKernel {
    ISOMEM_IN_KERNEL WithinTime(const Guard& guard, U64 nanoseconds)
        : InKernel(guard), span_(nanoseconds) {}

    template <typename Ready>
    ISOMEM_IN_KERNEL bool until(Ready ready) const {
        if (ready()) return true;
        if (start_ == 0) start_ = nanoseconds_now();
        bool is_ready = false;
        InKernel::until([&] {
            // In this order, a thread that has lost the CPU for long still has a last look.
            const bool is_late = nanoseconds_now() - start_ >= span_;
            is_ready = ready();
            return is_ready || is_late;
        });
        return is_ready;
    }

private:
    U64 span_;
    mutable U64 start_ = 0;
};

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

/// A wait that follows that check. It repeats the check, since what it watches may go meanwhile.
template <typename Caller, typename Ready>
ISOMEM_IN_KERNEL bool until_or_gone(const Guard& guard, const Caller& caller, Operation operation,
                                    int parts, Ready ready) {
    if (ready()) return true;
    bool is_alive = true;
    U32 turn = 0;
    const bool has_ended = caller.until([&] {
        if (++turn % turns_per_look_at_host == 0)
            is_alive = check_alive(guard, caller, operation, parts);
        return !is_alive || ready();
    });
    return has_ended && is_alive;
}

}  // namespace isomem::ISOMEM_BACK_END::detail

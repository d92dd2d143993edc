// How CPUs keep from losing each other's sums: a lock of one byte for each tile.
#pragma once

#include "../device/words.hpp"

#ifndef __CUDACC__
namespace isomem::on_cpu::detail {

/// Holds those of neighbouring tiles.
///
/// Invariant: a thread has one at a time, takes its locks in rising order, and waits for nothing
/// else meanwhile. So only a PE that has died can keep one, and `halted` then ends the wait.
class TileLocks {
public:
    TileLocks(Byte* first, Size count, const U32* halted) : first_(first), count_(count) {
        while (held_ != count && spin_until(halted, [&] { return try_lock(first + held_); }))
            ++held_;
    }
    TileLocks(const TileLocks&) = delete;
    TileLocks& operator=(const TileLocks&) = delete;
    ~TileLocks() {
        for (Size at = 0; at < held_; ++at) store_release(first_ + at, 0);
    }

    [[nodiscard]] bool are_held() const { return held_ == count_; }

private:
    static bool try_lock(Byte* lock) {
        return load_relaxed(lock) == 0 && apply(AtomicOp::swap, lock, 1) == 0;
    }

    Byte* first_;
    Size count_;
    Size held_ = 0;
};

}  // namespace isomem::on_cpu::detail
#endif

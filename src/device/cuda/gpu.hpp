// A GPU's primary context with our kernels in it, and the work that they do.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "device/cuda/driver.hpp"
#include "device/stream.hpp"

namespace isomem::cuda {

/// Host memory that kernels can reach.
struct Pinned {
    std::byte* host;
    CUdeviceptr device;
};

/// It lasts as long as the process. Loading, unloading and freeing may each wait for all kernels,
/// and those of another world may be waiting for us.
class Gpu {
public:
    Gpu(int index, CUcontext context);
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;

    [[nodiscard]] int index() const { return index_; }
    [[nodiscard]] CUcontext context() const { return context_; }

    /// Runs the body with the context current, unless the driver is gone or that would hang.
    template <typename Body>
    void clean_up(Body body) const noexcept;

    /// Work that never ends is on it, so nothing may wait for the whole GPU any more.
    void mark_stuck() { is_stuck_ = true; }

    // The rest need the context to be current.

    /// Zeroed, and never freed.
    [[nodiscard]] static Pinned allocate_pinned(std::size_t bytes);

    void enqueue_atomic(CUstream stream, void* word, const AtomicRequest& request,
                        CUdeviceptr earlier = 0) const;
    void enqueue_await(CUstream stream, const void* word, const SignalCondition& condition,
                       CUdeviceptr halted) const;

    /// Kernels reach both buffers, and the destination's blocks do not overlap.
    void enqueue_copy(CUstream stream, void* dest, const void* source, const Blocks& blocks) const;

    /// Kernels reach both arrays, at those addresses.
    void enqueue_move(CUstream stream, const Move& move) const;

    [[nodiscard]] std::size_t longest_pitch() const { return longest_pitch_; }

private:
    [[nodiscard]] bool can_clean_up() const;

    int index_;
    CUcontext context_;
    pid_t process_;
    std::size_t longest_pitch_;
    std::atomic<bool> is_stuck_{false};
    CUfunction atomic_ = nullptr;
    CUfunction await_ = nullptr;
    CUfunction copy_ = nullptr;
    CUfunction move_ = nullptr;
};

/// Makes the context current for a scope. It also exempts the thread from the ban on waits and
/// allocations that the capture of a graph, on any thread, lays on the whole process.
class Current {
public:
    explicit Current(CUcontext context);
    explicit Current(const Gpu& gpu) : Current(gpu.context()) {}
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

private:
    bool has_pushed_ = false;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

template <typename Body>
void Gpu::clean_up(Body body) const noexcept {
    if (!can_clean_up()) return;
    try {
        const Current current(*this);
        body();
    } catch (const Error&) {
        return;  // the context has gone, and all that was in it
    }
}

}  // namespace isomem::cuda

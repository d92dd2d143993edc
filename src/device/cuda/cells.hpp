// The pinned words by which a stream and the CPU tell each other how far they are.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "device/cuda/gpu.hpp"

namespace isomem::cuda {

/// Both words count one stream's tickets, and wrap. They go on counting for the cell's next user,
/// so a wait that the GPU has yet to look at stays met.
struct alignas(64) Cell {
    std::atomic<std::uint32_t> reached;   ///< only the GPU writes it
    std::atomic<std::uint32_t> released;  ///< only the CPU does
    std::uint32_t issued;                 ///< the last ticket, under its user's lock

    [[nodiscard]] bool has_reached(std::uint32_t ticket) const {
        return static_cast<std::int32_t>(reached.load(std::memory_order_acquire) - ticket) >= 0;
    }
};

/// All are pinned at the start, since pinning may wait for the streams.
class Cells {
public:
    /// The context is current.
    Cells();

    Cell& take();
    /// The GPU has reached its last ticket, and no task is left.
    void give_back(Cell& cell);

    [[nodiscard]] CUdeviceptr as_gpu_sees(const std::atomic<std::uint32_t>& word) const {
        return memory_.device + (address_of(&word) - address_of(memory_.host));
    }

private:
    Pinned memory_;
    std::mutex mutex_;
    std::vector<Cell*> free_;
};

}  // namespace isomem::cuda

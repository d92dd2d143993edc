// Where the buffers of a copy lie, and whether one command of a stream can make it.
#pragma once

#include <cstddef>

#include "device/cuda/gpu.hpp"

namespace isomem::cuda {

/// Whether the CPU must not touch it. Managed memory counts, since on some systems that would fault
/// while a kernel runs.
[[nodiscard]] bool is_gpu_memory(const Gpu& gpu, const void* address);

// The rest needs the context to be current.

enum class Residence {
    pageable,
    pinned,
    near,  ///< in a GPU's memory that our kernels reach
    far,   ///< in another GPU's, or managed
};

[[nodiscard]] inline bool is_on_a_gpu(Residence residence) { return residence >= Residence::near; }

/// That of an array's first element. Zeros are near.
[[nodiscard]] Residence residence_of(const Gpu& gpu, const Strided& array);

/// A copy that is not empty. If it is contiguous, it is one block.
class Transfer {
public:
    Transfer(const Gpu& gpu, void* to, const void* from, const Blocks& shape);

    /// False, with nothing done, unless the GPU can make it alone and without delaying the caller.
    [[nodiscard]] bool try_enqueue(CUstream stream) const;

    [[nodiscard]] bool has_overlapping_dest_blocks() const;

    std::byte* const dest;
    const std::byte* const source;
    const Blocks blocks;
    const Residence dest_residence;
    const Residence source_residence;

private:
    const Gpu& gpu_;
};

/// Between a GPU and pinned memory, or contiguous. No stride is less than the size.
void enqueue_rows(const Gpu& gpu, CUstream stream, void* dest, const void* source,
                  const Blocks& rows);

}  // namespace isomem::cuda

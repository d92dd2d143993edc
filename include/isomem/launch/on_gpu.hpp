// Launches kernels through the CUDA runtime.
#pragma once

#include <cuda_runtime.h>
#include <shmemx.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "grid.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

constexpr const char* wrong_device =
    "this program's kernels were compiled by nvcc, but its device is the host; run it on a GPU with"
    " ISOMEM_DEVICE=cuda, or compile it with oshc++";

inline void require_success(cudaError_t status, const char* what) {
    if (status == cudaSuccess) return;
    static_cast<void>(cudaGetLastError());  // or the program's next check would find it
    throw LaunchError(std::string("CUDA cannot ") + what + ": " + cudaGetErrorString(status));
}

/// All that the program can launch through this header, known before main() begins.
inline std::vector<const void*>& known_kernels() {
    static std::vector<const void*> kernels;
    return kernels;
}

template <auto kernel>
struct Known {
    static inline const bool is_listed =
        (known_kernels().push_back(reinterpret_cast<const void*>(kernel)), true);
};

inline void choose_gpu() {
    require_success(cudaSetDevice(shmemx_device_index()), "choose the GPU");
}

/// CUDA loads a kernel at its first use, and may then wait for one that is waiting for it.
inline void load_kernels() {
    choose_gpu();
    for (const void* const kernel : known_kernels()) {
        cudaFuncAttributes attributes;
        require_success(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
    }
}

/// Chooses the GPU, and lets the kernel have more shared memory than it may by default.
template <auto kernel>
const void* prepare(const Grid& grid) {
    constexpr Size always_allowed = 48 * 1024;
    static_cast<void>(Known<kernel>::is_listed);
    const auto* const function = reinterpret_cast<const void*>(kernel);
    choose_gpu();
    if (grid.shared_size > always_allowed) {
        require_success(
            cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(std::min(grid.shared_size, Size{1} << 30))),
            "give a block that much shared memory");
    }
    return function;
}

template <auto kernel>
unsigned resident_blocks(const Grid& grid) {
    int on_each = 0;
    int processors = 0;
    require_success(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                        &on_each, prepare<kernel>(grid), static_cast<int>(grid.warps * warp_size),
                        grid.shared_size),
                    "count the blocks that fit");
    require_success(
        cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, shmemx_device_index()),
        "count the GPU's processors");
    return static_cast<unsigned>(on_each * processors);
}

template <auto kernel, typename... Parameters>
void start(const Grid& grid, Residence residence, shmemx_stream_t stream,
           std::tuple<Parameters...> arguments) {
    const void* const function = prepare<kernel>(grid);
    // CUDA's null stream need not be ours.
    if (stream == nullptr && shmemx_stream_get_default(&stream) != SHMEMX_SUCCESS)
        throw LaunchError(shmemx_error_message());
    const dim3 blocks(grid.blocks);
    const dim3 threads(grid.warps * warp_size);
    std::apply(
        [&](Parameters&... each) {
            void* places[] = {&each..., nullptr};
            require_success(
                residence == Residence::together
                    ? cudaLaunchCooperativeKernel(function, blocks, threads, places,
                                                  grid.shared_size, stream)
                    : cudaLaunchKernel(function, blocks, threads, places, grid.shared_size, stream),
                "launch the kernel");
        },
        arguments);
}

}  // namespace isomem::ISOMEM_BACK_END::detail

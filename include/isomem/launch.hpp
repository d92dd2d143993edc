// Launches a kernel on the GPU if nvcc compiles this, and otherwise on threads of the CPU.
// Each function throws LaunchError if it cannot do its work.
#pragma once

#include <cstring>

#include "device.hpp"

#ifdef __CUDACC__
#include "launch/on_gpu.hpp"
#else
#include "launch/on_cpu.hpp"
#endif

namespace isomem::ISOMEM_BACK_END {
namespace detail {

inline void require_device() {
    const int kind = shmemx_device_kind();
    if (kind != static_cast<int>(back_end_kind))
        throw LaunchError(kind == 0 ? shmemx_error_message() : wrong_device);
}

inline void require_launchable(const Grid& grid) {
    require_device();
    if (grid.blocks >= 1 && grid.blocks < 1U << 31 && grid.warps >= 1 && grid.warps <= 32) return;
    throw LaunchError("the grid has " + std::to_string(grid.blocks) + " blocks of " +
                      std::to_string(grid.warps) +
                      " warps; it needs 1 to 2147483647 blocks of 1 to 32 warps");
}

/// Converts the arguments to the kernel's own types, as a call would.
template <typename Kernel>
struct ArgumentsOf;

template <typename... Parameters>
struct ArgumentsOf<void (*)(Parameters...)> {
    static std::tuple<Parameters...> from(Parameters... arguments) { return {arguments...}; }
};

}  // namespace detail

/// As shmemx_device_handle, and so collective unless the device heap is open. It also loads every
/// kernel that the program launches through this header, so call it before any of them waits.
inline Handle handle() {
    detail::require_device();
    detail::load_kernels();
    shmemx_device_handle_t bytes;
    if (shmemx_device_handle(&bytes) != SHMEMX_SUCCESS) throw LaunchError(shmemx_error_message());
    if (bytes.version != detail::handle_version) {
        throw LaunchError("the library's handle has version " + std::to_string(bytes.version) +
                          ", and this program's " + std::to_string(detail::handle_version) +
                          "; compile the program again");
    }
    Handle world;
    static_assert(sizeof world == sizeof bytes);
    std::memcpy(&world, &bytes, sizeof world);
    return world;
}

/// Returns at once. The kernel runs when the stream's earlier work is done.
template <auto kernel, typename... Arguments>
void launch(const Grid& grid, shmemx_stream_t stream, const Arguments&... arguments) {
    detail::require_launchable(grid);
    detail::start<kernel>(grid, detail::Residence::any, stream,
                          detail::ArgumentsOf<decltype(kernel)>::from(arguments...));
}

/// The most blocks of that shape which can run at once.
template <auto kernel>
unsigned max_cooperative_blocks(unsigned warps, Size shared_size = 0) {
    const Grid grid{1, warps, shared_size};
    detail::require_launchable(grid);
    return detail::resident_blocks<kernel>(grid);
}

/// As launch(), for blocks that wait for each other: all of them run at once.
template <auto kernel, typename... Arguments>
void launch_cooperative(const Grid& grid, shmemx_stream_t stream, const Arguments&... arguments) {
    detail::require_launchable(grid);
    if (const unsigned most = detail::resident_blocks<kernel>(grid); grid.blocks > most) {
        throw LaunchError("a cooperative launch has " + std::to_string(grid.blocks) +
                          " blocks, but only " + std::to_string(most) +
                          " can run at once; ask max_cooperative_blocks");
    }
    detail::start<kernel>(grid, detail::Residence::together, stream,
                          detail::ArgumentsOf<decltype(kernel)>::from(arguments...));
}

}  // namespace isomem::ISOMEM_BACK_END

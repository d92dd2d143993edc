// Runs a kernel in a stream's order, with a thread of the system for each of its own.
#pragma once

#include <shmemx.h>

#include <atomic>
#include <functional>
#include <thread>
#include <tuple>
#include <vector>

#include "grid.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

constexpr const char* wrong_device =
    "this program's kernels were compiled for the CPU, but its device is a GPU; run it with"
    " ISOMEM_DEVICE=host, or compile it with nvcc";

inline void load_kernels() {}

template <auto kernel>
unsigned resident_blocks(const Grid& grid) {
    constexpr unsigned most_threads = 512;
    return most_threads / (grid.warps * warp_size);
}

/// Runs `body(index)` for each index at once, the first on this thread.
inline void run_together(unsigned count, const std::function<void(unsigned)>& body) noexcept {
    std::vector<std::thread> others;
    for (unsigned index = 1; index < count; ++index) others.emplace_back(std::cref(body), index);
    body(0);
    for (std::thread& other : others) other.join();
}

class CpuLaunch {
public:
    CpuLaunch(const Grid& grid, Residence residence, std::function<void()> kernel)
        : grid_(grid), residence_(residence), kernel_(std::move(kernel)) {}

    /// As on a GPU, a block of a large grid begins only when another has ended.
    void run() const {
        constexpr unsigned usual_blocks = 8;
        const unsigned at_once = residence_ == Residence::together || grid_.blocks < usual_blocks
                                     ? grid_.blocks
                                     : usual_blocks;
        std::atomic<unsigned> next{at_once};
        run_together(at_once, [&](unsigned first) {
            for (unsigned block = first; block < grid_.blocks; block = next++) run_block(block);
        });
    }

private:
    void run_block(unsigned block) const {
        const unsigned threads = grid_.warps * warp_size;
        std::vector<Byte> shared(grid_.shared_size);
        std::vector<Meeting> warps(grid_.warps);
        Meeting all;
        for (unsigned thread = 0; thread < threads; ++thread) {
            warps[thread / warp_size].add_member();
            all.add_member();
        }
        run_together(threads, [&](unsigned thread) {
            Meeting& warp = warps[thread / warp_size];
            position = {thread, threads, block,         grid_.blocks,
                        &warp,  &all,    shared.data(), shared.size()};
            kernel_();
            position = {};
            warp.leave();
            all.leave();
        });
    }

    Grid grid_;
    Residence residence_;
    std::function<void()> kernel_;
};

template <auto kernel, typename... Parameters>
void start(const Grid& grid, Residence residence, shmemx_stream_t stream,
           std::tuple<Parameters...> arguments) {
    constexpr Size most_shared = Size{256} * 1024;
    if (grid.shared_size > most_shared)
        throw LaunchError("a block asks for " + std::to_string(grid.shared_size) +
                          " bytes of shared memory, and can have " + std::to_string(most_shared));
    auto* const launch =
        new CpuLaunch(grid, residence, [arguments] { std::apply(kernel, arguments); });
    const auto run = [](void* context) { static_cast<CpuLaunch*>(context)->run(); };
    const auto release = [](void* context) { delete static_cast<CpuLaunch*>(context); };
    if (shmemx_stream_call_and_release(stream, run, release, launch) == SHMEMX_SUCCESS) return;
    release(launch);
    throw LaunchError(shmemx_error_message());
}

}  // namespace isomem::ISOMEM_BACK_END::detail

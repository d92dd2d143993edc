// Decides when to stop waiting for a GPU: it has failed, or the world is broken.
#pragma once

#include <atomic>
#include <memory>

#include "base/deadline.hpp"
#include "device/cuda/lanes.hpp"
#include "device/device.hpp"

namespace isomem::cuda {

/// Any thread may call any member.
class Vigil {
public:
    Vigil(Gpu& gpu, const Lanes& lanes, const DeviceOptions& options);

    /// The world's word, for kernels.
    [[nodiscard]] CUdeviceptr halted() const;

    /// Breaks the world if the GPU has failed. If it is true, the world is broken.
    [[nodiscard]] bool is_halted();

    /// For work that is not done. In a broken world it gets a little time to end by itself.
    [[nodiscard]] bool is_hopeless();

    /// Runs a query of a stream or an event, and tells whether there is no more to wait for.
    template <typename Query>
    [[nodiscard]] bool is_over(const char* call, Query query) {
        CUresult result = CUDA_SUCCESS;
        try {
            const Current current(gpu_);
            result = query();
            if (result != CUDA_ERROR_NOT_READY) check(result, call);
        } catch (const Error& error) {
            if (error.fault() == Fault::misuse) throw;
            give_up(error);
        }
        return result == CUDA_SUCCESS || is_hopeless();
    }

    /// After a call that has failed: if the cause is the GPU's own failure, this breaks the world.
    [[nodiscard]] bool finds_failure();

private:
    void give_up(const Error& error);

    Gpu& gpu_;
    const Lanes& lanes_;
    const std::uint32_t* halted_;
    std::function<void(const std::string&)> break_world_;
    std::shared_ptr<std::byte> page_;
    std::atomic<bool> has_failed_{false};
    std::atomic<Clock::time_point> next_look_{};
    std::atomic<Clock::time_point> end_of_grace_{Clock::time_point::max()};
};

}  // namespace isomem::cuda

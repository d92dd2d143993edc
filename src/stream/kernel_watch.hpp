// Carries news of failure between kernels and their world, in both directions.
#pragma once

#include <atomic>
#include <functional>
#include <isomem/device/handle.hpp>
#include <mutex>
#include <string>
#include <thread>

#include "core/runtime.hpp"

namespace isomem::stream {

/// A kernel can call nobody, and the program may be waiting in CUDA for one that will never end.
/// So a thread looks now and then.
class KernelWatch {
public:
    /// Takes a sentence to the error handler, and breaks the world.
    using Report = std::function<void(const std::string&)>;

    KernelWatch(Runtime& runtime, device::detail::Notices& notices, Report report);
    KernelWatch(const KernelWatch&) = delete;
    KernelWatch& operator=(const KernelWatch&) = delete;
    ~KernelWatch();

    /// Returns when any mistake that a kernel has made so far has been reported.
    void check();

private:
    void run();
    [[nodiscard]] std::string describe(const device::detail::Mistake& mistake) const;

    Runtime& runtime_;
    device::detail::Notices& notices_;
    Report report_;
    std::mutex reporting_;
    bool has_reported_ = false;
    std::atomic<bool> closing_{false};
    Doorbell bell_;
    std::thread thread_;
};

}  // namespace isomem::stream

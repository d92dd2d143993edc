// Carries news of failure between kernels and their world, in both directions.
#pragma once

#include <atomic>
#include <functional>
#include <isomem/device/notices.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/mapping.hpp"
#include "core/runtime.hpp"

namespace isomem::stream {

/// A kernel can call nobody, and the program may be waiting in CUDA for one that will never end.
/// So a thread looks now and then. Until it is first used, this costs nothing.
class KernelWatch {
public:
    /// Takes a sentence to the error handler, and breaks the world.
    using Report = std::function<void(const std::string&)>;

    KernelWatch(Runtime& runtime, Report report) : runtime_(runtime), report_(std::move(report)) {}
    KernelWatch(const KernelWatch&) = delete;
    KernelWatch& operator=(const KernelWatch&) = delete;
    ~KernelWatch();

    /// As that device's kernels see them. The first call for a GPU may wait for its kernels.
    device::detail::Notices* notices_for(Device& device);

    /// Follows notices_for(), and comes before a kernel gets them.
    void start();

    /// Returns when any mistake that a kernel has made so far has been reported.
    void check();

private:
    void run();
    [[nodiscard]] device::detail::Notices& notices() const {
        return *reinterpret_cast<device::detail::Notices*>(page_.data());
    }

    Runtime& runtime_;
    Report report_;
    std::mutex starting_;
    Mapping page_;
    std::shared_ptr<std::byte> pin_;
    std::atomic<bool> has_started_{false};
    std::mutex reporting_;
    bool has_reported_ = false;
    std::atomic<bool> closing_{false};
    Doorbell bell_;
    std::thread thread_;
};

}  // namespace isomem::stream

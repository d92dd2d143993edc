// A PE's device, and its ways to the device heaps.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "base/mapping.hpp"
#include "core/device/staging.hpp"
#include "core/device/window.hpp"

namespace isomem {

/// A PE opens its device by itself, and the heap later and with all the others. Other threads may
/// be communicating meanwhile, so each is published by one atomic pointer.
class DeviceRoutes {
public:
    explicit DeviceRoutes(std::unique_ptr<Device> device);

    [[nodiscard]] Device& device() const { return *device_; }

    /// Null until the heap is open.
    [[nodiscard]] const DeviceWindow* window() const noexcept {
        return open_window_.load(std::memory_order_acquire);
    }

    /// Null also if the address lies elsewhere.
    [[nodiscard]] const DeviceWindow* window_with(const void* address) const noexcept {
        const DeviceWindow* const heap = window();
        return heap != nullptr && heap->contains(address) ? heap : nullptr;
    }

    /// Whether the CPU must not touch the address.
    [[nodiscard]] bool is_opaque(const void* address) const {
        return buffers_ && address != nullptr &&
               (window_with(address) != nullptr || device_->is_opaque(address));
    }

    /// For data between an opaque buffer and a peer's host memory.
    [[nodiscard]] Slots& buffers() { return *buffers_; }

    /// Null unless some PE has not mapped some other.
    [[nodiscard]] Staging* staging() const noexcept {
        return open_staging_.load(std::memory_order_acquire);
    }

    /// Without an area there is no staging.
    void open_heap(Runtime& runtime, std::shared_ptr<const DeviceWindow> window,
                   std::byte* staging_area);

private:
    std::unique_ptr<Device> device_;
    Mapping buffer_pages_;
    std::unique_ptr<Slots> buffers_;
    std::shared_ptr<const DeviceWindow> window_;
    std::unique_ptr<Staging> staging_;
    std::atomic<const DeviceWindow*> open_window_{nullptr};
    std::atomic<Staging*> open_staging_{nullptr};
};

}  // namespace isomem

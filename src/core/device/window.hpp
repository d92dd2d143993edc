// Where the device heap is, on this PE and on the peers that its device can reach.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/error.hpp"
#include "device/device.hpp"
#include "transport/transport.hpp"

namespace isomem {

/// No transport is ever given it: Staging carries what is not mapped.
inline constexpr RegionId device_region = UINT32_MAX;

struct DeviceWindow {
    std::byte* base = nullptr;
    std::size_t capacity = 0;
    std::atomic<std::size_t> end{0};  ///< of the highest block there has been
    std::vector<std::byte*> peers;    ///< by PE, and null if it is not mapped

    /// Another process uses the same GPU, so a kernel that spins keeps that from running.
    bool is_gpu_shared = false;

    std::vector<std::shared_ptr<const void>> owners;  ///< keep the ranges reserved

    [[nodiscard]] std::size_t offset_of(const void* address) const noexcept {
        return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base);
    }

    [[nodiscard]] bool contains(const void* address) const noexcept {
        return offset_of(address) < capacity;
    }

    [[nodiscard]] bool covers(std::size_t offset, std::size_t bytes) const noexcept {
        const std::size_t size = end.load(std::memory_order_relaxed);
        return offset < size && bytes <= size - offset;
    }

    /// Fails unless the whole range is in use.
    [[nodiscard]] Place resolve(const void* address, std::size_t bytes) const {
        if (!covers(offset_of(address), bytes)) [[unlikely]] {
            fail(Fault::misuse, "the range of ", bytes, " bytes at ", address,
                 " leaves the device heap, which ends at ", static_cast<void*>(base + end.load()),
                 "; check the count");
        }
        return {device_region, offset_of(address)};
    }

    /// Null if only Staging reaches it.
    [[nodiscard]] std::byte* mapped(Remote remote) const noexcept {
        std::byte* const start = peers[static_cast<std::size_t>(remote.pe)];
        return start == nullptr ? nullptr : start + remote.place.offset;
    }
};

}  // namespace isomem

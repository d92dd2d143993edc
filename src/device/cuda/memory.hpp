// Memory that a GPU can reach: ranges of its own, and pinned pages of the host.
#pragma once

#include <memory>
#include <span>

#include "device/cuda/gpu.hpp"
#include "device/device.hpp"

namespace isomem::cuda {

std::shared_ptr<DeviceRange> reserve_range(const Gpu& gpu, std::size_t bytes, std::size_t granule);

/// Lets the GPU read and write a mapped chunk. False if it cannot reach that memory.
bool grant_access(const Gpu& gpu, std::span<std::byte> chunk);

std::shared_ptr<std::byte> pin_pages(const Gpu& gpu, std::span<std::byte> pages);

}  // namespace isomem::cuda

// Buffers from cuMemAlloc, as other processes map them.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "device/cuda/gpu.hpp"
#include "device/device.hpp"

namespace isomem::cuda {

/// None unless the buffer lies in one allocation of that GPU, of a kind that can be shared.
std::optional<Device::BufferKey> share_buffer(const Gpu& gpu, std::span<std::byte> buffer);

/// The key is another process's. Null if the driver refuses.
std::shared_ptr<std::byte> borrow_buffer(const Gpu& gpu, const Device::BufferKey& key);

}  // namespace isomem::cuda

// What the driver tells of its GPUs without making a context.
#pragma once

#include <optional>
#include <string>

#include "device/cuda/driver.hpp"
#include "device/device.hpp"

namespace isomem::cuda {

/// The one that is wanted, or is current on this thread, or else one by the rank. Fails if it will
/// not do.
int choose_gpu(std::optional<int> wanted, int rank_on_machine);

CUdevice device_at(int index);
int attribute_of(int index, CUdevice_attribute attribute);
Device::Traits traits_of(int index);

/// Of memory on that GPU which other processes can map.
CUmemAllocationProp shareable_memory_on(int index);

/// Whether kernels on the one can load, store and do atomics in the other's memory.
bool can_reach(int index, const Device::Identity& other);

}  // namespace isomem::cuda

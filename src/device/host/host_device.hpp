// The CPU as a device: its memory is shared memory, and its streams are threads.
#pragma once

#include <memory>

#include "device/device.hpp"

namespace isomem {

std::unique_ptr<Device> make_host_device(const DeviceOptions& options);

}  // namespace isomem

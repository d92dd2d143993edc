// The CPU as a device: its memory is shared memory, and its streams are threads.
#pragma once

#include <memory>

#include "device/device.hpp"

namespace isomem {

/// `progress` is as in DeviceOptions.
std::unique_ptr<Device> make_host_device(Doorbell& progress, int index = 0);

}  // namespace isomem

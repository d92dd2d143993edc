// An NVIDIA GPU, through the CUDA driver.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/device.hpp"

namespace isomem {

/// Nothing if the driver loads and has a GPU. Otherwise the end of a sentence.
std::optional<std::string> why_no_gpu();

/// There is a GPU.
std::unique_ptr<Device> make_cuda_device(const DeviceOptions& options);

}  // namespace isomem

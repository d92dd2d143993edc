// An NVIDIA GPU, through the CUDA driver.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace isomem {

/// Nothing if the driver loads and has a GPU. Otherwise the end of a sentence. Fails if there
/// seems to be a GPU whose driver does not work.
std::optional<std::string> why_no_gpu();

/// A line for each GPU, in the driver's order. There is one.
std::vector<std::string> describe_gpus();

/// There is a GPU.
std::unique_ptr<Device> make_cuda_device(const DeviceOptions& options);

}  // namespace isomem

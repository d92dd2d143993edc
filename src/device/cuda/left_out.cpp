// Stands in for the back end in a build without it.
#ifndef HAVE_CUDA

#include "device/cuda/cuda_device.hpp"

namespace isomem {

std::optional<std::string> why_no_gpu() { return "this Isomem was built without the CUDA Toolkit"; }

std::vector<std::string> describe_gpus() { return {}; }

std::unique_ptr<Device> make_cuda_device(const DeviceOptions& /*options*/) { return nullptr; }

}  // namespace isomem

#endif

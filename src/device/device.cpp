#include "device/device.hpp"

#include "base/log.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/host/host_device.hpp"

namespace isomem {

std::unique_ptr<Device> open_device(const DeviceOptions& options) {
    if (options.kind == DeviceKind::host)
        return make_host_device(options.progress, options.index.value_or(0));
    if (const auto reason = why_no_gpu()) {
        if (options.kind) {
            fail(Fault::setting, "ISOMEM_DEVICE is cuda, but ", *reason,
                 "; ISOMEM_DEVICE=host runs streams and kernels on the CPU");
        }
        log(LogLevel::info, text("the device is the host, since ", *reason));
        return make_host_device(options.progress, options.index.value_or(0));
    }
    auto device = make_cuda_device(options);
    last_doubtful_address = UINTPTR_MAX;
    return device;
}

}  // namespace isomem

#include "capi/devices.hpp"

#include <bit>

#include "stream/kernel_support.hpp"

namespace isomem::capi {

static_assert(DeviceKind(SHMEMX_DEVICE_HOST) == DeviceKind::host &&
              DeviceKind(SHMEMX_DEVICE_CUDA) == DeviceKind::cuda);

int device_open(Routine routine) noexcept {
    return status_of<Scope::collective>(routine, current_world(), [](World& world) {
        if (world.devices().open_heap() != nullptr) return;
        const Deadline deadline = world.control_deadline();
        world.world_team().await_streams();
        world.devices().heap();
    });
}

int device_handle(Routine routine, shmemx_device_handle_t* handle) noexcept {
    if (const int status = device_open(routine); status != SHMEMX_SUCCESS) return status;
    return status_of<Scope::local>(routine, current_world(), [&](World& world) {
        require_pointer(handle, "the place for the handle");
        *handle = std::bit_cast<shmemx_device_handle_t>(world.devices().kernels().handle());
    });
}

int device_kind(Routine routine) noexcept {
    return guarded(routine, [](World& world) {
        return static_cast<int>(world.devices().device().traits().kind);
    });
}

int device_index(Routine routine) noexcept {
    return guarded(routine, [](World& world) { return world.devices().device().traits().index; });
}

}  // namespace isomem::capi

#include "capi/devices.hpp"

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

int device_kind(Routine routine) noexcept {
    return guarded(routine, [](World& world) {
        return static_cast<int>(world.devices().device().traits().kind);
    });
}

int device_index(Routine routine) noexcept {
    return guarded(routine, [](World& world) { return world.devices().device().traits().index; });
}

}  // namespace isomem::capi

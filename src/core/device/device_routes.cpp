#include "core/device/device_routes.hpp"

#include "core/runtime.hpp"

namespace isomem {

DeviceRoutes::DeviceRoutes(std::unique_ptr<Device> device) : device_(std::move(device)) {
    if (!device_->is_gpu()) return;
    constexpr std::size_t bytes = 8 * slot_size;
    buffer_pages_ = Mapping::zeroed(bytes);
    buffers_ = std::make_unique<Slots>(*device_, std::span(buffer_pages_.data(), bytes));
}

void DeviceRoutes::open_heap(Runtime& runtime, std::shared_ptr<const DeviceWindow> window,
                             std::byte* staging_area) {
    window_ = std::move(window);
    if (staging_area != nullptr) {
        runtime.sentinel.start(Sentinel::Need::always);  // it reports what the server meets
        staging_ = std::make_unique<Staging>(runtime, *device_, *window_, staging_area);
        open_staging_ = staging_.get();
    }
    runtime.routes.open_device_heap(*window_);
    open_window_ = window_.get();
}

}  // namespace isomem

#include "world/devices.hpp"

#include <algorithm>
#include <thread>

#include "base/log.hpp"
#include "collective/collectives.hpp"
#include "stream/kernel_support.hpp"
#include "world/device_memory.hpp"

namespace isomem {

Devices::Devices(const Surroundings& surroundings)
    : around_(surroundings),
      runtime_(surroundings.world.runtime()),
      watch_(std::make_unique<stream::KernelWatch>(runtime_, surroundings.report_mistake)) {}

Devices::~Devices() {
    using namespace std::chrono_literals;
    const DeviceRoutes* const routes = runtime_.devices();
    try {
        // Tasks use the teams and the contexts, which are about to go.
        while (routes != nullptr && !routes->device().is_idle()) {
            runtime_.health.break_world("a PE has ended with work on its streams");
            std::this_thread::sleep_for(100us);
        }
    } catch (const Error& error) {
        log(LogLevel::debug, error.what());
    }
}

Device& Devices::device() {
    if (runtime_.devices() == nullptr) [[unlikely]] {
        const std::lock_guard lock(opening_);
        if (runtime_.devices() == nullptr) {
            Presence& own = runtime_.routes.control_of(runtime_.rank).presence;
            const auto break_world = [&health = runtime_.health,
                                      pe = runtime_.rank](const std::string& cause) {
                if (!health.is_broken()) health.break_world(text("on PE ", pe, ", ", cause));
                while (!health.is_broken()) std::this_thread::yield();
            };
            auto device = open_device({around_.settings.device, around_.settings.device_index,
                                       around_.bootstrap.rank_on_machine(), own.bell, own.halted(),
                                       break_world, around_.bootstrap.has_thread_pes()});
            log(LogLevel::debug,
                text("PE ", runtime_.rank, "'s device is ", device->traits().name));
            runtime_.attach(std::move(device));
        }
    }
    return runtime_.devices()->device();
}

Heap& Devices::heap() {
    if (heap_) return *heap_;
    const Settings& settings = around_.settings;
    auto [memory, window, mirror_end] = make_device_memory(
        device(), around_.world, around_.bootstrap, around_.plan.heap_capacity / 2,
        settings.device_heap_cap ? settings.device_heap_cap : settings.heap_cap);
    auto heap = std::make_unique<Heap>(std::move(memory), around_.world);
    runtime_.devices()->open_heap(runtime_, window, allocate_staging_area(*window));
    std::byte* const block =
        heap->allocate_for_library(stream::KernelSupport::block_size(runtime_.size), 4 * kib);
    kernels_ = std::make_unique<stream::KernelSupport>(around_.default_context, block, *watch_);
    mirror_end(kernels_->heap_end());
    // No request may reach a PE before it can serve it.
    collective::step(around_.world, {.collective = Collective::open_device});
    heap_ = std::move(heap);
    open_heap_ = heap_.get();
    return *heap_;
}

std::byte* Devices::allocate_staging_area(const DeviceWindow& window) {
    const bool maps_all = std::ranges::count(window.peers, nullptr) == 0;
    if (collective::least(around_.world, maps_all ? 1 : 0) == 1) return nullptr;
    return around_.host_heap.allocate_for_library(staging::area_size, page_size());
}

void Devices::check() {
    watch_->check();
    runtime_.health.check();
}

void Devices::await(const std::function<bool()>& is_done) {
    runtime_.await_streams(is_done);
    check();
}

void Devices::drain() {
    if (const DeviceRoutes* const routes = runtime_.devices())
        await([&] { return routes->device().is_idle(); });
    check();
}

}  // namespace isomem

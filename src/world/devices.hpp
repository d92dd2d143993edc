// A world's use of a device, which begins with the first call that needs one.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/context.hpp"
#include "world/heap.hpp"
#include "world/plan.hpp"

namespace isomem {

/// A job that uses no device never loads a driver, and a program may choose its GPU after it has
/// started the library.
class Devices {
public:
    struct Surroundings {
        const Bootstrap& bootstrap;
        const Settings& settings;
        const Plan& plan;
        Team& world;
        Context& default_context;
        Heap& host_heap;
    };

    explicit Devices(const Surroundings& surroundings)
        : around_(surroundings), runtime_(surroundings.world.runtime()) {}
    Devices(const Devices&) = delete;
    Devices& operator=(const Devices&) = delete;
    ~Devices();

    /// Opens it if need be, on this PE alone.
    Device& device();

    /// Opens it if need be, which is collective.
    Heap& heap();

    /// Null until then.
    [[nodiscard]] Heap* open_heap() const { return open_heap_.load(std::memory_order_acquire); }

    /// Waits for all work on streams.
    void drain();

private:
    std::byte* allocate_staging_area(const DeviceWindow& window);

    Surroundings around_;
    Runtime& runtime_;
    std::mutex opening_;
    std::unique_ptr<Heap> heap_;
    std::atomic<Heap*> open_heap_{nullptr};
};

}  // namespace isomem

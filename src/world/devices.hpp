// A world's use of a device, which begins with the first call that needs one.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "core/context.hpp"
#include "world/heap.hpp"
#include "world/plan.hpp"

namespace isomem {
namespace stream {
class KernelSupport;
class KernelWatch;
}  // namespace stream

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
        std::function<void(const std::string&)> report_mistake;
    };

    explicit Devices(const Surroundings& surroundings);
    Devices(const Devices&) = delete;
    Devices& operator=(const Devices&) = delete;
    ~Devices();

    /// Opens it if need be, on this PE alone.
    Device& device();

    /// Opens it if need be, which is collective.
    Heap& heap();

    /// Null until then.
    [[nodiscard]] Heap* open_heap() const { return open_heap_.load(std::memory_order_acquire); }

    /// The heap is open.
    [[nodiscard]] stream::KernelSupport& kernels() const { return *kernels_; }

    [[nodiscard]] stream::KernelWatch& watch() const { return *watch_; }

    /// Fails if the world is broken, which a kernel's mistake has done by the time that it returns.
    void check();

    /// As Runtime::await_streams, and then check().
    void await(const std::function<bool()>& is_done);

    /// Waits for all work on streams.
    void drain();

private:
    std::byte* allocate_staging_area(const DeviceWindow& window);

    Surroundings around_;
    Runtime& runtime_;
    std::mutex opening_;
    std::unique_ptr<Heap> heap_;
    std::unique_ptr<stream::KernelWatch> watch_;
    std::unique_ptr<stream::KernelSupport> kernels_;
    std::atomic<Heap*> open_heap_{nullptr};
};

}  // namespace isomem

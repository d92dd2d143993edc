// A world's running state: what its teams and contexts work with.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/topology.hpp"
#include "base/wait.hpp"
#include "bootstrap/bootstrap.hpp"
#include "core/device/device_routes.hpp"
#include "core/health.hpp"
#include "core/insight/audit.hpp"
#include "core/insight/recorder.hpp"
#include "core/mailbox.hpp"
#include "core/nodes.hpp"
#include "core/routes.hpp"
#include "core/sentinel.hpp"
#include "core/team_areas.hpp"
#include "core/watch.hpp"

namespace isomem {

struct Runtime {
    struct Parts {
        const Nodes& nodes;
        Routes::Links links;
        Exposure exposure;
        Control& control;
        std::size_t team_areas;
        std::vector<Locality> localities;
        WaitMode wait_mode;
        int pes_per_cpu;
        Sentinel::Report report;
        void* owner;
        Insight insight;
    };

    /// Collective.
    Runtime(Bootstrap& bootstrap, Parts parts);
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;
    ~Runtime();

    [[nodiscard]] Locality locality_of(int local_pe) const;

    /// Null until this PE has opened its device.
    [[nodiscard]] DeviceRoutes* devices() const noexcept {
        return open_devices_.load(std::memory_order_acquire);
    }
    /// Null until the device heap is open.
    [[nodiscard]] const DeviceWindow* device_heap() const noexcept {
        const DeviceRoutes* const open = devices();
        return open != nullptr ? open->window() : nullptr;
    }
    /// Null unless the address is in it.
    [[nodiscard]] [[gnu::always_inline]] const DeviceWindow* device_heap_with(
        const void* address) const noexcept {
        if (const DeviceRoutes* const open = devices()) [[unlikely]] {
            return open->window_with(address);
        }
        return nullptr;
    }
    void attach(std::unique_ptr<Device> device);

    /// For words that the library itself loads and stores.
    void refuse_device_memory(const void* address, const char* what) const {
        if (device_heap_with(address) != nullptr)
            fail(Fault::misuse, what, " cannot be in the device heap; use shmem_malloc");
    }

    /// Waits for work on streams, and fails if the world is broken. That work has by then let go
    /// of the program's buffers.
    void await_streams(const std::function<bool()>& is_done);

    /// Whether every operation must take the general path.
    [[nodiscard]] bool is_watched() const { return audit || recorder; }

    void note_traffic(int pe, Recorder::Way way, std::size_t bytes) const {
        if (recorder) [[unlikely]] {
            recorder->note_traffic(pe, way, bytes);
        }
    }

    /// Comes once no PE asks anything of this one's device any more.
    void stop_staging() const noexcept;

    Routes routes;
    int rank;
    int size;
    const Nodes& nodes;
    Insight insight;
    std::unique_ptr<Audit> audit;        ///< null without ISOMEM_CHECK
    std::unique_ptr<Recorder> recorder;  ///< null without ISOMEM_STATS and ISOMEM_TRACE
    Inquiry inquiry;
    Health health;
    Waiter waiter;
    TeamAreas areas;
    Turns turns;
    Mailbox mailbox;
    Sentinel sentinel;
    void* owner;  ///< the world, which is only remembered here

private:
    void stop_threads() noexcept;

    std::vector<Locality> localities_;  // of the node's PEs
    std::unique_ptr<DeviceRoutes> devices_;
    std::atomic<DeviceRoutes*> open_devices_{nullptr};
};

}  // namespace isomem

#include "core/runtime.hpp"

#include <algorithm>
#include <thread>

#include "device/worker.hpp"

namespace isomem {

Runtime::Runtime(Bootstrap& bootstrap, Parts parts)
    : routes(bootstrap.size(), std::move(parts.links)),
      rank(bootstrap.rank()),
      size(bootstrap.size()),
      nodes(parts.nodes),
      insight(parts.insight),
      audit(insight.checks ? std::make_unique<Audit>() : nullptr),
      recorder(insight.counts || insight.traces ? std::make_unique<Recorder>(insight.traces)
                                                : nullptr),
      inquiry(bootstrap, nodes, routes),
      health(bootstrap, nodes, routes, parts.control.presence, inquiry, insight.timeout),
      waiter(health,
             {.mode = parts.wait_mode,
              .pes_per_cpu = parts.pes_per_cpu,
              .has_neighbours = nodes.local_pes().size() > 1,
              .network_arrivals = nodes.are_several() ? &parts.control.presence.bell : nullptr,
              .is_timed = recorder != nullptr}),
      areas(parts.control, parts.team_areas, waiter),
      mailbox(
          routes, waiter, parts.control.presence.bell,
          [this](int pe) {
              sentinel.note_failure(
                  {Fault::mismatch, text("PE ", pe,
                                         " is in a collective, but this PE has destroyed the team "
                                         "or is finalizing; every member must make the call")});
          }),
      sentinel(bootstrap, nodes, routes, health, parts.control.presence, std::move(parts.report)),
      owner(parts.owner),
      localities_(std::move(parts.localities)) {
    routes.set_handler(Handler::staging, [this](int sender, std::span<const std::byte> message) {
        Staging* const staging = devices() != nullptr ? devices()->staging() : nullptr;
        if (staging == nullptr) fail(Fault::broken, "a message for a device heap that is not open");
        staging->deliver(sender, message);
    });
    try {
        // Only now, since messages may come at once, and their handlers belong to the members.
        routes.connect(nodes.local_pes(), std::move(parts.exposure));
        if (is_watched()) routes.close_direct_path(audit.get());
        sentinel.start();
        inquiry.start();
    } catch (...) {
        stop_threads();
        throw;
    }
}

Runtime::~Runtime() { stop_threads(); }

void Runtime::attach(std::unique_ptr<Device> device) {
    devices_ = std::make_unique<DeviceRoutes>(std::move(device));
    open_devices_ = devices_.get();
}

void Runtime::await_streams(const std::function<bool()>& is_done) {
    using namespace std::chrono_literals;
    if (Worker::is_running_a_task()) {
        fail(Fault::misuse, "a function on a stream must not wait for work on streams");
    }
    try {
        const auto subject = [] { return "work on this PE's streams"; };
        waiter.until(std::cref(is_done), {.bell = &health.bell(), .subject = Subject(subject)});
        health.check();
    } catch (const Error&) {
        while (health.is_broken() && !is_done()) std::this_thread::sleep_for(100us);
        throw;
    }
}

void Runtime::stop_staging() const noexcept {
    if (devices_ && devices_->staging() != nullptr) devices_->staging()->stop();
}

void Runtime::stop_threads() noexcept {
    stop_staging();
    inquiry.stop();
    sentinel.stop();
    routes.drop_network();
}

Locality Runtime::locality_of(int local_pe) const {
    const std::vector<int>& pes = nodes.local_pes();
    return localities_[static_cast<std::size_t>(std::ranges::lower_bound(pes, local_pe) -
                                                pes.begin())];
}

}  // namespace isomem

#include "channel/proxy_service.hpp"

#include <algorithm>

#include "base/counted.hpp"
#include "base/helper_thread.hpp"
#include "channel/hub.hpp"

namespace isomem::channel {

ProxyService::~ProxyService() {
    phase_ = Phase::abandoning;
    if (thread_.joinable()) thread_.join();
}

void ProxyService::require_open() const {
    if (phase_ == Phase::closed) fail(Fault::misuse, "the proxy service has been destroyed");
}

void ProxyService::require_running() const {
    if (phase_ == Phase::running) return;
    require_open();
    fail(Fault::misuse, "the proxy service is not running; start it first");
}

void ProxyService::start() {
    const std::lock_guard lock(controlling_);
    require_open();
    hub_.runtime.health.check();
    if (thread_.joinable()) return;
    has_ended_ = false;
    thread_ = start_deputy("service", [this] { run(); });
    phase_ = Phase::running;
}

void ProxyService::stop() {
    const std::lock_guard lock(controlling_);
    if (!thread_.joinable()) return;
    phase_ = Phase::stopping;
    // However the wait ends, the program's buffers are free after it.
    const std::shared_ptr<void> at_the_end(nullptr, [&](void* /*none*/) {
        if (!has_ended_) phase_ = Phase::abandoning;
        thread_.join();
        phase_ = Phase::stopped;
    });
    Health& health = hub_.runtime.health;
    hub_.runtime.waiter.until([&] { return has_ended_.load(); }, {&health.bell()});
    health.check();
}

void ProxyService::close() {
    stop();
    const std::scoped_lock locks(controlling_, mutex_);
    if (phase_ == Phase::closed) return;
    for (const auto& [key, lane] : lanes_) {
        if (!lane->has_requests()) continue;
        fail(Fault::misuse, "a kernel's requests for PE ", key.second,
             " lie in a proxy service that is not running; start it, and then stop it");
    }
    phase_ = Phase::closed;
    guards_.clear();
}

Lane& ProxyService::lane_for(Device& side, int pe) {
    const std::pair key(side.is_gpu(), pe);
    std::unique_lock lock(mutex_);
    if (const auto found = lanes_.find(key); found != lanes_.end()) return *found->second;
    // Pinning may wait for a kernel, which may be waiting for the thread.
    lock.unlock();
    auto fresh = std::make_unique<Lane>(hub_, side, pe);
    lock.lock();
    Lane& lane = *lanes_.try_emplace(key, std::move(fresh)).first->second;
    if (const auto other = lanes_.find({!key.first, pe}); other != lanes_.end())
        lane.pair_with(*other->second);
    lane_count_ = lanes_.size();
    return lane;
}

Trigger ProxyService::check(int semaphore, unsigned steps, device::Spot dest, device::Spot source,
                            const device::Rectangle& rows) {
    tables_.semaphore(semaphore);  // before the trigger cuts the number short
    device::detail::check_height(InLibrary(hub_.runtime, *hub_.cpu), rows.height);
    const Trigger trigger =
        device::detail::trigger_for(static_cast<device::U32>(semaphore), steps, dest, source, rows);
    tables_.resolve(trigger);
    return trigger;
}

void ProxyService::ask(int semaphore, unsigned steps, device::Spot dest, device::Spot source,
                       const device::Rectangle& rows) {
    hub_.runtime.health.check();
    require_running();
    const Trigger trigger = check(semaphore, steps, dest, source, rows);
    Semaphore& way = *tables_.semaphore(semaphore);
    way.connect();
    const Lane& lane = lane_for(*hub_.cpu, way.pe());
    // Either this sees a stop, or the thread sees this and goes on.
    const Counted asking(askers_);
    require_running();
    device::detail::pull(lane.triggers(), lane.counts(), InLibrary(hub_.runtime, *hub_.cpu),
                         trigger);
}

device::ProxyChannel ProxyService::handle(int semaphore) {
    Semaphore& way = *tables_.semaphore(semaphore);
    Device& side = way.side();
    const Lane& lane = lane_for(side, way.pe());
    way.connect();
    const std::lock_guard lock(controlling_);
    require_open();
    const Guard& guard = guards_.try_emplace(side.is_gpu(), hub_, side).first->second;
    return {way.handle(guard.for_kernels()), lane.triggers(), lane.counts(),
            static_cast<device::U32>(semaphore), 0};
}

// A GPU can wake no thread, so this waits as for a plain store.
void ProxyService::run() noexcept {
    std::vector<Lane*> lanes;
    bool has_settled = false;
    try {
        while (!has_settled && phase_ != Phase::abandoning) {
            hub_.runtime.health.check();
            hub_.runtime.waiter.until([&] {
                // Read first, so that the turn sees every request from before the stop.
                const Phase phase = phase_;
                if (phase == Phase::abandoning || take_turn(lanes)) return true;
                has_settled = phase == Phase::stopping && askers_ == 0 &&
                              lanes.size() == lane_count_ && may_end(lanes);
                return has_settled;
            });
        }
    } catch (const Error& error) {
        hub_.report(error.fault(), "a proxy service", error.what());
    } catch (const std::exception& error) {
        hub_.report(Fault::system, "a proxy service", error.what());
    }
    if (!has_settled) std::ranges::for_each(lanes, &Lane::abandon);
    has_ended_ = true;
    hub_.runtime.health.bell().ring_surely();
}

bool ProxyService::take_turn(std::vector<Lane*>& lanes) {
    if (lanes.size() != lane_count_) {
        const std::lock_guard lock(mutex_);
        lanes.clear();
        for (const auto& entry : lanes_) lanes.push_back(entry.second.get());
    }
    bool has_worked = false;
    for (Lane* const lane : lanes) has_worked |= lane->advance(tables_);
    if (has_worked) hub_.runtime.routes.flush();
    return has_worked;
}

bool ProxyService::may_end(const std::vector<Lane*>& lanes) {
    // Every lane asks its peer, and not only the first that has to wait.
    return std::ranges::count_if(lanes, &Lane::settle) == std::ssize(lanes);
}

}  // namespace isomem::channel

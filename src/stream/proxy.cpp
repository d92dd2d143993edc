#include "stream/proxy.hpp"

#include <algorithm>
#include <cstring>

#include "base/helper_thread.hpp"
#include "core/device/host_copy.hpp"

namespace isomem::stream {
namespace {

using device::detail::Action;
using device::detail::Request;
using device::detail::StoreHead;

/// No request waits longer than this many others for its message to be sent.
constexpr unsigned longest_batch = 4096;

/// Telling of each free slot would pass a cache line to and fro while the queue is full.
constexpr unsigned slots_freed_together = 64;

/// A run within one tile is a whole tensor of one tile, as far as its target can tell.
Patch patch_of(const Request& request, const device::U64* payload) {
    StoreHead head{};
    std::memcpy(&head, payload, sizeof head);
    const auto source = static_cast<Element>(head.source_type);
    Extents run = all_ones;
    run[last_axis] =
        (std::min(request.size, device::U64{device::detail::parcel_size}) - sizeof head) /
        size_of(source);
    return {run, run, {{}, run}, head.lock, static_cast<Element>(head.type), source, head.adds};
}

}  // namespace

Proxy::Proxy(Context& default_context, device::detail::QueueOnHost& on_host,
             device::detail::QueueOnDevice* on_device)
    : context_(default_context),
      runtime_(context_.runtime()),
      staging_(*runtime_.devices()->staging()),
      on_host_(on_host),
      on_device_(on_device),
      queue_(&on_host, nullptr, nullptr),
      peers_(static_cast<std::size_t>(runtime_.size)),
      thread_(start_deputy("proxy", [this] { run(); })) {}

Proxy::~Proxy() {
    closing_ = true;
    bell_.ring_surely();
    thread_.join();
}

void Proxy::complete() {
    const Position last = last_claimed();
    const auto is_done = [&] { return completed_.load(std::memory_order_acquire) >= last; };
    if (is_done()) return;
    bell_.ring_surely();
    runtime_.waiter.until(is_done, {&runtime_.health.bell()});
}

// The first empty slot is no sign of the end, since a kernel that still runs may have left a gap
// before the requests of one that has ended. So the device is asked, unless nothing has happened.
Proxy::Position Proxy::last_claimed() {
    const std::lock_guard lock(asking_);
    if (const std::atomic_ref was_used(on_host_.was_used); was_used != 0) {
        was_used = 0;
        // A copy, since an atomic would need room on the GPU.
        const HostCopy claimed(runtime_, &on_device_->claimed, sizeof(Position));
        wanted_ = device::detail::load_acquire(reinterpret_cast<const Position*>(claimed.read()));
    }
    return wanted_;
}

void Proxy::run() noexcept {
    try {
        while (!closing_ && !runtime_.health.is_broken()) {
            const bool has_worked = execute_batch();
            send_all();
            if (completed_ < std::min(wanted_.load(), executed_)) complete_all();
            if (!has_worked) await_work();
        }
    } catch (const std::exception&) {
        const Error error = exception_being_handled();
        runtime_.sentinel.note_failure(
            {error.fault(), text("the proxy of kernels: ", error.what())});
    }
}

bool Proxy::execute_batch() {
    unsigned count = 0;
    for (; count < longest_batch && !runtime_.health.is_broken(); ++count) {
        const Request* const found = queue_.find(executed_ + 1);
        if (found == nullptr) break;
        const Request request = *found;
        execute(request, queue_.payload(++executed_, request));
        if (request.action >= Action::put || executed_ % slots_freed_together == 0)
            queue_.consume_to(executed_);
    }
    if (count != 0) queue_.consume_to(executed_);
    return count != 0;
}

// The kernel has checked the request, and the target will again.
void Proxy::execute(const Request& request, device::U64* payload) {
    const int pe = request.pe;
    if (pe < 0 || pe >= runtime_.size || request.action > Action::quiet)
        fail(Fault::broken, "a kernel has overwritten its queue; look for a stray store");
    const Remote remote{pe, {device_region, request.offset}};
    const auto local = [&] { return reinterpret_cast<void*>(payload[0]); };
    const auto atomic = [&] {
        return AtomicRequest{static_cast<AtomicOp>(request.op),
                             static_cast<std::uint8_t>(request.size), payload[0], payload[1]};
    };
    // What has gathered for other peers must not lie here during a round trip.
    if (request.action > Action::put) send_all();
    switch (request.action) {
        case Action::put_parcel: return track(pe, staging_.put(remote, payload, {request.size}));
        case Action::store_parcel:
            return track(pe, staging_.put_patch(remote, patch_of(request, payload),
                                                payload + sizeof(StoreHead) / sizeof *payload));
        case Action::update: return track(pe, staging_.update(remote, atomic()));
        case Action::put: return track(pe, staging_.put(remote, local(), {request.size}));
        case Action::get: return staging_.get(local(), remote, {request.size});
        case Action::get_parcel: return staging_.get(payload, remote, {request.size});
        case Action::fetch: payload[0] = staging_.fetch(remote, atomic()); return;
        case Action::quiet:
            context_.complete_own();  // for the puts that came before the kernel on its stream
            return complete_all();
    }
}

void Proxy::track(int pe, Ticket ticket) {
    Peer& peer = peers_[static_cast<std::size_t>(pe)];
    if (std::exchange(peer.latest, ticket) == 0) incomplete_.push_back(pe);
    if (!std::exchange(peer.is_unsent, true)) unsent_.push_back(pe);
}

void Proxy::send_all() {
    if (unsent_.empty()) return;
    for (const int pe : unsent_) {
        staging_.send(pe);
        peers_[static_cast<std::size_t>(pe)].is_unsent = false;
    }
    unsent_.clear();
    runtime_.routes.flush();
}

void Proxy::complete_all() {
    for (const int pe : incomplete_)
        staging_.await(pe, std::exchange(peers_[static_cast<std::size_t>(pe)].latest, 0));
    incomplete_.clear();
    completed_.store(executed_, std::memory_order_release);
    runtime_.health.bell().ring_surely();
}

// A GPU can wake no thread, so the naps grow with the time for which nothing has come.
void Proxy::await_work() {
    using namespace std::chrono_literals;
    const auto has_work = [&] {
        return queue_.find(executed_ + 1) != nullptr || closing_ ||
               completed_ < std::min(wanted_.load(), executed_);
    };
    for (const Clock::time_point start = Clock::now(); !has_work();) {
        const Clock::duration idle = Clock::now() - start;
        if (idle < 200us) {
            std::this_thread::yield();
        } else if (const std::uint32_t armed = bell_.arm(); !has_work()) {
            bell_.sleep(armed, std::clamp<Clock::duration>(idle / 32, 10us, 16ms));
        }
    }
}

}  // namespace isomem::stream

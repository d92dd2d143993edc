#include "core/context.hpp"

#include <algorithm>

#include "base/arguments.hpp"
#include "base/error.hpp"
#include "core/await.hpp"
#include "core/device/host_copy.hpp"
#include "core/resolve.hpp"

namespace isomem {

void Context::put(void* dest, const void* source, const Blocks& blocks, int pe, Returns returns,
                  const std::optional<PutSignal>& signal) {
    const int target = pes_.checked_pe_of(pe);
    if (blocks.is_empty()) {
        if (signal) atomic(signal->word, signal->update, nullptr, pe, returns);
        return;
    }
    const Remote remote = resolve_dest(runtime_, dest, source, blocks, target);
    std::optional<Signal> trailer;
    if (signal)
        trailer = {resolve_word(runtime_, signal->word, signal->update, target).place,
                   signal->update};
    runtime_.note_traffic(target, Recorder::Way::written, blocks.size * blocks.count);

    DeviceRoutes* const devices = runtime_.devices();
    if (devices == nullptr ||
        (remote.place.region != device_region && !devices->is_opaque(source) &&
         (!trailer || trailer->place.region != device_region))) [[likely]] {
        return put_on_host(remote, source, blocks, returns, trailer);
    }
    put_on_device(*devices, remote, source, blocks, returns);
    if (!signal) return;
    fence(pe, signal->word);
    atomic(signal->word, signal->update, nullptr, pe, returns);
}

void Context::put_on_host(Remote dest, const void* source, const Blocks& blocks, Returns returns,
                          const std::optional<Signal>& signal) {
    if (std::byte* const address = runtime_.routes.mapped(dest)) {
        copy_blocks(address, source, blocks);
        if (signal) atomic_on_host({dest.pe, signal->place}, signal->update, nullptr, returns);
    } else {
        track(dest.pe, queues_to(dest.pe).put(dest, source, blocks, signal), returns);
    }
}

void Context::get(void* dest, const void* source, const Blocks& blocks, int pe, Returns returns) {
    const int target = pes_.checked_pe_of(pe);
    if (blocks.is_empty()) return;
    const Remote remote = resolve_source(runtime_, dest, source, blocks, target);
    runtime_.note_traffic(target, Recorder::Way::read, blocks.size * blocks.count);
    if (DeviceRoutes* const devices = runtime_.devices();
        devices != nullptr && (remote.place.region == device_region || devices->is_opaque(dest)))
        [[unlikely]] {
        return get_on_device(*devices, dest, remote, blocks);
    }
    if (const std::byte* const address = runtime_.routes.mapped(remote)) {
        copy_blocks(dest, address, blocks);
        complete_loads();
    } else {
        track(target, queues_to(target).get(dest, remote, blocks), returns);
    }
}

void Context::put_patch(Remote tensor, const Patch& patch, const void* packed) {
    const int pe = tensor.pe;
    runtime_.note_traffic(pe, Recorder::Way::written, patch.packed_size());
    if (tensor.place.region == device_region)
        return track_staged(pe, staging_for(pe).put_patch(tensor, patch, packed));
    track(pe, queues_to(pe).put_patch(tensor, patch, packed), Returns::blocking);
}

void Context::get_patch(void* packed, Remote tensor, const Patch& patch) {
    const int pe = tensor.pe;
    runtime_.note_traffic(pe, Recorder::Way::read, patch.packed_size());
    if (tensor.place.region == device_region)
        return staging_for(pe).get_patch(packed, tensor, patch);
    if (const auto receipt = queues_to(pe).try_get_patch(packed, tensor, patch))
        return track(pe, *receipt, Returns::blocking);
    std::byte* const own = runtime_.routes.mapped({runtime_.rank, tensor.place});
    patch.out_of(own, patch.packed_at(packed))
        .copy_by([&](std::byte* dest, const std::byte* source, const Blocks& blocks) {
            const Place plane = tensor.place + static_cast<std::size_t>(source - own);
            track(pe, queues_to(pe).get(dest, {pe, plane}, blocks), Returns::deferred);
        });
    complete_to(pe);
}

void Context::atomic(const void* word, const AtomicRequest& request, void* fetched, int pe,
                     Returns returns) {
    const Remote remote = resolve_word(runtime_, word, request, pes_.checked_pe_of(pe));
    if (runtime_.audit)
        runtime_.audit->check(fetched, fetched != nullptr ? request.width : 0, "fetch");
    runtime_.note_traffic(remote.pe, Recorder::Way::atomic, request.width);
    if (DeviceRoutes* const devices = runtime_.devices();
        devices != nullptr && (remote.place.region == device_region || devices->is_opaque(fetched)))
        [[unlikely]] {
        return atomic_on_device(*devices, remote, request, fetched);
    }
    atomic_on_host(remote, request, fetched, returns);
}

void Context::atomic_on_host(Remote word, const AtomicRequest& request, void* fetched,
                             Returns returns) {
    const Routes& routes = runtime_.routes;
    std::byte* const address = routes.mapped(word);
    if (address != nullptr && !routes.takes_all_atomics())
        return apply_atomic(request, address, fetched);
    if (address != nullptr) complete_stores();  // the device must not overtake this PE's own
    Receipt receipt = queues_to(word.pe).atomic(word, request, fetched);
    // No fence could keep a later store behind it.
    receipt.is_congested |= address != nullptr;
    track(word.pe, receipt, fetched != nullptr ? returns : Returns::deferred);
}

/// What goes to a PE of this node is mapped, unless it is an atomic that the network takes.
Queues& Context::queues_to(int pe) const {
    const Routes& routes = runtime_.routes;
    return routes.is_local(pe) && !routes.takes_all_atomics() ? routes.transport_to(pe) : *network_;
}

void Context::track(int route, Receipt receipt, Returns returns) {
    if (receipt.ticket == 0) return;
    {
        const std::lock_guard lock(mutex_);
        if (recent_ == nullptr || recent_->first != route)
            recent_ = &*latest_.try_emplace(route).first;
        if (recent_->second == 0) open_.push_back(recent_);
        recent_->second = std::max(recent_->second, receipt.ticket);
        busy_.store(true, std::memory_order_release);
    }
    if (receipt.is_congested) return await({route, receipt.ticket}, Completion::remote);
    if (returns == Returns::blocking && !receipt.is_locally_complete) {
        await({route, receipt.ticket}, Completion::local);
    }
}

void Context::await(Pending pending, Completion completion) {
    const int route = pending.route;
    try {
        if (route < 0) return runtime_.devices()->staging()->await(staged(route), pending.ticket);
        await_ticket(runtime_.waiter, queues_to(route), route, pending.ticket, completion);
    } catch (...) {
        // The call is about to return, and the program may then free its buffers.
        for (const Pending& each : pending_now()) {
            if (each.route >= 0) queues_to(each.route).cancel(each.route);
        }
        throw;
    }
}

void Context::complete(std::span<const Pending> operations) {
    // The other peers are asked before the first is awaited, so that the round trips overlap.
    for (const auto [route, ticket] : operations.subspan(operations.empty() ? 0 : 1)) {
        if (route >= 0) queues_to(route).hurry(route, ticket, Completion::remote);
    }
    for (const Pending& each : operations) await(each, Completion::remote);
    complete_stores();

    const std::lock_guard lock(mutex_);
    for (const auto [route, ticket] : operations) {
        const auto entry = latest_.find(route);
        if (entry->second == ticket) entry->second = 0;
    }
    std::erase_if(open_, [](const auto* entry) { return entry->second == 0; });
    busy_.store(!open_.empty() || must_stay_busy(), std::memory_order_release);
}

void Context::include(Courier* courier) {
    const std::lock_guard lock(mutex_);
    courier_ = courier;
    busy_.store(!open_.empty() || must_stay_busy(), std::memory_order_release);
}

void Context::complete_couriers_work() {
    if (Courier* const courier = courier_.load(std::memory_order_acquire)) courier->complete();
}

void Context::complete_to(int route) {
    if (const auto pending = pending_on(route)) complete({&*pending, 1});
}

std::optional<Context::Pending> Context::pending_on(int route) {
    if (!is_busy()) return std::nullopt;
    const std::lock_guard lock(mutex_);
    const auto entry = latest_.find(route);
    if (entry == latest_.end() || entry->second == 0) return std::nullopt;
    return Pending{route, entry->second};
}

std::vector<Context::Pending> Context::pending_now() {
    std::vector<Pending> pending;
    const std::lock_guard lock(mutex_);
    for (const auto* const entry : open_) pending.push_back({entry->first, entry->second});
    return pending;
}

// Only completion orders a staged operation before one that goes another way.
void Context::fence() {
    if (sources_) sources_->note_fence();
    complete_couriers_work();
    for (const Pending& each : pending_now()) {
        if (each.route < 0) {
            complete({&each, 1});
        } else {
            queues_to(each.route).fence(each.route);
        }
    }
    order_stores();
}

void Context::fence(int pe, const void* word) {
    const int target = pes_.checked_pe_of(pe);
    complete_couriers_work();
    const DeviceRoutes* const devices = runtime_.devices();
    if (devices == nullptr || devices->window_with(word) == nullptr) {
        complete_to(staged(target));
        if (pending_on(target)) queues_to(target).fence(target);
    }
    order_stores();
}

void Context::fence_all(int pe, const void* word) {
    fence(pe, word);
    if (!is_busy()) return;
    std::vector<Pending> others = pending_now();
    std::erase_if(others, [target = pes_.pe_of(pe)](const Pending& each) {
        return each.route == target || each.route == staged(target);
    });
    complete(others);
}

void Context::remember_source(std::span<const std::byte> source, int pe, bool has_signal) {
    if (!source.empty() && !is_opaque(runtime_, source.data()))
        sources_->add(this_call.routine, source, pes_.pe_of(pe), has_signal);
}

void Context::settle_announced_sources() {
    if (const auto mistake =
            sources_->settle([](int /*pe*/, bool is_announced) { return is_announced; }))
        fail(Fault::misuse, *mistake);
}

void Context::quiet() {
    const auto mistake =
        sources_ ? sources_->settle([](int /*pe*/, bool /*is_announced*/) { return true; })
                 : std::nullopt;
    complete_couriers_work();
    complete_own();
    if (mistake) fail(Fault::misuse, *mistake);
}

void Context::quiet(std::span<const int> pes) {
    for (const int pe : pes) pes_.require_member(pe, "PE");
    if (!is_busy()) return complete_stores();
    const auto is_chosen = [&](int pe, bool /*is_announced*/) {
        return std::ranges::count(pes, pes_.member_of(pe)) != 0;
    };
    const auto mistake = sources_ ? sources_->settle(is_chosen) : std::nullopt;
    complete_couriers_work();
    std::vector<Pending> pending;
    for (const int member : pes) {
        for (const int route : {pes_.pe_of(member), staged(pes_.pe_of(member))}) {
            if (const auto found = pending_on(route)) pending.push_back(*found);
        }
    }
    complete(pending);
    if (mistake) fail(Fault::misuse, *mistake);
}

}  // namespace isomem

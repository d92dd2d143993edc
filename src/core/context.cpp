#include "core/context.hpp"

#include <algorithm>

#include "base/arguments.hpp"
#include "base/error.hpp"

namespace isomem {
namespace {

/// Checks the whole range that the blocks span, and gives the place of the first.
[[gnu::always_inline]] inline Remote resolve_blocks(const Routes& routes, const void* first,
                                                    const Blocks& blocks, std::ptrdiff_t stride,
                                                    int pe, Access access) {
    if (blocks.count == 1) return routes.resolve(first, blocks.size, pe, access);
    const std::size_t distance = stride < 0 ? -static_cast<std::size_t>(stride) : stride;
    const std::size_t to_last = bytes_in(blocks.count - 1, distance);
    const std::size_t below = stride < 0 ? to_last : 0;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a wrong stride may wrap around
    const auto* const lowest =
        reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(first) - below);
    const Remote range = routes.resolve(lowest, to_last + blocks.size, pe, access);
    return {pe, range.place + below};
}

bool is_empty(const Blocks& blocks) { return blocks.size == 0 || blocks.count == 0; }

}  // namespace

void Context::put(void* dest, const void* source, const Blocks& blocks, int pe, Returns returns,
                  const std::optional<PutSignal>& signal) {
    const Routes& routes = runtime_.routes;
    const int target = pes_.checked_pe_of(pe);
    if (is_empty(blocks)) {
        if (signal) atomic(signal->word, signal->update, nullptr, pe, returns);
        return;
    }
    const Remote remote =
        resolve_blocks(routes, dest, blocks, blocks.dest_stride, target, Access::write);
    require_pointer(source, "source");
    std::optional<Signal> trailer;
    if (signal)
        trailer = {resolve_word(signal->word, signal->update, target).place, signal->update};

    if (std::byte* const mapped = routes.mapped(remote)) {
        copy_blocks(mapped, source, blocks);
        if (signal) atomic(signal->word, signal->update, nullptr, pe, returns);
    } else {
        track(target, queues_to(target).put(remote, source, blocks, trailer), returns);
    }
}

void Context::get(void* dest, const void* source, const Blocks& blocks, int pe, Returns returns) {
    const Routes& routes = runtime_.routes;
    const int target = pes_.checked_pe_of(pe);
    if (is_empty(blocks)) return;
    const Remote remote =
        resolve_blocks(routes, source, blocks, blocks.source_stride, target, Access::read);
    require_pointer(dest, "dest");
    if (const std::byte* const mapped = routes.mapped(remote)) {
        copy_blocks(dest, mapped, blocks);
        complete_loads();
    } else {
        track(target, queues_to(target).get(dest, remote, blocks), returns);
    }
}

void Context::atomic(const void* word, const AtomicRequest& request, void* fetched, int pe,
                     Returns returns) {
    const Routes& routes = runtime_.routes;
    const Remote remote = resolve_word(word, request, pes_.checked_pe_of(pe));
    std::byte* const mapped = routes.mapped(remote);
    if (mapped != nullptr && !routes.takes_all_atomics())
        return apply_atomic(request, mapped, fetched);
    if (mapped != nullptr) complete_stores();  // the device must not overtake this PE's own
    Receipt receipt = queues_to(remote.pe).atomic(remote, request, fetched);
    // No fence could keep a later store behind it.
    receipt.is_congested |= mapped != nullptr;
    track(remote.pe, receipt, fetched != nullptr ? returns : Returns::deferred);
}

/// What goes to a PE of this node is mapped, unless it is an atomic that the network takes.
Queues& Context::queues_to(int pe) const {
    const Routes& routes = runtime_.routes;
    return routes.is_local(pe) && !routes.takes_all_atomics() ? routes.transport_to(pe) : *network_;
}

Remote Context::resolve_word(const void* word, const AtomicRequest& request, int pe) const {
    const Access access = request.op == AtomicOp::load ? Access::read : Access::write;
    const Remote remote = runtime_.routes.resolve(word, request.width, pe, access);
    require_aligned(word, request.width);
    return remote;
}

void Context::track(int pe, Receipt receipt, Returns returns) {
    if (receipt.ticket == 0) return;
    {
        const std::lock_guard lock(mutex_);
        if (recent_ == nullptr || recent_->first != pe) recent_ = &*latest_.try_emplace(pe).first;
        if (recent_->second == 0) open_.push_back(recent_);
        recent_->second = std::max(recent_->second, receipt.ticket);
        busy_.store(true, std::memory_order_release);
    }
    if (receipt.is_congested) return await({pe, receipt.ticket}, Completion::remote);
    if (returns == Returns::blocking && !receipt.is_locally_complete) {
        await({pe, receipt.ticket}, Completion::local);
    }
}

void Context::await(Pending pending, Completion completion) {
    Queues& queues = queues_to(pending.pe);
    try {
        queues.hurry(pending.pe, pending.ticket, completion);
        runtime_.waiter.until(
            [&] { return queues.is_done(pending.pe, pending.ticket, completion); });
    } catch (...) {
        // The call is about to return, and the program may then free its buffers.
        for (const Pending& each : pending_now()) queues_to(each.pe).cancel(each.pe);
        throw;
    }
}

/// Asks every peer before it waits for any, so that the round trips overlap.
void Context::complete(std::span<const Pending> operations) {
    for (const auto [pe, ticket] : operations) {
        queues_to(pe).hurry(pe, ticket, Completion::remote);
    }
    for (const Pending& each : operations) await(each, Completion::remote);
    complete_stores();

    const std::lock_guard lock(mutex_);
    for (const auto [pe, ticket] : operations) {
        const auto entry = latest_.find(pe);
        if (entry->second == ticket) entry->second = 0;
    }
    std::erase_if(open_, [](const auto* entry) { return entry->second == 0; });
    busy_.store(!open_.empty(), std::memory_order_release);
}

std::vector<Context::Pending> Context::pending_now() {
    std::vector<Pending> pending;
    const std::lock_guard lock(mutex_);
    for (const auto* const entry : open_) pending.push_back({entry->first, entry->second});
    return pending;
}

void Context::fence() {
    for (const Pending& each : pending_now()) queues_to(each.pe).fence(each.pe);
    order_stores();
}

void Context::quiet() { complete(pending_now()); }

void Context::quiet(std::span<const int> pes) {
    for (const int pe : pes) pes_.require_member(pe, "PE");
    if (!is_busy()) return complete_stores();
    std::vector<Pending> pending;
    {
        const std::lock_guard lock(mutex_);
        for (const int member : pes) {
            const auto entry = latest_.find(pes_.pe_of(member));
            if (entry == latest_.end() || entry->second == 0) continue;
            pending.push_back({entry->first, entry->second});
        }
    }
    complete(pending);
}

}  // namespace isomem

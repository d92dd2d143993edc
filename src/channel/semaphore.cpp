#include "channel/semaphore.hpp"

#include <cstring>

#include "base/bytes.hpp"
#include "base/log.hpp"
#include "channel/hub.hpp"

namespace isomem::channel {
namespace {

/// The peer writes the first, and this PE the second.
struct Counts {
    alignas(no_false_sharing) device::U64 inbound;
    alignas(no_false_sharing) device::U64 consumed;
};

Counts* counts_in(const MappableMemory::Lease& block) {
    return reinterpret_cast<Counts*>(block->data());
}

}  // namespace

Semaphore::Semaphore(Hub& hub, Device& side, int pe, int tag)
    : hub_(hub),
      side_(side),
      pe_(pe),
      tag_(tag),
      counts_(hub.mappable.lease(side, sizeof(Counts))),
      guard_(hub, side) {
    greeting_channel_ = hub.next_greeting_channel(pe, tag);
    const MemoryId own = hub.id_of(hub.runtime.rank, hub.exports.entrust(counts_));
    hub.post.wake_agent(pe);  // or many greetings would wait for room until its program reads them
    hub.runtime.mailbox.tell(greeting_channel_, {pe, raw_bytes(own)});
}

// An end that the peer creates only after this keeps its counts until the world ends.
Semaphore::~Semaphore() {
    remote_.reset();
    if (hub_.post.is_closed()) return;
    try {
        if (!greeting_ && !hub_.runtime.mailbox.has_news(greeting_channel_, pe_)) return;
        hub_.post.send(pe_, {.kind = Kind::forgo, .memory = greeting().memory});
    } catch (const Error& error) {
        log(LogLevel::debug, error.what());
    }
}

MemoryId Semaphore::greeting() {
    if (!greeting_) {
        Mailbox& mailbox = hub_.runtime.mailbox;
        const std::string activity =
            text("the first use of a semaphore with tag ", tag_, ", which it has not created");
        const std::vector<std::byte> bytes =
            mailbox.listen(greeting_channel_, pe_, activity.c_str());
        mailbox.discard(greeting_channel_);
        std::memcpy(&greeting_.emplace(), bytes.data(), std::min(bytes.size(), sizeof(MemoryId)));
    }
    return greeting_.value_or(MemoryId{});
}

const Memory& Semaphore::connect() {
    if (is_connected_) return *remote_;
    const std::lock_guard lock(connecting_);
    if (!remote_) remote_ = hub_.imports.add(greeting());
    is_connected_ = true;
    return *remote_;
}

bool Semaphore::try_signal(bool follows_messages) {
    if (remote_->holder != nullptr && !follows_messages) {
        remote_->holder->atomic(remote_->address, one_more);
        return true;
    }
    hub_.runtime.routes.transport_to(pe_).fence(pe_);
    return hub_.post.try_carry(pe_, {.kind = Kind::signal, .memory = remote_->id}) != 0;
}

void Semaphore::signal() {
    const bool is_mapped = connect().holder != nullptr;
    hub_.runtime.waiter.until([&] { return try_signal(false); });
    if (!is_mapped) hub_.runtime.routes.flush();
}

bool Semaphore::try_take() {
    Counts* const counts = counts_in(counts_);
    constexpr AtomicRequest load{AtomicOp::load, sizeof(device::U64)};
    for (std::uint64_t taken = side_.atomic(&counts->consumed, load);
         side_.atomic(&counts->inbound, load) > taken;) {
        const std::uint64_t found =
            side_.atomic(&counts->consumed, {AtomicOp::compare_swap, load.width, taken + 1, taken});
        if (found == taken) return true;
        taken = found;
    }
    return false;
}

bool Semaphore::wait(Timeout timeout) {
    hub_.runtime.health.check();
    // A GPU's kernel may signal while every thread waits, and a timeout ends any deadlock.
    const Awaited awaited =
        timeout || side_.is_gpu() ? Awaited{} : Awaited{nullptr, pe_, "a semaphore"};
    return InLibrary(hub_.runtime, side_, timeout, awaited).until([&] { return try_take(); });
}

bool Semaphore::poll() {
    hub_.runtime.health.check();
    if (try_take()) return true;
    hub_.runtime.waiter.missed();
    return false;
}

device::Semaphore Semaphore::handle(const device::detail::Guard& guard) {
    const Memory& remote = connect();
    const bool is_in_reach = remote.holder != nullptr && remote.holder->is_gpu() == side_.is_gpu();
    Counts* const counts = counts_in(counts_);
    return {guard, &counts->inbound, &counts->consumed,
            is_in_reach ? reinterpret_cast<device::U64*>(remote.address) : nullptr};
}

}  // namespace isomem::channel

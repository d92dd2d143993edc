#include "channel/guard.hpp"

#include "base/log.hpp"
#include "channel/hub.hpp"

namespace isomem::channel {
namespace {

/// No count of signals, which may come to lie in a freed word, can be taken for one.
std::uint64_t fresh_serial() {
    static constinit std::atomic<std::uint64_t> last{std::uint64_t{1} << 63};
    return last += device::detail::all_parts + 1;
}

device::U64* word_of(const MappableMemory::Lease& block) {
    return reinterpret_cast<device::U64*>(block->data());
}

}  // namespace

Guard::Guard(Hub& hub, Device& side)
    : hub_(hub),
      side_(side),
      serial_(fresh_serial()),
      on_host_(hub.mappable.lease(*hub.cpu, sizeof serial_)),
      on_side_(side.is_gpu() ? hub.mappable.lease(side, sizeof serial_) : on_host_) {
    store(serial_);
}

Guard::~Guard() {
    try {
        store(0);
    } catch (const Error& error) {
        log(LogLevel::debug, error.what());
    }
}

void Guard::store(std::uint64_t value) {
    device::detail::store_release(word_of(on_host_), value);
    if (side_.is_gpu()) side_.copy(word_of(on_side_), &value, {sizeof value});
}

void Guard::lose(Part part) {
    const std::lock_guard lock(mutex_);
    lost_ |= static_cast<std::uint64_t>(part);
    store(serial_ | lost_);
}

device::detail::Guard Guard::for_kernels() const {
    const device::detail::Guard guard{device::detail::handle_version,
                                      static_cast<device::U32>(side_.traits().kind),
                                      word_of(on_side_),
                                      serial_,
                                      hub_.watch.notices_for(side_),
                                      hub_.mistake_word(side_)};
    hub_.watch.start();
    return guard;
}

device::detail::Guard Guard::for_library() const {
    return {0, 0, word_of(on_host_), serial_, nullptr, nullptr};
}

}  // namespace isomem::channel

#include "stream/kernel_support.hpp"

#include <algorithm>

namespace isomem::stream {
namespace {

using device::detail::Notices;
using device::detail::QueueOnHost;
using device::detail::State;

constexpr std::size_t queue_offset = round_up(sizeof(Notices), alignof(QueueOnHost));

}  // namespace

std::size_t KernelSupport::block_size(int pes) {
    return round_up(sizeof(State) + static_cast<std::size_t>(pes) * sizeof(void*), 4 * kib);
}

KernelSupport::KernelSupport(Context& default_context, std::byte* block, KernelWatch::Report report)
    : context_(default_context), report_(std::move(report)) {
    const Runtime& runtime = context_.runtime();
    Device& device = runtime.devices()->device();
    const DeviceWindow& heap = *runtime.devices()->window();
    const bool needs_proxy = std::ranges::count(heap.peers, nullptr) != 0;

    const std::size_t size =
        round_up(queue_offset + (needs_proxy ? sizeof(QueueOnHost) : 0), page_size());
    pages_ = Mapping::reserve_aligned(size, page_size());
    pages_.open(size);
    pin_ = device.pin({pages_.data(), size});

    handle_ = {device::detail::handle_version,
               static_cast<device::U32>(device.traits().kind),
               runtime.rank,
               runtime.size,
               reinterpret_cast<device::Byte*>(heap.base),
               heap.offset_of(block) + block_size(runtime.size),
               heap.capacity,
               reinterpret_cast<State*>(block),
               reinterpret_cast<Notices*>(pin_.get()),
               needs_proxy ? reinterpret_cast<QueueOnHost*>(pin_.get() + queue_offset) : nullptr};
    device.copy(block + sizeof(State), heap.peers.data(), {heap.peers.size() * sizeof(void*)});
}

KernelSupport::~KernelSupport() { context_.include(nullptr); }

const device::Handle& KernelSupport::handle() {
    const std::lock_guard lock(starting_);
    Runtime& runtime = context_.runtime();
    if (!watch_) watch_.emplace(runtime, *reinterpret_cast<Notices*>(pages_.data()), report_);
    if (!proxy_ && handle_.queue != nullptr) {
        proxy_.emplace(runtime, *reinterpret_cast<QueueOnHost*>(pages_.data() + queue_offset),
                       &handle_.state->queue);
        context_.include(&*proxy_);
    }
    has_started_.store(true, std::memory_order_release);
    return handle_;
}

}  // namespace isomem::stream

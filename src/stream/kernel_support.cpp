#include "stream/kernel_support.hpp"

#include <algorithm>

namespace isomem::stream {
namespace {

using device::detail::QueueOnHost;
using device::detail::State;

}  // namespace

std::size_t KernelSupport::block_size(int pes) {
    return round_up(sizeof(State) + static_cast<std::size_t>(pes) * sizeof(void*), 4 * kib);
}

KernelSupport::KernelSupport(Context& default_context, std::byte* block, KernelWatch& watch)
    : context_(default_context), watch_(watch) {
    const Runtime& runtime = context_.runtime();
    Device& device = runtime.devices()->device();
    const DeviceWindow& heap = *runtime.devices()->window();
    if (std::ranges::count(heap.peers, nullptr) != 0) {
        queue_pages_ = Mapping::zeroed(sizeof(QueueOnHost));
        pin_ = device.pin({queue_pages_.data(), queue_pages_.size()});
    }

    handle_ = {device::detail::handle_version,
               static_cast<device::U32>(device.traits().kind),
               runtime.rank,
               runtime.size,
               reinterpret_cast<device::Byte*>(heap.base),
               heap.offset_of(block) + block_size(runtime.size),
               heap.capacity,
               reinterpret_cast<State*>(block),
               watch.notices_for(device),
               reinterpret_cast<QueueOnHost*>(pin_.get())};
    device.copy(block + sizeof(State), heap.peers.data(), {heap.peers.size() * sizeof(void*)});
}

KernelSupport::~KernelSupport() { context_.include(nullptr); }

const device::Handle& KernelSupport::handle() {
    const std::lock_guard lock(starting_);
    watch_.start();
    if (!proxy_ && handle_.queue != nullptr) {
        proxy_.emplace(context_, *reinterpret_cast<QueueOnHost*>(queue_pages_.data()),
                       &handle_.state->queue);
        context_.include(&*proxy_);
    }
    return handle_;
}

}  // namespace isomem::stream

#include "transport/verbs/buffers.hpp"

#include "base/error.hpp"

namespace isomem::verbs {

PinnedMemory::PinnedMemory(Device& device, std::size_t size, unsigned remote_access)
    : mapping_(Mapping::share({create_memory_file("isomem-verbs", size).get(), 0, size, size})),
      pin_(device.pin({mapping_.data(), size}, IBV_ACCESS_LOCAL_WRITE | remote_access)) {}

BounceBuffers::BounceBuffers(Device& device) : memory_(device, pinned_size) {
    for (std::size_t at = 0; at < large_count; ++at) give_back(memory_.data() + at * send_size);
    for (std::size_t at = 0; at < small_count; ++at) {
        give_back(memory_.data() + large_bytes + at * small_size);
    }
}

std::byte* BounceBuffers::take(std::size_t size) {
    std::vector<std::byte*>& free = size <= small_size ? small_ : large_;
    if (free.empty()) return nullptr;
    std::byte* const buffer = free.back();
    free.pop_back();
    return buffer;
}

void BounceBuffers::give_back(std::byte* buffer) {
    (buffer < memory_.data() + large_bytes ? large_ : small_).push_back(buffer);
}

ReceiveQueue::ReceiveQueue(Device& device)
    : device_(device), memory_(device, pinned_size), queue_(device.make_receive_queue(size)) {
    for (std::uint64_t index = 0; index < size; ++index) post(mark | index);
}

void ReceiveQueue::post(std::uint64_t id) {
    ibv_sge room = memory_.describe(buffer_of(id), send_size);
    ibv_recv_wr request{id, nullptr, &room, 1};
    ibv_recv_wr* refused = nullptr;
    if (const int code = ibv_post_srq_recv(queue_.get(), &request, &refused)) {
        fail(Fault::system, device_.name(),
             " refuses a buffer to receive in: ", std::generic_category().message(code));
    }
}

}  // namespace isomem::verbs

#include "transport/verbs/directory.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace isomem::verbs {

Directory::Directory(Device& device)
    : device_(device),
      memory_(device, sizeof(DirectoryPage), IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC) {
    page().mark = DirectoryPage::known_mark;
}

void Directory::cover(const Region& region) {
    std::size_t& covered = covered_.at(region.id);
    if (region.size <= covered) return;
    const std::size_t index = count_;
    if (index == pins_.size()) fail(Fault::exhausted, "the heap has grown too many times");

    const std::span memory(region.base + covered, region.size - covered);
    constexpr unsigned writing =
        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
    pins_[index] = device_.pin(memory, IBV_ACCESS_REMOTE_READ | (region.writable ? writing : 0));
    // On an old kernel libibverbs hides what it registers from a child, which could not run then.
    // These pages are shared or never written, so a fork cannot move them.
    if (is_static(region.id)) madvise(memory.data(), memory.size(), MADV_DOFORK);

    page().extents[index] = {covered, memory.size(),
                             reinterpret_cast<std::uintptr_t>(memory.data()), region.id,
                             pins_[index]->rkey};
    is_writable_[index] = region.writable;
    covered = region.size;
    count_ = index + 1;
}

// The latest extents are the largest, and so the likeliest.
Directory::Run Directory::find(const void* address) const {
    for (std::size_t index = count_.load(std::memory_order_acquire); index-- != 0;) {
        const Extent& extent = page().extents[index];
        const std::size_t within = reinterpret_cast<std::uintptr_t>(address) - extent.address;
        if (within >= extent.size || !is_writable_[index]) continue;
        return {{extent.region, extent.offset + within}, extent.size - within, pins_[index]->lkey};
    }
    return {};
}

std::optional<Place> Directory::place_of(std::span<const std::byte> buffer) const {
    const Run first = find(buffer.data());
    if (first.size == 0) return std::nullopt;
    if (buffer.size() <= first.size) return first.place;
    const Run last = find(&buffer.back());
    if (last.size == 0 || last.place.region != first.place.region) return std::nullopt;
    return first.place;
}

void Directory::fill_in(Greeting& greeting) const {
    greeting.directory = reinterpret_cast<std::uintptr_t>(memory_.data());
    greeting.directory_key = memory_.remote_key();
}

}  // namespace isomem::verbs

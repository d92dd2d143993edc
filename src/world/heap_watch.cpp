#include "world/heap_watch.hpp"

#include "base/arithmetic.hpp"
#include "memory/allocator.hpp"
#include "memory/poison.hpp"

namespace isomem {

HeapWatch::HeapWatch(const HeapMemory::Shape& shape, Audit* audit, bool has_gaps)
    : base_(shape.base),
      audit_(audit),
      poisons_(has_gaps && !shape.is_on_device && has_address_sanitizer()) {
    if (audit_ != nullptr) audit_->add_heap({base_, shape.capacity});
}

// The sanitizer would hold it against whatever is mapped here next.
HeapWatch::~HeapWatch() {
    for (const auto& [offset, bytes] : poisoned_) unpoison(bytes.data(), bytes.size());
}

void HeapWatch::poison_for(std::size_t offset, std::span<const std::byte> bytes) {
    if (!poisons_) return;
    open_gap(offset);
    poisoned_[offset] = bytes;
    poison(bytes.data(), bytes.size());
}

void HeapWatch::open_gap(std::size_t offset) {
    if (const auto entry = poisoned_.extract(offset))
        unpoison(entry.mapped().data(), entry.mapped().size());
}

void HeapWatch::note_live(std::size_t offset, std::size_t size) {
    if (audit_ != nullptr) audit_->add_block({base_ + offset, size});
    poison_for(offset, {base_ + offset + size, Allocator::with_gap(size) - size});
}

void HeapWatch::note_freed(std::size_t offset, std::size_t size, bool is_held) {
    constexpr std::size_t most_poisoned = 256 * mib;
    if (audit_ != nullptr) audit_->note_freed(base_ + offset);
    if (!is_held)
        poison_for(offset, {base_ + offset, std::min(Allocator::with_gap(size), most_poisoned)});
}

void HeapWatch::forget(std::size_t offset) {
    if (audit_ != nullptr) audit_->forget(base_ + offset);
    open_gap(offset);
}

}  // namespace isomem

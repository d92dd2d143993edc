#include "core/insight/audit.hpp"

#include <algorithm>
#include <mutex>

#include "base/error.hpp"
#include "base/variables.hpp"

namespace isomem {
namespace {

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

std::string so_many_bytes(std::size_t count) {
    return text(count, count == 1 ? " byte" : " bytes");
}

void check_variable(const void* start, std::size_t size, const char* role) {
    const std::optional<Variable> variable = variable_at(start);
    if (!variable) return;
    const std::size_t offset = number_of(start) - variable->start;
    if (size <= variable->size - offset) return;
    fail(Fault::misuse, role, " runs ", so_many_bytes(size - (variable->size - offset)),
         " past the end of the variable ", Quoted{variable->name()}, ": it is ", size,
         " bytes from byte ", offset, " of ", variable->size, "; check the count");
}

}  // namespace

void Audit::add_heap(std::span<const std::byte> addresses) {
    const std::unique_lock lock(mutex_);
    heaps_.push_back(addresses);
}

void Audit::add_block(std::span<const std::byte> block) {
    const std::unique_lock lock(mutex_);
    blocks_[number_of(block.data())] = {block.size(), false};
}

void Audit::note_freed(const void* block) {
    const std::unique_lock lock(mutex_);
    blocks_[number_of(block)].is_freed = true;
}

void Audit::forget(const void* block) {
    const std::unique_lock lock(mutex_);
    blocks_.erase(number_of(block));
}

void Audit::check(const void* start, std::size_t size, const char* role) const {
    if (size == 0) return;
    const std::uintptr_t address = number_of(start);
    const std::shared_lock lock(mutex_);
    const auto heap = std::ranges::find_if(
        heaps_, [&](auto each) { return address - number_of(each.data()) < each.size(); });
    if (heap == heaps_.end()) return check_variable(start, size, role);

    const auto after = blocks_.upper_bound(address);
    const auto found = after != blocks_.begin() ? std::prev(after) : blocks_.end();
    if (found == blocks_.end() || found->first < number_of(heap->data()))
        fail(Fault::misuse, role, ", at ", start, ", is in no block of the heap; was it freed?");
    const auto [length, is_freed] = found->second;
    const std::size_t offset = address - found->first;
    if (offset >= length) {
        fail(Fault::misuse, role, ", at ", start, ", is in no block of the heap, but ",
             offset == length ? "just" : so_many_bytes(offset - length), " after one of ", length,
             " bytes; check the index, or whether it was freed");
    }
    if (is_freed) {
        fail(Fault::misuse, role, ", at ", start, ", is in a block of ", length,
             " bytes that has been freed, or moved by shmem_realloc");
    }
    if (size > length - offset) {
        fail(Fault::misuse, role, " runs ", so_many_bytes(size - (length - offset)),
             " past the end of its block: it is ", size, " bytes from byte ", offset, " of ",
             length, "; check the count");
    }
}

}  // namespace isomem

#include "memory/allocator.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/cpu.hpp"

namespace isomem {

std::size_t Allocator::with_gap(std::size_t size) {
    return round_up(size + cache_line, cache_line);
}

std::size_t Allocator::end_of(std::size_t offset, std::size_t size) const {
    return offset + (has_gaps_ ? with_gap(size) : round_up(size, granule));
}

Allocator::Allocator(std::size_t capacity, bool has_gaps)
    : capacity_(round_down(capacity, granule)), has_gaps_(has_gaps) {
    add_gap(0, capacity_);
}

std::optional<std::size_t> Allocator::allocate(std::size_t size, std::size_t alignment) {
    if (size > capacity_ || alignment > capacity_) return std::nullopt;
    alignment = std::max(alignment, granule);
    const std::size_t rounded = end_of(0, size);

    // If alignment spoils the best fit, take one that is large enough wherever it starts.
    auto gap = gaps_.lower_bound({rounded, 0});
    if (gap != gaps_.end() &&
        round_up(gap->second, alignment) + rounded > gap->second + gap->first) {
        gap = gaps_.lower_bound({rounded + alignment - granule, 0});
    }
    if (gap == gaps_.end()) return std::nullopt;

    const auto [length, from] = *gap;
    const std::size_t offset = round_up(from, alignment);
    gaps_.erase(gap);
    add_gap(from, offset);
    add_gap(offset + rounded, from + length);
    blocks_.emplace(offset, size);
    in_use_ += size;
    return offset;
}

void Allocator::release(std::size_t offset) {
    const auto block = blocks_.find(offset);
    const std::size_t from = end_of_previous(block);
    const std::size_t to = start_of(std::next(block));
    remove_gap(from, offset);
    remove_gap(end_of(offset, block->second), to);
    add_gap(from, to);
    in_use_ -= block->second;
    blocks_.erase(block);
}

bool Allocator::resize(std::size_t offset, std::size_t size) {
    const auto block = blocks_.find(offset);
    const std::size_t limit = start_of(std::next(block));
    if (size > capacity_ || end_of(offset, size) > limit) return false;
    remove_gap(end_of(offset, block->second), limit);
    add_gap(end_of(offset, size), limit);
    in_use_ = in_use_ - block->second + size;
    block->second = size;
    return true;
}

std::optional<std::size_t> Allocator::size_at(std::size_t offset) const {
    const auto block = blocks_.find(offset);
    return block == blocks_.end() ? std::nullopt : std::optional(block->second);
}

bool Allocator::covers(std::size_t offset) const {
    return offset < end_of_previous(blocks_.upper_bound(offset));
}

std::size_t Allocator::end_of_previous(Blocks::const_iterator block) const {
    if (block == blocks_.begin()) return 0;
    --block;
    return end_of(block->first, block->second);
}

std::size_t Allocator::start_of(Blocks::const_iterator block) const {
    return block == blocks_.end() ? capacity_ : block->first;
}

void Allocator::add_gap(std::size_t from, std::size_t to) {
    if (from != to) gaps_.emplace(to - from, from);
}

void Allocator::remove_gap(std::size_t from, std::size_t to) { gaps_.erase({to - from, from}); }

}  // namespace isomem

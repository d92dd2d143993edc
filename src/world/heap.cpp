#include "world/heap.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/held.hpp"
#include "collective/collectives.hpp"

namespace isomem {

Heap::Heap(std::unique_ptr<HeapMemory> memory, Team& world)
    : memory_(std::move(memory)),
      shape_(memory_->shape()),
      world_(world),
      has_gaps_(world.runtime().insight.has_gaps),
      allocator_(shape_.capacity, has_gaps_),
      watch_(shape_, world.runtime().audit.get(), has_gaps_) {}

Heap::Usage Heap::usage() const {
    return {shape_.base,
            std::min({shape_.capacity, shape_.memory.bytes, shape_.cap.value_or(SIZE_MAX)}), used_};
}

Call Heap::call_for(Collective collective, std::size_t count, std::size_t detail) const {
    return {count, static_cast<std::int64_t>(detail), collective, 0,
            static_cast<std::uint8_t>(shape_.is_on_device)};
}

std::size_t Heap::offset_of(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) -
           reinterpret_cast<std::uintptr_t>(shape_.base);
}

Heap::Standing Heap::standing_of(const void* address) const {
    const std::size_t offset = offset_of(address);
    if (offset >= end_) return Standing::outside;
    if (retired_.contains(offset)) return Standing::unused;
    if (allocator_.size_at(offset)) return Standing::starts_block;
    return allocator_.covers(offset) ? Standing::inside_block : Standing::unused;
}

Heap::Block Heap::find(const void* block) const {
    const std::size_t offset = offset_of(block);
    const auto size = allocator_.size_at(offset);
    if (size && !retired_.contains(offset) && !library_blocks_.contains(offset))
        return {offset, *size};
    fail(Fault::misuse, "address ", block,
         offset < end_ ? " is not the start of a live block: was it freed already, or advanced?"
                       : " is not in the symmetric heap; pass a block from shmem_malloc");
}

std::uint8_t Heap::is_held(Block block) const {
    return held::any_in(shape_.base + block.offset, block.size) ? 1 : 0;
}

bool Heap::reclaim() {
    if (retired_.empty()) return false;
    std::vector<std::uint8_t> flags;
    flags.reserve(retired_.size());
    for (const auto& [offset, size] : retired_) flags.push_back(is_held({offset, size}));
    collective::reduce(world_,
                       {flags.data(), flags.data(), flags.size(), Element::uint8, ReduceOp::max});

    auto block = retired_.begin();
    for (const std::uint8_t stays : flags) {
        const auto [offset, size] = *block++;
        if (stays != 0) continue;
        retired_.erase(offset);
        retired_bytes_ -= size;
        watch_.forget(offset);
        allocator_.release(offset);
        memory_->discard(offset, size);
    }
    still_held_ = retired_.size();
    return still_held_ < flags.size();
}

void Heap::check_limits(std::size_t size, std::size_t replaced) const {
    const std::size_t others = in_use() - replaced;
    const auto check = [&](std::size_t limit, const char* name, const char* cure) {
        if (size <= limit && others <= limit - size) return;
        fail(Fault::exhausted, "with ", ByteSize{others}, " in use, that is past ", name, " of ",
             ByteSize{limit}, cure);
    };
    const char* const cap_name = shape_.is_on_device
                                     ? "the SHMEM_SYMMETRIC_SIZE or device_heap_size"
                                     : "the SHMEM_SYMMETRIC_SIZE or heap_size";
    if (shape_.cap) check(*shape_.cap, cap_name, "; raise it, or unset it");
    check(shape_.memory.bytes, shape_.memory.source, "");
}

std::size_t Heap::reserve(std::size_t size, std::size_t alignment) {
    if (alignment > shape_.alignment) {
        fail(Fault::exhausted, "the heap allows an alignment of ", ByteSize{shape_.alignment},
             " at most");
    }
    // A block of a cache line or more starts on one, which keeps copies and neighbours fast.
    const auto offset =
        allocator_.allocate(size, std::max(alignment, size >= cache_line ? cache_line : 0));
    if (!offset) {
        fail(Fault::exhausted, "with ", ByteSize{in_use()},
             " in use, no gap that large is left in this PE's ", ByteSize{shape_.capacity},
             " of address space; raise `ulimit -v` or `ulimit -f`, or set SHMEM_SYMMETRIC_SIZE");
    }
    return *offset;
}

void Heap::extend_to(std::size_t end, const Call& call) {
    if (end <= end_) return;
    memory_->extend_to(end, call);
    end_ = end;
}

template <typename Attempt>
std::optional<Heap::Outcome> Heap::refusal_of(Call call, Attempt attempt) {
    std::string reason;
    try {
        attempt();
    } catch (const Error& error) {
        if (error.fault() != Fault::exhausted && error.fault() != Fault::system) throw;
        reason = error.what();
        call.flags = 1;
    }
    if (collective::step(world_, call) == 0) return std::nullopt;
    const auto first = collective::least(world_, call.flags != 0 ? world_.me() : world_.size());
    if (call.flags == 0) reason = text("PE ", first, " has no room for them");
    return Outcome{nullptr, text("cannot allocate ", call.count, " bytes: ", reason),
                   first == world_.me()};
}

Heap::Outcome Heap::allocate(std::size_t size, std::size_t alignment, bool zeroed) {
    // It takes a reduction, so small blocks are left to pile up for a while.
    const std::size_t most_bytes = has_gaps_ ? std::min(64 * mib, shape_.capacity / 16) : mib;
    const std::size_t most_blocks = has_gaps_ ? 4096 : 32;
    if (retired_bytes_ >= most_bytes || retired_.size() >= 2 * still_held_ + most_blocks) reclaim();
    Outcome outcome = place(size, alignment, zeroed, true);
    if (outcome.block == nullptr && reclaim()) outcome = place(size, alignment, zeroed, true);
    used_ = in_use();
    return outcome;
}

std::byte* Heap::allocate_for_library(std::size_t size, std::size_t alignment) {
    const Outcome outcome = place(size, alignment, true, false);
    if (outcome.block == nullptr)
        fail(Fault::exhausted, "for its own use, Isomem ", outcome.refusal);
    library_bytes_ += size;
    library_blocks_.insert(offset_of(outcome.block));
    return static_cast<std::byte*>(outcome.block);
}

Heap::Outcome Heap::place(std::size_t size, std::size_t alignment, bool zeroed, bool is_limited) {
    const Call call =
        call_for(zeroed ? Collective::allocate_zeroed : Collective::allocate, size, alignment);
    std::optional<std::size_t> offset;
    const auto refusal = refusal_of(call, [&] {
        if (is_limited) check_limits(size, 0);
        offset = reserve(size, alignment);
        extend_to(*offset + size, call);
        if (zeroed) memory_->clear(*offset, size);
    });
    if (!refusal) {
        watch_.note_live(offset.value_or(0), size);
        return {shape_.base + offset.value_or(0)};
    }
    if (offset) allocator_.release(*offset);
    return *refusal;
}

Heap::Outcome Heap::reallocate(void* block, std::size_t size) {
    const Block old = find(block);
    const Call call = call_for(Collective::reallocate, size, old.offset);
    Call first = call;
    first.flags = is_held(old);
    if (collective::step(world_, first) != 0) {  // also, nobody may still be writing what we copy
        return {nullptr, "a PE holds the block, so it cannot be resized; call shmemx_heap_release",
                world_.me() == 0};
    }
    Outcome outcome = resize(old, size, call);
    return outcome.block == nullptr && reclaim() ? resize(old, size, call) : outcome;
}

Heap::Outcome Heap::resize(Block old, std::size_t size, const Call& call) {
    std::size_t offset = old.offset;
    watch_.open_gap(old.offset);
    const auto refusal = refusal_of(call, [&] {
        check_limits(size, old.size);
        if (!allocator_.resize(old.offset, size)) offset = reserve(size, 0);
        extend_to(offset + size, call);
        if (offset != old.offset) memory_->copy(offset, old.offset, old.size);
    });
    if (refusal) {
        if (offset != old.offset) allocator_.release(offset);
        allocator_.resize(old.offset, old.size);
        watch_.note_live(old.offset, old.size);
        return *refusal;
    }
    watch_.note_live(offset, size);
    if (offset != old.offset) {
        give_up(old, false);
    } else if (size < old.size) {
        memory_->discard(offset + size, old.size - size);
    }
    used_ = in_use();
    return {shape_.base + offset};
}

void Heap::release(void* block) {
    const Block old = find(block);
    Call call = call_for(Collective::release, 0, old.offset);
    call.flags = is_held(old);
    give_up(old, collective::step(world_, call) != 0);
}

void Heap::give_up(Block block, bool is_held_anywhere) {
    if (is_held_anywhere || has_gaps_) {
        retired_.emplace(block.offset, block.size);
        retired_bytes_ += block.size;
        watch_.note_freed(block.offset, block.size, is_held_anywhere);
    } else {
        allocator_.release(block.offset);
    }
    used_ = in_use();
    memory_->discard(block.offset, block.size);
}

}  // namespace isomem

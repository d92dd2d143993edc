#include "world/heap.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/held.hpp"
#include "collective/collectives.hpp"

namespace isomem {

Heap::Heap(Arena& arena, Team& world, const Plan& plan, std::optional<std::size_t> cap)
    : arena_(arena),
      world_(world),
      // The same everywhere, or the allocators could choose different gaps.
      capacity_(static_cast<std::size_t>(
          collective::least(world, static_cast<std::int64_t>(arena.capacity())))),
      allocator_(capacity_),
      cap_(cap),
      memory_(plan.memory),
      base_alignment_(plan.heap_alignment) {
    arena_.include_in_dumps();
    if (world.runtime().routes.pins_pages()) arena_.keep_pages();
}

Heap::Usage Heap::usage() const {
    return {arena_.base(), std::min({capacity_, memory_.bytes, cap_.value_or(SIZE_MAX)}), used_};
}

std::size_t Heap::offset_of(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) -
           reinterpret_cast<std::uintptr_t>(arena_.base());
}

Heap::Standing Heap::standing_of(const void* address) const {
    const std::size_t offset = offset_of(address);
    if (offset >= end_) return Standing::outside;
    if (allocator_.size_at(offset)) return Standing::starts_block;
    return allocator_.covers(offset) ? Standing::inside_block : Standing::unused;
}

Heap::Block Heap::find(const void* block) const {
    const std::size_t offset = offset_of(block);
    const auto size = allocator_.size_at(offset);
    if (size && !retired_.contains(offset)) return {offset, *size};
    fail(Fault::misuse, "address ", block,
         offset < end_ ? " is not the start of a live block: was it freed already, or advanced?"
                       : " is not in the symmetric heap; pass a block from shmem_malloc");
}

std::uint8_t Heap::is_held(Block block) const {
    return held::any_in(arena_.base() + block.offset, block.size) ? 1 : 0;
}

void Heap::reclaim() {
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
        allocator_.release(offset);
        arena_.discard(offset, size);
    }
    still_held_ = retired_.size();
}

void Heap::check_limits(std::size_t size, std::size_t replaced) const {
    const std::size_t others = in_use() - replaced;
    const auto check = [&](std::size_t limit, const char* name, const char* cure) {
        if (size <= limit && others <= limit - size) return;
        fail(Fault::exhausted, "with ", ByteSize{others}, " in use, that is past ", name, " of ",
             ByteSize{limit}, cure);
    };
    if (cap_) check(*cap_, "the SHMEM_SYMMETRIC_SIZE or heap_size", "; raise it, or unset it");
    check(memory_.bytes, memory_.source, "");
}

std::size_t Heap::reserve(std::size_t size, std::size_t alignment) {
    if (alignment > base_alignment_) {
        fail(Fault::exhausted, "the heap allows an alignment of ", ByteSize{base_alignment_},
             " at most");
    }
    // A block of a cache line or more starts on one, which keeps copies and neighbours fast.
    const auto offset =
        allocator_.allocate(size, std::max(alignment, size >= cache_line ? cache_line : 0));
    if (!offset) {
        fail(Fault::exhausted, "with ", ByteSize{in_use()},
             " in use, no gap that large is left in this PE's ", ByteSize{capacity_},
             " of address space; raise `ulimit -v` or `ulimit -f`, or set SHMEM_SYMMETRIC_SIZE");
    }
    return *offset;
}

void Heap::extend_to(std::size_t end) {
    Routes& routes = world_.runtime().routes;
    if (end > reachable_) {
        // Growth costs a system call for each peer, so it goes in ever larger chunks.
        const std::size_t opened = std::min(round_up(end + end / 8, 2 * mib), arena_.capacity());
        if (opened > arena_.opened()) arena_.open(opened);
        routes.open_heap(opened);
        reachable_ = opened;
    }
    end_ = std::max(end_, end);
    routes.set_heap_end(end_);
}

template <typename Attempt>
std::optional<Heap::Outcome> Heap::refusal_of(Call call, Attempt attempt) {
    std::string reason;
    try {
        attempt();
    } catch (const Error& error) {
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
    if (retired_bytes_ >= mib || retired_.size() >= 2 * still_held_ + 32) reclaim();
    const Call call{size, static_cast<std::int64_t>(alignment),
                    zeroed ? Collective::allocate_zeroed : Collective::allocate};
    std::optional<std::size_t> offset;
    const auto refusal = refusal_of(call, [&] {
        check_limits(size, 0);
        offset = reserve(size, alignment);
        extend_to(*offset + size);
        if (zeroed) arena_.clear(*offset, size);
    });
    if (!refusal) {
        used_ = in_use();
        return {arena_.base() + offset.value_or(0)};
    }
    if (offset) allocator_.release(*offset);
    return *refusal;
}

Heap::Outcome Heap::reallocate(void* block, std::size_t size) {
    const Block old = find(block);
    const Call call{size, static_cast<std::int64_t>(old.offset), Collective::reallocate};
    Call first = call;
    first.flags = is_held(old);
    if (collective::step(world_, first) != 0) {  // also, nobody may still be writing what we copy
        return {nullptr, "a PE holds the block, so it cannot be resized; call shmemx_heap_release",
                world_.me() == 0};
    }

    std::size_t offset = old.offset;
    const auto refusal = refusal_of(call, [&] {
        check_limits(size, old.size);
        if (!allocator_.resize(old.offset, size)) offset = reserve(size, 0);
        extend_to(offset + size);
        if (offset != old.offset) arena_.copy(offset, old.offset, old.size);
    });
    if (refusal) {
        if (offset != old.offset) allocator_.release(offset);
        allocator_.resize(old.offset, old.size);
        return *refusal;
    }
    if (offset != old.offset) {
        allocator_.release(old.offset);
        arena_.discard(old.offset, old.size);
    } else if (size < old.size) {
        arena_.discard(offset + size, old.size - size);
    }
    used_ = in_use();
    return {arena_.base() + offset};
}

void Heap::release(void* block) {
    const Block old = find(block);
    Call call{0, static_cast<std::int64_t>(old.offset), Collective::release};
    call.flags = is_held(old);
    if (collective::step(world_, call) == 0) {
        allocator_.release(old.offset);
    } else {
        retired_.emplace(old.offset, old.size);
        retired_bytes_ += old.size;
    }
    used_ = in_use();
    arena_.discard(old.offset, old.size);
}

}  // namespace isomem

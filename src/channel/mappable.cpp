#include "channel/mappable.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace isomem::channel {
namespace {

constexpr std::size_t block_alignment = 256;  // as cudaMalloc's
constexpr std::size_t largest_shared_chunk = 64 * mib;

}  // namespace

MappableMemory::Chunk::Chunk(Device& on, User whose, std::size_t bytes)
    : device(on),
      user(whose),
      id(random_word()),
      size(bytes),
      range(on.reserve(bytes)),
      file(range->grow(bytes)),
      ownership({range}),
      allocator(bytes) {}

std::pair<MappableMemory::Chunk*, std::size_t> MappableMemory::place(Device& device,
                                                                     std::size_t size, User user) {
    std::size_t total = 0;
    for (const auto& chunk : chunks_) {
        if (&chunk->device != &device || chunk->user != user) continue;
        if (const auto offset = chunk->allocator.allocate(size, block_alignment))
            return {chunk.get(), *offset};
        total += chunk->size;
    }
    const std::size_t wanted = std::max(size, std::min(total, largest_shared_chunk));
    Chunk& fresh = *chunks_.emplace_back(
        std::make_unique<Chunk>(device, user, round_up(wanted, device.traits().granule)));
    return {&fresh, fresh.allocator.allocate(size, block_alignment).value_or(0)};
}

MappableMemory::Lease MappableMemory::lease(Device& device, std::size_t size, User user) {
    if (const MemoryLimit limit = device.traits().memory; size > limit.bytes) {
        fail(Fault::exhausted, "cannot allocate ", ByteSize{size}, ": ", limit.source, " is ",
             ByteSize{limit.bytes});
    }
    std::unique_lock lock(mutex_);
    const auto [chunk, offset] = place(device, size, user);
    // A GPU's fresh memory may hold anything. The host's is zero, and takes no room until touched.
    const std::size_t dirty_end = device.is_gpu() ? chunk->size : chunk->untouched_from;
    chunk->untouched_from = std::max(chunk->untouched_from, offset + size);
    lock.unlock();

    Lease block(new Block{*chunk, {chunk->range->base() + offset, size}},
                [this, home = chunk, at = offset](const Block* gone) {
                    delete gone;
                    give_back(*home, at);
                });
    if (offset < dirty_end) device.clear(block->data(), std::min(size, dirty_end - offset));
    lock.lock();
    blocks_[block->data()] = {size, block};
    lock.unlock();
    return block;
}

void MappableMemory::give_back(Chunk& chunk, std::size_t offset) noexcept {
    std::unique_ptr<Chunk> empty;  // unmapping may wait for kernels, so it comes after the lock
    const std::lock_guard lock(mutex_);
    blocks_.erase(chunk.range->base() + offset);
    chunk.allocator.release(offset);
    if (chunk.user == User::library || chunk.allocator.in_use() != 0) return;
    const auto own = std::ranges::find(chunks_, &chunk, &std::unique_ptr<Chunk>::get);
    empty = std::move(*own);
    chunks_.erase(own);
}

MappableMemory::Lease MappableMemory::find(const void* address) {
    const std::lock_guard lock(mutex_);
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return nullptr;
    // To lease a neighbour, however briefly, would make release() take it for registered.
    const auto& [start, known] = *std::prev(after);
    return overlap(start, known.size, address, 1) ? known.block.lock() : nullptr;
}

std::byte* MappableMemory::allocate(Device& device, std::size_t size) {
    const Lease block = lease(device, size, User::program);
    const std::lock_guard lock(mutex_);
    allocated_.emplace(block->data(), block);
    return block->data();
}

void MappableMemory::release(const void* block) {
    Lease last;
    const std::lock_guard lock(mutex_);
    const auto found = allocated_.find(block);
    if (found == allocated_.end()) {
        fail(Fault::misuse, "address ", block,
             " is not the start of a live block from shmemx_mappable_malloc");
    }
    if (found->second.use_count() > 1)
        fail(Fault::misuse, "the block at ", block, " is still registered; deregister it first");
    last = std::move(found->second);
    allocated_.erase(found);
}

}  // namespace isomem::channel

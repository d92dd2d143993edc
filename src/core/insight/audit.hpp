// What ISOMEM_CHECK knows of the program's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <shared_mutex>
#include <span>
#include <vector>

namespace isomem {

/// Allocation is collective, so this PE's blocks are also those of every peer. Any thread may call
/// any member.
class Audit {
public:
    void add_heap(std::span<const std::byte> addresses);

    /// It replaces a block at that address.
    void add_block(std::span<const std::byte> block);
    void note_freed(const void* block);
    /// Its addresses are about to be used again.
    void forget(const void* block);

    /// Fails if the range is in a heap and not within one live block, or leaves a static variable.
    /// `role` is such as "dest".
    void check(const void* start, std::size_t size, const char* role) const;

private:
    struct Block {
        std::size_t size;
        bool is_freed;
    };

    mutable std::shared_mutex mutex_;
    std::vector<std::span<const std::byte>> heaps_;
    std::map<std::uintptr_t, Block> blocks_;
};

}  // namespace isomem

// Keeps ISOMEM_CHECK and AddressSanitizer informed of a heap's blocks.
#pragma once

#include <map>

#include "core/insight/audit.hpp"
#include "world/heap_memory.hpp"

namespace isomem {

/// Only the gaps after live blocks, and blocks that are freed but not yet used again, are ever
/// poisoned. So a large heap costs the sanitizer no shadow memory.
class HeapWatch {
public:
    /// The audit may be null. Without `gaps`, blocks touch each other.
    HeapWatch(const HeapMemory::Shape& shape, Audit* audit, bool has_gaps);
    HeapWatch(const HeapWatch&) = delete;
    HeapWatch& operator=(const HeapWatch&) = delete;
    ~HeapWatch();

    void note_live(std::size_t offset, std::size_t size);
    /// Before a block grows where it is.
    void open_gap(std::size_t offset);
    /// One that the program holds may still be touched.
    void note_freed(std::size_t offset, std::size_t size, bool is_held);
    void forget(std::size_t offset);

private:
    void poison_for(std::size_t offset, std::span<const std::byte> bytes);

    std::byte* base_;
    Audit* audit_;
    bool poisons_;
    std::map<std::size_t, std::span<const std::byte>> poisoned_;  // by the block's offset
};

}  // namespace isomem

// The memory in which a heap's blocks lie.
#pragma once

#include <cstddef>
#include <optional>

#include "base/memory_limit.hpp"
#include "core/call.hpp"

namespace isomem {

class HeapMemory {
public:
    struct Shape {
        std::byte* base;
        std::size_t capacity;  ///< the same on every PE, or the allocators could choose differently
        std::size_t alignment;  ///< of the base
        std::optional<std::size_t> cap;
        MemoryLimit memory;
        bool is_on_device;
    };

    explicit HeapMemory(const Shape& shape) : shape_(shape) {}
    HeapMemory(const HeapMemory&) = delete;
    HeapMemory& operator=(const HeapMemory&) = delete;
    virtual ~HeapMemory() = default;

    [[nodiscard]] const Shape& shape() const { return shape_; }

    /// Makes the bytes up to there usable, by peers too. It may be collective, and then takes its
    /// first step as `call`.
    virtual void extend_to(std::size_t end, const Call& call) = 0;

    virtual void clear(std::size_t offset, std::size_t bytes) = 0;
    /// The ranges do not overlap.
    virtual void copy(std::size_t to, std::size_t from, std::size_t bytes) = 0;
    /// The contents are no longer needed.
    virtual void discard(std::size_t /*offset*/, std::size_t /*bytes*/) {}

private:
    Shape shape_;
};

}  // namespace isomem

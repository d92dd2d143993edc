// What collectives are given, on one node or on many. Sizes are in bytes unless stated.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "base/arithmetic.hpp"
#include "core/call.hpp"
#include "kernels/copy.hpp"
#include "kernels/element.hpp"

namespace isomem::collective {

/// An active set's broadcast leaves the root's dest alone.
enum class RootDest { written, untouched };

enum class Scan { inclusive, exclusive };

/// Of a reduction or a scan.
struct Operands {
    void* dest;
    const void* source;
    std::size_t count;  ///< elements
    Element element;
    ReduceOp op;

    [[nodiscard]] Operands with(void* to, const void* from) const {
        return {to, from, count, element, op};
    }
};

/// Gives the dest of a collect, once its size is known.
using DestFor = std::function<void*(std::size_t bytes)>;

inline Call call_for(Collective collective, const Operands& operands) {
    return {operands.count, 0, collective, static_cast<std::uint8_t>(operands.element),
            static_cast<std::uint8_t>(operands.op)};
}

inline Call call_for(Scan kind, const Operands& operands) {
    return call_for(
        kind == Scan::inclusive ? Collective::inclusive_scan : Collective::exclusive_scan,
        operands);
}

struct Span {
    std::size_t start;
    std::size_t size;
};

/// A buffer whose elements may have gaps between them. Positions count the elements' bytes only.
struct Spacing {
    std::size_t element = 1;
    std::size_t stride = 1;

    [[nodiscard]] bool is_dense() const { return element == stride; }
    [[nodiscard]] Spacing packed() const { return {element, element}; }
    [[nodiscard]] std::size_t offset_of(std::size_t position) const {
        return is_dense() ? position : position / element * stride;
    }
    /// From the first byte to the last of that many.
    [[nodiscard]] std::size_t extent_of(std::size_t bytes) const {
        return bytes == 0 ? 0 : offset_of(bytes - element) + element;
    }
};

inline void move(void* dest, Spacing to, const void* source, Spacing from, std::size_t bytes) {
    if (to.is_dense() && from.is_dense()) return copy_bytes(dest, source, bytes);
    copy_blocks(dest, source,
                {to.element, bytes / to.element, static_cast<std::ptrdiff_t>(to.stride),
                 static_cast<std::ptrdiff_t>(from.stride)});
}

/// A block for each member.
struct ByteLayout {
    std::vector<Span> blocks;
    std::size_t end = 0;
    std::size_t largest = 0;
};

inline std::byte* as_bytes(void* buffer) { return static_cast<std::byte*>(buffer); }
inline const std::byte* as_bytes(const void* buffer) {
    return static_cast<const std::byte*>(buffer);
}

inline std::size_t times(int members, std::size_t bytes) {
    return static_cast<std::size_t>(members) * bytes;
}

/// Likewise, but fails if that overflows.
inline std::size_t for_all(int members, std::size_t bytes) {
    return bytes_in(bytes, static_cast<std::size_t>(members));
}

}  // namespace isomem::collective

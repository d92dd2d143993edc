// Cuts a transfer into the pieces that pass through a pinned buffer, or slot.
#pragma once

#include <algorithm>
#include <cstddef>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace isomem {

/// Long enough to hide the start of a copy, and short enough for a pipeline to fill soon.
inline constexpr std::size_t slot_size = 256 * kib;

/// As much of a transfer as one slot holds. The offsets are from the transfer's first blocks.
struct Piece {
    Blocks blocks;
    std::ptrdiff_t dest_offset;
    std::ptrdiff_t source_offset;

    [[nodiscard]] std::size_t bytes() const { return blocks.size * blocks.count; }
    [[nodiscard]] Blocks packing() const {
        return {blocks.size, blocks.count, packed_stride(), blocks.source_stride};
    }
    [[nodiscard]] Blocks unpacking() const {
        return {blocks.size, blocks.count, blocks.dest_stride, packed_stride()};
    }

private:
    [[nodiscard]] std::ptrdiff_t packed_stride() const {
        return static_cast<std::ptrdiff_t>(blocks.size);
    }
};

/// Visits them in order. The transfer is not empty.
template <typename Visit>
void for_each_piece(const Blocks& all, Visit visit) {
    const std::size_t together = std::max<std::size_t>(1, slot_size / all.size);
    for (std::size_t first = 0; first < all.count; first += together) {
        const auto index = static_cast<std::ptrdiff_t>(first);
        for (std::size_t done = 0; done < all.size; done += slot_size) {
            const auto within = static_cast<std::ptrdiff_t>(done);
            visit(Piece{{std::min(slot_size, all.size - done),
                         std::min(together, all.count - first), all.dest_stride, all.source_stride},
                        index * all.dest_stride + within,
                        index * all.source_stride + within});
        }
    }
}

}  // namespace isomem

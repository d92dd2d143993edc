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

/// The next piece of up to `most` bytes, once `done` have gone: whole blocks, or a part of one.
inline Piece piece_at(const Blocks& all, std::size_t done, std::size_t most) {
    const std::size_t first = done / all.size;
    const std::size_t within = done % all.size;
    const std::size_t size = std::min(most, all.size - within);
    const std::size_t count = size == all.size ? std::min(most / size, all.count - first) : 1;
    const auto offset = [&](std::ptrdiff_t stride) {
        return static_cast<std::ptrdiff_t>(first) * stride + static_cast<std::ptrdiff_t>(within);
    };
    return {{size, count, all.dest_stride, all.source_stride},
            offset(all.dest_stride),
            offset(all.source_stride)};
}

/// Visits them in order.
template <typename Visit>
void for_each_piece(const Blocks& all, Visit visit) {
    for (std::size_t done = 0; done < all.size * all.count;) {
        const Piece piece = piece_at(all, done, slot_size);
        visit(piece);
        done += piece.bytes();
    }
}

}  // namespace isomem

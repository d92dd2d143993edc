// The geometry of arrays with several axes.
//
// Every array has all 8 axes, in C order. One with fewer begins with axes of length 1.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/arithmetic.hpp"

namespace isomem {

inline constexpr std::size_t most_axes = 8;
inline constexpr std::size_t last_axis = most_axes - 1;

using Extents = std::array<std::size_t, most_axes>;
inline constexpr Extents all_ones{1, 1, 1, 1, 1, 1, 1, 1};

/// The caller knows that it does not overflow.
inline std::size_t volume(const Extents& counts) {
    std::size_t product = 1;
    for (const std::size_t count : counts) product *= count;
    return product;
}

/// The position of an index in an array of that shape.
inline std::size_t position_of(const Extents& index, const Extents& shape) {
    std::size_t position = 0;
    for (std::size_t axis = 0; axis < most_axes; ++axis)
        position = position * shape[axis] + index[axis];
    return position;
}

inline Extents operator+(Extents left, const Extents& right) {
    for (std::size_t axis = 0; axis < most_axes; ++axis) left[axis] += right[axis];
    return left;
}

struct Box {
    Extents offsets;
    Extents counts;
};

/// How many tiles an array has along each axis.
inline Extents grid_of(Extents shape, const Extents& tile) {
    for (std::size_t axis = 0; axis < most_axes; ++axis)
        shape[axis] = divide_up(shape[axis], tile[axis]);
    return shape;
}

/// The tiles that hold any of its elements.
inline Box tiles_under(Box box, const Extents& tile) {
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        const std::size_t end = divide_up(box.offsets[axis] + box.counts[axis], tile[axis]);
        box.offsets[axis] /= tile[axis];
        if (box.counts[axis] != 0) box.counts[axis] = end - box.offsets[axis];
    }
    return box;
}

/// In C order.
template <typename Visit>
void for_each_index(const Box& box, Visit visit) {
    Extents index = box.offsets;
    for (std::size_t left = volume(box.counts); left != 0; --left) {
        visit(index);
        for (std::size_t axis = most_axes; axis-- != 0;) {
            if (++index[axis] != box.offsets[axis] + box.counts[axis]) break;
            index[axis] = box.offsets[axis];
        }
    }
}

/// The largest box of up to `most` elements that continues an array in C order, after `done`.
inline Box box_at(const Extents& counts, std::size_t done, std::size_t most) {
    Box box{{}, all_ones};
    bool is_whole_so_far = true;
    for (std::size_t axis = most_axes; axis-- != 0;) {
        if (counts[axis] == 1) continue;
        box.offsets[axis] = done % counts[axis];
        done /= counts[axis];
        if (!is_whole_so_far) continue;
        box.counts[axis] = std::min(counts[axis] - box.offsets[axis], most);
        most /= box.counts[axis];
        is_whole_so_far = box.counts[axis] == counts[axis];
    }
    return box;
}

/// Cuts an array into such boxes, and calls `visit(box, elements before it)`.
template <typename Visit>
void for_each_box(const Extents& counts, std::size_t most, Visit visit) {
    for (std::size_t done = 0; done < volume(counts);) {
        const Box box = box_at(counts, done, most);
        visit(box, done);
        done += volume(box.counts);
    }
}

}  // namespace isomem

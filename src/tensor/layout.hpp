// What a tensor is made of, and where its parts lie in its block of a heap.
#pragma once

#include <string>

#include "kernels/box.hpp"
#include "kernels/element.hpp"

namespace isomem::tensor {

/// Far past any memory, and so low that sums and small multiples of it cannot overflow.
inline constexpr std::size_t largest = std::size_t{1} << 56;

/// Gives the number of axes, or fails.
std::size_t checked_axes(int ndim);

/// A program's array of `ndim` numbers, after as many `fill`s as it takes.
Extents extents_from(const std::size_t* given, std::size_t ndim, std::size_t fill = 1);

/// Such as "(4, 8)".
std::string spell(const Extents& extents, std::size_t ndim);

/// Fails unless it is one that tensors have.
void require_element(Element type);

/// What the members must agree on.
struct Form {
    Element type;  ///< none if there are only signals
    std::uint32_t ndim;
    Extents shape;
    Extents tile;

    /// Without a tile shape, there is one tile.
    static Form checked(Element type, int ndim, const std::size_t* shape, const std::size_t* tile);

    [[nodiscard]] std::string describe() const;
    bool operator==(const Form&) const = default;
};

/// The data comes first. The other parts are given by their offsets.
struct Layout : Form {
    /// Fails if no memory could hold it.
    Layout(const Form& form, int ranks);

    Extents grid;
    std::size_t locks;    ///< a byte for each tile
    std::size_t signals;  ///< by row and then by tile
    std::size_t head;     ///< for kernels
    std::size_t size;
};

}  // namespace isomem::tensor

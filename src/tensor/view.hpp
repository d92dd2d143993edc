// Windows on tensors and on local arrays.
#pragma once

#include <isomem/tensor/view.hpp>
#include <optional>

#include "kernels/move.hpp"
#include "tensor/tensor.hpp"

namespace isomem::tensor {

/// The shape may pass the edge of the array, but the valid part, which begins with it, may not.
struct Window {
    std::size_t ndim;
    Extents offsets;  ///< in the whole array
    Extents shape;
    Extents valid;

    static Window whole(std::size_t ndim, const Extents& shape) { return {ndim, {}, shape, shape}; }

    /// Those offsets count from this window's. Fails if it does not fit.
    [[nodiscard]] Window narrowed(const Extents& lengths, const Extents& within,
                                  const std::optional<Extents>& real) const;

    /// Such as "the shape (4, 8)".
    [[nodiscard]] std::string describe() const;
};

struct View : Window {
    /// Fails if the window leaves the tensor, or this PE is no member.
    View(const Tensor& of, const Window& window);

    [[nodiscard]] Strided elements() const;

    /// Those whose signals it covers, whatever is valid.
    [[nodiscard]] Box tiles() const;

    [[nodiscard]] device::detail::View for_kernels(const device::Handle& world) const;

    const Tensor* tensor;
};

/// An operand in any memory of this PE.
struct Local : Window {
    /// Fails for an array that cannot be in memory.
    Local(const Strided& first, const Window& window, const Tensor* within);

    Strided elements;
    const Tensor* tensor;  ///< if it is a view of one
};

}  // namespace isomem::tensor

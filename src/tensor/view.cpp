#include "tensor/view.hpp"

namespace isomem::tensor {

Window Window::narrowed(const Extents& lengths, const Extents& within,
                        const std::optional<Extents>& real) const {
    Window made{ndim, offsets + within, lengths, real.value_or(lengths)};
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        const std::size_t left = valid[axis] - std::min(within[axis], valid[axis]);
        const bool starts_inside = within[axis] <= shape[axis];
        if (!starts_inside || made.valid[axis] > (real ? left : shape[axis] - within[axis])) {
            fail(Fault::misuse, "a view with ", made.describe(), " at the offsets ",
                 spell(within, ndim), " leaves an array with ", describe(),
                 starts_inside ? "; at a ragged edge, give a valid shape that fits" : "");
        }
        if (made.valid[axis] > lengths[axis] || lengths[axis] > PTRDIFF_MAX / 2) {
            fail(Fault::misuse, "a view cannot have ", made.describe(),
                 "; no length may be negative, and the valid shape must lie within the shape");
        }
        if (!real) made.valid[axis] = std::min(made.valid[axis], left);
    }
    return made;
}

std::string Window::describe() const {
    const std::string whole = text("the shape ", spell(shape, ndim));
    return valid == shape ? whole : text(whole, " and the valid shape ", spell(valid, ndim));
}

View::View(const Tensor& of, const Window& window) : Window(window), tensor(&of) {
    of.require_membership();
    const Layout& layout = of.layout;
    bool fits = ndim == layout.ndim;
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        fits = fits && valid[axis] <= shape[axis] &&
               valid[axis] <= layout.shape[axis] - std::min(offsets[axis], layout.shape[axis]);
    }
    if (fits) return;
    fail(Fault::misuse, "a view with ", describe(), " at the offsets ", spell(offsets, ndim),
         " is none of ", layout.describe(), "; do not change the members of a shmemx_tensor_t");
}

Strided View::elements() const {
    const Layout& layout = tensor->layout;
    if (layout.type == Element::none) return Strided::zeros(Element::none);
    const Strided all = Strided::packed(tensor->block, layout.type, layout.shape);
    return volume(valid) != 0 ? all.from(offsets) : all;
}

Box View::tiles() const {
    const Layout& layout = tensor->layout;
    Box inside{};
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        inside.offsets[axis] = std::min(offsets[axis], layout.shape[axis]);
        inside.counts[axis] = std::min(shape[axis], layout.shape[axis] - inside.offsets[axis]);
    }
    return tiles_under(inside, layout.tile);
}

device::detail::View View::for_kernels(const device::Handle& world) const {
    const Layout& layout = tensor->layout;
    auto* const block = reinterpret_cast<device::Byte*>(tensor->block);
    device::detail::View made{world,
                              block,
                              block + layout.locks,
                              reinterpret_cast<device::I64*>(block + layout.signals),
                              reinterpret_cast<device::detail::TensorHead*>(block + layout.head),
                              tensor->serial,
                              static_cast<device::detail::Type>(layout.type),
                              static_cast<int>(ndim),
                              tensor->rank,
                              tensor->pes.size,
                              {}};
    for (std::size_t at = 0, axis = most_axes - ndim; at < ndim; ++at, ++axis)
        made.axes[at] = {layout.shape[axis], layout.tile[axis], offsets[axis], shape[axis],
                         valid[axis]};
    return made;
}

Local::Local(const Strided& first, const Window& window, const Tensor* within)
    : Window(window), elements(first), tensor(within) {
    if (std::ranges::count(valid, 0) != 0) return;
    const std::size_t size = size_of(first.type);
    std::size_t count = size;
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        const auto step = static_cast<std::size_t>(first.steps[axis]);
        std::size_t reach = 0;
        if (__builtin_mul_overflow(count, valid[axis], &count) || count > largest ||
            __builtin_mul_overflow(valid[axis] - 1, std::min(step, -step), &reach) ||
            reach > largest) {
            fail(Fault::misuse, "a local array with ", describe(),
                 " and those strides is larger than any memory; is a length negative?");
        }
    }
    require_pointer(first.data, "the local array");
    if (!is_aligned(first.data, size)) {
        fail(Fault::misuse, "the local array at ", static_cast<void*>(first.data),
             " is misaligned; elements of ", name_of(first.type), " lie at multiples of ", size);
    }
}

}  // namespace isomem::tensor

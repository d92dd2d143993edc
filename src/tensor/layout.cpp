#include "tensor/layout.hpp"

#include <isomem/tensor/view.hpp>

#include "base/arguments.hpp"
#include "base/cpu.hpp"
#include "kernels/convert.hpp"

namespace isomem::tensor {
namespace {

std::size_t checked_bytes(const Form& form, const Extents& counts, std::size_t each) {
    for (const std::size_t count : counts) {
        if (__builtin_mul_overflow(each, count, &each) || each > largest)
            fail(Fault::misuse, form.describe(),
                 " is larger than any memory; is a length negative?");
    }
    return round_up(each, no_false_sharing);
}

}  // namespace

std::size_t checked_axes(int ndim) {
    if (ndim < 1 || ndim > static_cast<int>(most_axes))
        fail(Fault::misuse, "ndim is ", ndim, "; a tensor has 1 to ", most_axes, " axes");
    return static_cast<std::size_t>(ndim);
}

Extents extents_from(const std::size_t* given, std::size_t ndim, std::size_t fill) {
    Extents made{};
    made.fill(fill);
    std::copy_n(given, ndim, made.end() - static_cast<std::ptrdiff_t>(ndim));
    return made;
}

std::string spell(const Extents& extents, std::size_t ndim) {
    std::string spelt;
    for (std::size_t axis = most_axes - ndim; axis < most_axes; ++axis)
        spelt += text(spelt.empty() ? "(" : ", ", static_cast<std::ptrdiff_t>(extents[axis]));
    return spelt + ")";
}

void require_element(Element type) {
    if (is_tensor_element(type)) return;
    fail(Fault::misuse, "a tensor cannot be of ", name_of(type),
         "; its types are double, float, half, bfloat16, int64, int32, int8 and uint8");
}

Form Form::checked(Element type, int ndim, const std::size_t* shape, const std::size_t* tile) {
    if (type != Element::none) require_element(type);
    const std::size_t axes = checked_axes(ndim);
    require_pointer(shape, "shape");
    const Form form{type, static_cast<std::uint32_t>(axes), extents_from(shape, axes),
                    extents_from(tile != nullptr ? tile : shape, axes)};
    for (std::size_t axis = 0; axis < most_axes; ++axis) {
        if (std::min(form.shape[axis], form.tile[axis]) == 0 ||
            std::max(form.shape[axis], form.tile[axis]) > largest)
            fail(Fault::misuse, "there cannot be ", form.describe(),
                 "; each length must be from 1 to 2^56");
    }
    return form;
}

std::string Form::describe() const {
    return text("a tensor of ", type != Element::none ? name_of(type) : "signals alone",
                " with the shape ", spell(shape, ndim), " and tiles of ", spell(tile, ndim));
}

Layout::Layout(const Form& form, int ranks)
    : Form(form),
      grid(grid_of(shape, tile)),
      locks(type != Element::none ? checked_bytes(form, shape, size_of(type)) : 0),
      signals(locks + checked_bytes(form, grid, 1)),
      head(signals +
           checked_bytes(form, grid, sizeof(std::int64_t) * static_cast<unsigned>(ranks))),
      size(head + sizeof(device::detail::TensorHead) + sizeof(int) * static_cast<unsigned>(ranks)) {
}

}  // namespace isomem::tensor

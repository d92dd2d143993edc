#include "capi/tensor_views.hpp"

namespace isomem::capi {
namespace {

static_assert(SHMEMX_TENSOR_MAX_DIMS == most_axes);

/// Null unless it is a view of a live tensor.
TensorPlace* find_tensor(const shmemx_tensor_t* given) noexcept {
    if (given == nullptr || is_predefined(given->storage)) return nullptr;
    auto* const place = static_cast<TensorPlace*>(given->storage);
    return *place && (*place)->serial == given->serial ? place : nullptr;
}

void require_made(const shmemx_tensor_t* given, const char* role) {
    if (given == nullptr) fail(Fault::misuse, role, " is NULL");
    if (given->ndim == 0) fail(Fault::misuse, role, " is empty; check that making it succeeded");
}

tensor::Window window_of(const shmemx_tensor_t& given) {
    const std::size_t ndim = tensor::checked_axes(given.ndim);
    return {ndim, tensor::extents_from(given.offsets, ndim, 0),
            tensor::extents_from(given.shape, ndim), tensor::extents_from(given.valid, ndim)};
}

}  // namespace

World* world_of_tensor(const shmemx_tensor_t* given) noexcept {
    TensorPlace* const place = find_tensor(given);
    return place != nullptr ? &owner_of((*place)->runtime()) : current_world();
}

TensorPlace& place_of(const shmemx_tensor_t* given, const char* role) {
    require_made(given, role);
    if (TensorPlace* const place = find_tensor(given)) return *place;
    fail(Fault::misuse, role,
         given->storage == nullptr
             ? " is a local array, and must be a symmetric tensor or a view of one"
             : " belongs to a tensor that has been destroyed");
}

tensor::View view_of(const shmemx_tensor_t* given, const char* role) {
    const tensor::Tensor& tensor = *place_of(given, role);
    return {tensor, window_of(*given)};
}

tensor::Local local_of(const shmemx_tensor_t* given, const char* role) {
    require_made(given, role);
    if (given->storage != nullptr) {
        const tensor::View view = view_of(given, role);
        view.tensor->require_data();
        return {view.elements(), view, view.tensor};
    }
    const tensor::Window window = window_of(*given);
    Strided elements{static_cast<std::byte*>(given->data), static_cast<Element>(given->type), {}};
    tensor::require_element(elements.type);
    for (std::size_t at = 0, axis = most_axes - window.ndim; axis < most_axes; ++at, ++axis) {
        if (__builtin_mul_overflow(given->strides[at], size_of(elements.type),
                                   &elements.steps[axis]))
            fail(Fault::misuse, "the stride ", given->strides[at],
                 " overflows; it counts elements");
    }
    return {elements, window, nullptr};
}

shmemx_tensor_t describe(const Strided& elements, const tensor::Window& window) {
    shmemx_tensor_t made{};
    made.data = elements.data;
    made.type = static_cast<int>(elements.type);
    made.ndim = static_cast<int>(window.ndim);
    made.rank = -1;
    made.team = SHMEM_TEAM_INVALID;
    const auto size = static_cast<std::ptrdiff_t>(made.type != 0 ? size_of(elements.type) : 1);
    for (std::size_t at = 0, axis = most_axes - window.ndim; axis < most_axes; ++at, ++axis) {
        made.shape[at] = window.shape[axis];
        made.valid[at] = window.valid[axis];
        made.offsets[at] = window.offsets[axis];
        made.strides[at] = elements.steps[axis] / size;
    }
    return made;
}

shmemx_tensor_t describe(TensorPlace& tensor, const tensor::Window& window) {
    const Strided elements = tensor->rank >= 0 ? tensor::View(*tensor, window).elements()
                                               : Strided::zeros(Element::none);
    shmemx_tensor_t made = describe(elements, window);
    const Extents& tile = tensor->layout.tile;
    std::copy(tile.end() - made.ndim, tile.end(), made.tile);
    made.rank = tensor->rank;
    made.ranks = tensor->pes.size;
    made.team = static_cast<shmem_team_t>(tensor->team_handle);
    made.storage = &tensor;
    made.serial = tensor->serial;
    return made;
}

shmemx_tensor_t describe(TensorPlace& tensor) {
    return describe(tensor, tensor::Window::whole(tensor->layout.ndim, tensor->layout.shape));
}

}  // namespace isomem::capi

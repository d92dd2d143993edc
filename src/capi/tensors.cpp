#include "capi/tensors.hpp"

#include <cstring>

#include "capi/memory.hpp"
#include "capi/tensor_views.hpp"
#include "stream/kernel_support.hpp"

namespace isomem::capi {
namespace {

void prepare_result(shmemx_tensor_t* result) {
    require_pointer(result, "the place for the result");
    *result = {};
}

shmemx_tensor_t describe_new(TensorPlace& place, shmem_team_t team) {
    place->team_handle = team;
    return describe(place);
}

}  // namespace

int tensor_create(Routine routine, shmem_team_t team, int kind, int type, int ndim,
                  const std::size_t* shape, const std::size_t* tile,
                  shmemx_tensor_t* tensor) noexcept {
    bool has_room = true;
    const int status = status_of<Scope::collective>(routine, world_of(team), [&](World& world) {
        prepare_result(tensor);
        Team* const members = team != SHMEM_TEAM_INVALID ? &team_of(world, team) : nullptr;
        const auto form = members != nullptr
                              ? tensor::Form::checked(Element(type), ndim, shape, tile)
                              : tensor::Form{Element::none, 1, all_ones, all_ones};
        const Deadline deadline = world.control_deadline();
        const auto [place, allocation] =
            world.tensors().create(members, form, is_device_heap(kind));
        explain_refusal(routine, world, allocation);
        has_room = place != nullptr;
        if (has_room) *tensor = describe_new(*place, team);
    });
    return has_room ? status : SHMEMX_ERROR_EXHAUSTED;
}

int tensor_create_signal(Routine routine, shmem_team_t team, int kind, std::size_t count,
                         shmemx_tensor_t* tensor) noexcept {
    const std::size_t one = 1;
    return tensor_create(routine, team, kind, SHMEMX_TYPE_NONE, 1, &count, &one, tensor);
}

int tensor_create_at(Routine routine, shmem_team_t team, void* memory, std::size_t size, int type,
                     int ndim, const std::size_t* shape, const std::size_t* tile,
                     shmemx_tensor_t* tensor) noexcept {
    return status_of<Scope::collective>(routine, world_of(team), [&](World& world) {
        prepare_result(tensor);
        const Deadline deadline = world.control_deadline();
        *tensor = describe_new(
            world.tensors().create_at(team_of(world, team),
                                      tensor::Form::checked(Element(type), ndim, shape, tile),
                                      {static_cast<std::byte*>(memory), size}),
            team);
    });
}

int tensor_footprint(Routine routine, int ranks, int type, int ndim, const std::size_t* shape,
                     const std::size_t* tile, std::size_t* size) noexcept {
    return status_of<Scope::local>(routine, current_world(), [&](World& /*world*/) {
        require_pointer(size, "the place for the size");
        if (ranks < 1) fail(Fault::misuse, "ranks is ", ranks, "; give the size of the team");
        *size = tensor::Layout(tensor::Form::checked(Element(type), ndim, shape, tile), ranks).size;
    });
}

int tensor_destroy(Routine routine, const shmemx_tensor_t* tensor) noexcept {
    return status_of<Scope::collective>(routine, world_of_tensor(tensor), [&](World& world) {
        const Deadline deadline = world.control_deadline();
        world.tensors().destroy(place_of(tensor, "the tensor"));
    });
}

int tensor_wrap(Routine routine, void* data, int type, int ndim, const std::size_t* shape,
                const std::ptrdiff_t* strides, shmemx_tensor_t* local) noexcept {
    return status_of<Scope::local>(routine, current_world(), [&](World& /*world*/) {
        prepare_result(local);
        const std::size_t axes = tensor::checked_axes(ndim);
        require_pointer(shape, "shape");
        tensor::require_element(Element(type));
        const Extents lengths = tensor::extents_from(shape, axes);
        shmemx_tensor_t made = describe(Strided::packed(data, Element(type), lengths),
                                        tensor::Window::whole(axes, lengths));
        if (strides != nullptr) std::copy_n(strides, axes, made.strides);
        local_of(&made, "the array");
        *local = made;
    });
}

int tensor_view(Routine routine, const shmemx_tensor_t* tensor, const std::size_t* shape,
                const std::size_t* offsets, const std::size_t* valid,
                shmemx_tensor_t* view) noexcept {
    return status_of<Scope::local>(routine, world_of_tensor(tensor), [&](World& /*world*/) {
        require_pointer(view, "the place for the view");
        require_pointer(shape, "shape");
        require_pointer(offsets, "offsets");
        const auto narrowed = [&](const tensor::Window& whole) {
            using tensor::extents_from;
            return whole.narrowed(
                extents_from(shape, whole.ndim), extents_from(offsets, whole.ndim, 0),
                valid != nullptr ? std::optional(extents_from(valid, whole.ndim)) : std::nullopt);
        };
        if (tensor != nullptr && tensor->storage != nullptr) {
            *view =
                describe(place_of(tensor, "the tensor"), narrowed(view_of(tensor, "the tensor")));
            return;
        }
        const tensor::Local whole = local_of(tensor, "the tensor");
        const tensor::Window window = narrowed(whole);
        const Extents within = tensor::extents_from(offsets, whole.ndim, 0);
        *view = describe(volume(window.valid) != 0 ? whole.elements.from(within) : whole.elements,
                         window);
    });
}

int tensor_handle(Routine routine, const shmemx_tensor_t* view,
                  shmemx_tensor_handle_t* handle) noexcept {
    return status_of<Scope::local>(routine, world_of_tensor(view), [&](World& world) {
        const tensor::View checked = view_of(view, "the view");
        require_pointer(handle, "the place for the handle");
        if (!checked.tensor->is_on_device()) {
            fail(Fault::misuse,
                 "the tensor is in the host heap, and kernels use the device's; create "
                 "it with SHMEMX_MEM_DEVICE");
        }
        const device::detail::View made = checked.for_kernels(world.devices().kernels().handle());
        static_assert(sizeof made == sizeof *handle);
        std::memcpy(handle, &made, sizeof made);
    });
}

}  // namespace isomem::capi

// Between a program's shmemx_tensor_t and the views of the core.
#pragma once

#include "capi/boundary.hpp"
#include "tensor/view.hpp"

namespace isomem::capi {

/// A tensor belongs to its own world, whichever is current.
World* world_of_tensor(const shmemx_tensor_t* given) noexcept;

// These fail for what is not of that kind. `role` names the argument.

TensorPlace& place_of(const shmemx_tensor_t* given, const char* role);
tensor::View view_of(const shmemx_tensor_t* given, const char* role);
tensor::Local local_of(const shmemx_tensor_t* given, const char* role);

shmemx_tensor_t describe(TensorPlace& tensor);
shmemx_tensor_t describe(TensorPlace& tensor, const tensor::Window& window);
shmemx_tensor_t describe(const Strided& elements, const tensor::Window& window);

}  // namespace isomem::capi

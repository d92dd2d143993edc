// For the host: the handle of a tensor, in the type that kernels take.
#pragma once

#include <shmemx.h>

#include "../launch/handles.hpp"
#include "tensor.hpp"

namespace isomem::ISOMEM_BACK_END {

/// Throws LaunchError if it cannot give one.
inline Tensor handle_of(const shmemx_tensor_t& view) {
    shmemx_tensor_handle_t bytes;
    return detail::handle_from<Tensor>(shmemx_tensor_handle(&view, &bytes), bytes, "the tensor");
}

}  // namespace isomem::ISOMEM_BACK_END

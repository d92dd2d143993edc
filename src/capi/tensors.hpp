// Making symmetric tensors, local arrays, and views of both.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

int tensor_create(Routine routine, shmem_team_t team, int kind, int type, int ndim,
                  const std::size_t* shape, const std::size_t* tile,
                  shmemx_tensor_t* tensor) noexcept;
int tensor_create_signal(Routine routine, shmem_team_t team, int kind, std::size_t count,
                         shmemx_tensor_t* tensor) noexcept;
int tensor_create_at(Routine routine, shmem_team_t team, void* memory, std::size_t size, int type,
                     int ndim, const std::size_t* shape, const std::size_t* tile,
                     shmemx_tensor_t* tensor) noexcept;
int tensor_footprint(Routine routine, int ranks, int type, int ndim, const std::size_t* shape,
                     const std::size_t* tile, std::size_t* size) noexcept;
int tensor_destroy(Routine routine, const shmemx_tensor_t* tensor) noexcept;

int tensor_wrap(Routine routine, void* data, int type, int ndim, const std::size_t* shape,
                const std::ptrdiff_t* strides, shmemx_tensor_t* local) noexcept;
int tensor_view(Routine routine, const shmemx_tensor_t* tensor, const std::size_t* shape,
                const std::size_t* offsets, const std::size_t* valid,
                shmemx_tensor_t* view) noexcept;
int tensor_handle(Routine routine, const shmemx_tensor_t* view,
                  shmemx_tensor_handle_t* handle) noexcept;

}  // namespace isomem::capi

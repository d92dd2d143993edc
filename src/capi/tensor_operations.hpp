// What is done with tensors, at once or in a stream's order.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

int tensor_put(Routine routine, const shmemx_tensor_t* dest, const shmemx_tensor_t* source, int op,
               int rank, const shmemx_order_t* order) noexcept;
int tensor_put_signal(Routine routine, const shmemx_tensor_t* dest, const shmemx_tensor_t* source,
                      int op, int row, std::int64_t value, int sig_op, int rank,
                      const shmemx_order_t* order) noexcept;
int tensor_get(Routine routine, const shmemx_tensor_t* dest, const shmemx_tensor_t* source,
               int rank, const shmemx_order_t* order) noexcept;

int tensor_signal(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t value,
                  int sig_op, int rank, const shmemx_order_t* order) noexcept;
int tensor_signal_all(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t value,
                      int sig_op, const shmemx_order_t* order) noexcept;
int tensor_wait_until(Routine routine, const shmemx_tensor_t* view, int row, int cmp,
                      std::int64_t value, const shmemx_order_t* order) noexcept;
int tensor_consume(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t count,
                   const shmemx_order_t* order) noexcept;
int tensor_signal_fetch(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t* values,
                        std::size_t nelems) noexcept;

int tensor_clear_data(Routine routine, const shmemx_tensor_t* view,
                      const shmemx_order_t* order) noexcept;
int tensor_clear_signals(Routine routine, const shmemx_tensor_t* view,
                         const shmemx_order_t* order) noexcept;
int tensor_barrier(Routine routine, const shmemx_tensor_t* tensor,
                   const shmemx_order_t* order) noexcept;

}  // namespace isomem::capi

// Communication on a stream. `size` is that of an element.
#pragma once

#include "capi/rma.hpp"
#include "capi/streams.hpp"
#include "collective/operands.hpp"

namespace isomem::capi::on_stream {

using collective::Operands;

/// The routine's name and its last argument.
struct Order {
    Routine routine;
    shmemx_stream_t stream;
};

void put(Order order, void* dest, const void* source, const Shape& shape, int pe) noexcept;
void get(Order order, void* dest, const void* source, const Shape& shape, int pe) noexcept;
void put_signal(Order order, void* dest, const void* source, const Shape& shape,
                const SignalArguments& signal, int pe) noexcept;
void signal(Order order, const SignalArguments& signal, int pe) noexcept;
void wait_until(Order order, const void* word, std::size_t width, int cmp,
                std::uint64_t value) noexcept;
void quiet(Order order) noexcept;

int sync(Order order, shmem_team_t team) noexcept;
int barrier(Order order, shmem_team_t team) noexcept;
int broadcast(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
              std::size_t size, int root) noexcept;
int fcollect(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
             std::size_t size) noexcept;
int alltoall(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
             std::size_t size) noexcept;
int reduce(Order order, shmem_team_t team, const Operands& operands) noexcept;
int reduce_scatter(Order order, shmem_team_t team, const Operands& operands) noexcept;

}  // namespace isomem::capi::on_stream

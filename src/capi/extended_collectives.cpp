#include "capi/extended_collectives.hpp"

namespace isomem::capi {

static_assert(Element(SHMEMX_TYPE_INT8) == Element::int8 &&
              Element(SHMEMX_TYPE_UINT8) == Element::uint8 &&
              Element(SHMEMX_TYPE_HALF) == Element::float16 &&
              Element(SHMEMX_TYPE_FLOAT) == Element::float32 &&
              Element(SHMEMX_TYPE_COMPLEXD) == Element::complex128);
static_assert(ReduceOp(SHMEMX_OP_AND) == ReduceOp::bit_and &&
              ReduceOp(SHMEMX_OP_MAX) == ReduceOp::max &&
              ReduceOp(SHMEMX_OP_SUM) == ReduceOp::sum &&
              ReduceOp(SHMEMX_OP_AVG) == ReduceOp::average);

int reduce_scatter(Routine routine, shmem_team_t members, const Operands& operands) noexcept {
    return among(routine, members, [&](Team& team) { collective::reduce_scatter(team, operands); });
}

int gather(Routine routine, shmem_team_t members, void* dest, const void* source, std::size_t count,
           int root, Element type) noexcept {
    return among(routine, members, [&](Team& team) {
        collective::compare_layouts(team, size_of(type));
        collective::gather(team, dest, source, bytes_in(count, size_of(type)), root);
    });
}

int scatter(Routine routine, shmem_team_t members, void* dest, const void* source,
            std::size_t count, int root, Element type) noexcept {
    return among(routine, members, [&](Team& team) {
        collective::compare_layouts(team, size_of(type));
        collective::scatter(team, dest, source, bytes_in(count, size_of(type)), root);
    });
}

int alltoall_counts(Routine routine, shmem_team_t members, void* dest,
                    const std::size_t* dest_counts, const std::size_t* dest_offsets,
                    const void* source, const std::size_t* source_counts,
                    const std::size_t* source_offsets, Element type) noexcept {
    return among(routine, members, [&](Team& team) {
        collective::alltoall_counts(team, dest, {dest_counts, dest_offsets}, source,
                                    {source_counts, source_offsets}, size_of(type));
    });
}

int send(Routine routine, shmem_team_t members, const void* source, std::size_t count, int pe,
         Element type) noexcept {
    return status_of<Scope::collective>(routine, world_of(members), [&](World& world) {
        collective::send(team_of(world, members), source, bytes_in(count, size_of(type)), pe);
    });
}

int recv(Routine routine, shmem_team_t members, void* dest, std::size_t count, int pe,
         Element type) noexcept {
    return status_of<Scope::collective>(routine, world_of(members), [&](World& world) {
        collective::receive(team_of(world, members), dest, bytes_in(count, size_of(type)), pe);
    });
}

}  // namespace isomem::capi

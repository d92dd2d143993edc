#include "capi/collectives.hpp"

#include "capi/rma.hpp"
#include "collective/movement.hpp"

namespace isomem::capi {

int sync(Routine routine, const Members& members) noexcept {
    return members.run(routine, [](Team& team) { team.board().step({}); });
}

int barrier(Routine routine, const Members& members) noexcept {
    return members.run(routine, [](Team& team) {
        require_world().default_context().drain();
        team.board().step({});
    });
}

int broadcast(Routine routine, const Members& members, void* dest, const void* source,
              std::size_t count, std::size_t size, int root) noexcept {
    using collective::RootDest;
    return members.run(routine, [&](Team& team) {
        collective::broadcast(team, dest, source, bytes_in(count, size), root,
                              members.is_active_set() ? RootDest::untouched : RootDest::written);
    });
}

int collect(Routine routine, const Members& members, void* dest, const void* source,
            std::size_t count, std::size_t size) noexcept {
    return members.run(routine, [&](Team& team) {
        collective::collect(team, dest, source, bytes_in(count, size));
    });
}

int fcollect(Routine routine, const Members& members, void* dest, const void* source,
             std::size_t count, std::size_t size) noexcept {
    return members.run(routine, [&](Team& team) {
        collective::fcollect(team, dest, source, bytes_in(count, size));
    });
}

int alltoall(Routine routine, const Members& members, void* dest, const void* source,
             std::size_t count, std::size_t size) noexcept {
    return members.run(routine, [&](Team& team) {
        collective::alltoall(team, dest, source, bytes_in(count, size));
    });
}

int alltoalls(Routine routine, const Members& members, void* dest, const void* source,
              std::size_t count, std::size_t size, std::ptrdiff_t dest_stride,
              std::ptrdiff_t source_stride) noexcept {
    return members.run(routine, [&](Team& team) {
        if (dest_stride < 1 || source_stride < 1) {
            fail(Fault::misuse, "the strides are ", dest_stride, " and ", source_stride,
                 "; both must be at least 1");
        }
        collective::alltoall_strided(team, dest, source,
                                     Shape{size, 1, count, dest_stride, source_stride}.in_bytes());
    });
}

}  // namespace isomem::capi

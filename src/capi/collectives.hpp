// Barriers and the collectives that move data. `size` is that of an element.
#pragma once

#include "capi/members.hpp"
#include "capi/rma.hpp"
#include "collective/collectives.hpp"

namespace isomem::capi {

template <typename Members>
[[gnu::noinline, gnu::flatten]] int sync(Routine routine, Members members) noexcept {
    return among(routine, members, [](Team& team) { collective::step(team, {}); });
}

template <typename Members>
[[gnu::noinline, gnu::flatten]] int barrier(Routine routine, Members members) noexcept {
    return among(routine, members, [](Team& team) {
        collective::barrier(team, owner_of(team.runtime()).default_context());
    });
}

template <typename Members>
[[gnu::noinline, gnu::flatten]] int broadcast(Routine routine, Members members, void* dest,
                                              const void* source, std::size_t count,
                                              std::size_t size, int root) noexcept {
    using collective::RootDest;
    constexpr RootDest root_dest =
        std::is_same_v<Members, ActiveSet> ? RootDest::untouched : RootDest::written;
    return among(routine, members, [=](Team& team) {
        collective::compare_layouts(team, size);
        collective::broadcast(team, dest, source, bytes_in(count, size), root, root_dest);
    });
}

/// For collect, fcollect and alltoall.
template <void (&algorithm)(Team&, void*, const void*, std::size_t), typename Members>
[[gnu::noinline, gnu::flatten]] int exchange(Routine routine, Members members, void* dest,
                                             const void* source, std::size_t count,
                                             std::size_t size) noexcept {
    return among(routine, members, [=](Team& team) {
        collective::compare_layouts(team, size);
        algorithm(team, dest, source, bytes_in(count, size));
    });
}

template <typename Members>
[[gnu::noinline, gnu::flatten]] int alltoalls(Routine routine, Members members, void* dest,
                                              const void* source, std::size_t count,
                                              std::size_t size, std::ptrdiff_t dest_stride,
                                              std::ptrdiff_t source_stride) noexcept {
    return among(routine, members, [=](Team& team) {
        if (dest_stride < 1 || source_stride < 1) {
            fail(Fault::misuse, "the strides are ", dest_stride, " and ", source_stride,
                 "; both must be at least 1");
        }
        collective::compare_layouts(team, size, dest_stride);
        collective::alltoall_strided(team, dest, source,
                                     Shape{size, 1, count, dest_stride, source_stride}.in_bytes());
    });
}

}  // namespace isomem::capi

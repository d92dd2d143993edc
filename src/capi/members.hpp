// The PEs of a collective call: a team's handle, or a deprecated active set.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

struct ActiveSet {
    int start;
    int log_stride;
    int size;
    long* sync;
};

/// Runs `body` on the members' team, and gives the routine's status.
template <typename Body>
[[gnu::always_inline]] inline int among(Routine routine, shmem_team_t team, Body body) noexcept {
    return status_of<Scope::collective>(routine, world_of(team), [&](World& world) {
        Team& members = team_of(world, team);
        members.await_streams();
        body(members);
    });
}

template <typename Body>
int among(Routine routine, ActiveSet set, Body body) noexcept {
    return status_of<Scope::collective>(routine, current_world(), [&](World& world) {
        const auto lease =
            world.active_sets().acquire(set.start, set.log_stride, set.size, set.sync);
        this_call.team = lease.team;
        body(*lease.team);
    });
}

}  // namespace isomem::capi

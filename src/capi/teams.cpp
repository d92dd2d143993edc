#include "capi/teams.hpp"

#include "base/arguments.hpp"

namespace isomem::capi {
namespace {

/// Clears the handle, and gives the number of contexts that is asked for.
int prepare(const NewTeam& team) {
    require_pointer(team.handle, "the place for the new team");
    *team.handle = SHMEM_TEAM_INVALID;
    if ((team.mask & SHMEM_TEAM_NUM_CONTEXTS) == 0) return 0;
    require_pointer(team.config, "config");
    return team.config->num_contexts;
}

shmem_team_t handle_of(TeamPlace* place) { return reinterpret_cast<shmem_team_t>(place); }

/// A split that cannot be made is an ordinary failure. `split` returns whether it was made.
template <typename Split>
int split_status(Routine routine, shmem_team_t parent, Split split) noexcept {
    const bool made = guarded<Scope::collective>(routine, world_of(parent), [&](World& world) {
        try {
            const Deadline deadline = world.control_deadline();
            return split(world);
        } catch (const Error& error) {
            if (error.fault() != Fault::exhausted) throw;
            explain(routine, error.what(), world.runtime().rank, LogLevel::debug);
            return false;
        }
    });
    return made ? 0 : 1;
}

}  // namespace

int team_my_pe(Routine routine, shmem_team_t team) noexcept {
    return guarded(routine, world_of(team), [&](World& world) {
        return team == SHMEM_TEAM_INVALID ? -1 : team_of(world, team).me();
    });
}

int team_n_pes(Routine routine, shmem_team_t team) noexcept {
    return guarded(routine, world_of(team), [&](World& world) {
        return team == SHMEM_TEAM_INVALID ? -1 : team_of(world, team).size();
    });
}

int team_get_config(Routine routine, shmem_team_t team, long mask,
                    shmem_team_config_t* config) noexcept {
    if (team == SHMEM_TEAM_INVALID) return 1;
    return status_of<Scope::local>(routine, world_of(team), [&](World& world) {
        const int num_contexts = team_of(world, team).num_contexts();
        if ((mask & SHMEM_TEAM_NUM_CONTEXTS) == 0) return;
        require_pointer(config, "config");
        config->num_contexts = num_contexts;
    });
}

int team_translate_pe(Routine routine, shmem_team_t from, int pe, shmem_team_t to) noexcept {
    return guarded(routine, world_of(is_predefined(from) ? to : from), [&](World& world) {
        if (from == SHMEM_TEAM_INVALID || to == SHMEM_TEAM_INVALID) return -1;
        if (&team_of(world, to).runtime() != &world.runtime())
            fail(Fault::misuse, "the two teams belong to different worlds");
        const PeSet& known = team_of(world, from).pes();
        return known.has_member(pe) ? team_of(world, to).pes().member_of(known.pe_of(pe)) : -1;
    });
}

int team_split_strided(Routine routine, shmem_team_t parent, int start, int stride, int size,
                       NewTeam team) noexcept {
    return split_status(routine, parent, [&](World& world) {
        const int num_contexts = prepare(team);
        if (parent == SHMEM_TEAM_INVALID) return false;
        *team.handle = handle_of(world.splits().split_strided(team_of(world, parent),
                                                              {start, stride, size}, num_contexts));
        return true;
    });
}

int team_split_2d(Routine routine, shmem_team_t parent, int xrange, NewTeam row,
                  NewTeam column) noexcept {
    return split_status(routine, parent, [&](World& world) {
        const std::array num_contexts{prepare(row), prepare(column)};
        if (parent == SHMEM_TEAM_INVALID) return false;
        const auto places = world.splits().split_2d(team_of(world, parent), xrange, num_contexts);
        *row.handle = handle_of(places[0]);
        *column.handle = handle_of(places[1]);
        return true;
    });
}

void team_destroy(Routine routine, shmem_team_t team) noexcept {
    if (team == SHMEM_TEAM_INVALID) return;
    guarded<Scope::collective>(routine, world_of(team), [&](World& world) {
        team_of(world, team);
        if (is_predefined(team)) {
            fail(Fault::misuse, team == SHMEM_TEAM_WORLD ? "SHMEM_TEAM_WORLD" : "SHMEM_TEAM_SHARED",
                 " is predefined; destroy only teams that came from a split");
        }
        world.destroy_team(place_of(team));
    });
}

}  // namespace isomem::capi

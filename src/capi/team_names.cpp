#include "capi/team_names.hpp"

namespace isomem::capi {

static_assert(TeamNames::longest < SHMEM_MAX_NAME_LEN);

int team_set_name(Routine routine, shmem_team_t team, const char* name) noexcept {
    return status_of<Scope::local>(routine, world_of(team), [&](World& world) {
        Team& named = team_of(world, team);
        require_pointer(name, "the name");
        world.team_names().give(team, name);
        named.set_name(name);
    });
}

int team_get_name(Routine routine, shmem_team_t team, char* name) noexcept {
    return status_of<Scope::local>(routine, world_of(team), [&](World& world) {
        team_of(world, team);
        require_pointer(name, "the place for the name");
        name[world.team_names().name_of(team).copy(name, TeamNames::longest)] = '\0';
    });
}

// A name that is not known is an ordinary failure, since only a team's members have it.
int team_find(Routine routine, const char* name, shmem_team_t* team, int* rank) noexcept {
    bool is_unknown = false;
    const int status = status_of<Scope::local>(routine, current_world(), [&](World& world) {
        require_pointer(name, "the name");
        require_pointer(team, "the place for the team");
        *team = SHMEM_TEAM_INVALID;
        try {
            *team = static_cast<shmem_team_t>(world.team_names().find(name));
        } catch (const Error& error) {
            explain(routine, error.what(), world.runtime().rank, LogLevel::debug);
            is_unknown = true;
        }
        if (rank != nullptr) *rank = is_unknown ? -1 : team_of(world, *team).me();
    });
    return is_unknown ? SHMEMX_ERROR_MISUSE : status;
}

}  // namespace isomem::capi

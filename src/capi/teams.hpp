// Teams.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

/// What a split is to make, and where its handle goes.
struct NewTeam {
    const shmem_team_config_t* config;
    long mask;
    shmem_team_t* handle;
};

int team_my_pe(Routine routine, shmem_team_t team) noexcept;
int team_n_pes(Routine routine, shmem_team_t team) noexcept;
int team_get_config(Routine routine, shmem_team_t team, long mask,
                    shmem_team_config_t* config) noexcept;
int team_translate_pe(Routine routine, shmem_team_t from, int pe, shmem_team_t to) noexcept;
int team_split_strided(Routine routine, shmem_team_t parent, int start, int stride, int size,
                       NewTeam team) noexcept;
int team_split_2d(Routine routine, shmem_team_t parent, int xrange, NewTeam row,
                  NewTeam column) noexcept;
void team_destroy(Routine routine, shmem_team_t team) noexcept;

}  // namespace isomem::capi

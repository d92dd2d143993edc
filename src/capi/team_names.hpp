// Naming teams, and finding them by name.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

int team_set_name(Routine routine, shmem_team_t team, const char* name) noexcept;
int team_get_name(Routine routine, shmem_team_t team, char* name) noexcept;
int team_find(Routine routine, const char* name, shmem_team_t* team, int* rank) noexcept;

}  // namespace isomem::capi

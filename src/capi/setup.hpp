// Set-up and queries.
#pragma once

#include "capi/boundary.hpp"
#include "capi/teams.hpp"

namespace isomem::capi {

void init(Routine routine) noexcept;
int init_thread(Routine routine, int requested, int* provided) noexcept;
void start_once(Routine routine, int ignored) noexcept;
void finalize(Routine routine) noexcept;
[[noreturn]] void global_exit(int status);

void query_initialized(int* initialized) noexcept;
void query_thread(int* provided) noexcept;
int pe_accessible(Routine routine, int pe) noexcept;
int addr_accessible(Routine routine, const void* address, int pe) noexcept;
void* team_ptr(shmem_team_t team, const void* address, int pe) noexcept;
void info_get_version(int* major, int* minor) noexcept;
void info_get_name(char* name) noexcept;

}  // namespace isomem::capi

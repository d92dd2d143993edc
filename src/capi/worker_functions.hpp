// Functions in C that a session's workers run, and what those may call.
#pragma once

#include "capi/session_boundary.hpp"

namespace isomem::capi {

const session::Bindings& worker_bindings();

int worker_register(Routine routine, const char* name, shmemx_function_t callee,
                    void* context) noexcept;
int worker_return(Routine routine, shmemx_value_t* value) noexcept;
int worker_error(Routine routine, const char* message) noexcept;
int worker_keep(Routine routine, int index, shmemx_value_t* value) noexcept;
shmem_team_t worker_group() noexcept;

}  // namespace isomem::capi

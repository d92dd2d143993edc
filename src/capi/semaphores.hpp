// Semaphores between two PEs.
#pragma once

#include <limits>

#include "capi/boundary.hpp"

namespace isomem::capi {

int semaphore_create(Routine routine, int pe, int tag, int kind,
                     shmemx_semaphore_t* semaphore) noexcept;
int semaphore_destroy(Routine routine, shmemx_semaphore_t semaphore) noexcept;

int semaphore_signal(Routine routine, shmemx_semaphore_t semaphore) noexcept;
int semaphore_wait_for(Routine routine, shmemx_semaphore_t semaphore, double seconds) noexcept;
int semaphore_poll(Routine routine, shmemx_semaphore_t semaphore) noexcept;

inline int semaphore_wait(Routine routine, shmemx_semaphore_t semaphore) noexcept {
    return semaphore_wait_for(routine, semaphore, std::numeric_limits<double>::infinity());
}

int semaphore_handle(Routine routine, shmemx_semaphore_t semaphore,
                     shmemx_semaphore_handle_t* handle) noexcept;

}  // namespace isomem::capi

// Contexts, their sessions, and ordering.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

int ctx_create(Routine routine, shmem_team_t team, long options, shmem_ctx_t* ctx) noexcept;
void ctx_destroy(Routine routine, shmem_ctx_t ctx) noexcept;
int ctx_get_team(Routine routine, shmem_ctx_t ctx, shmem_team_t* team) noexcept;
void ctx_session_start(Routine routine, shmem_ctx_t ctx, long options,
                       const shmem_ctx_session_config_t* config, long mask) noexcept;
void ctx_session_stop(Routine routine, shmem_ctx_t ctx) noexcept;
void pe_quiet(Routine routine, shmem_ctx_t ctx, const int* pes, std::size_t count) noexcept;

void fence_in_general(Routine routine, shmem_ctx_t ctx) noexcept;
void quiet_in_general(Routine routine, shmem_ctx_t ctx) noexcept;

[[gnu::always_inline]] inline bool is_idle(shmem_ctx_t ctx) noexcept {
    World* const world = world_of(ctx);
    const Context* const context = world != nullptr ? find_context(*world, ctx) : nullptr;
    return context != nullptr && !context->is_busy();
}

[[gnu::always_inline]] inline void fence(Routine routine, shmem_ctx_t ctx) noexcept {
    if (!is_idle(ctx)) [[unlikely]] {
        return fence_in_general(routine, ctx);
    }
    order_stores();
}

[[gnu::always_inline]] inline void quiet(Routine routine, shmem_ctx_t ctx) noexcept {
    if (!is_idle(ctx)) [[unlikely]] {
        return quiet_in_general(routine, ctx);
    }
    complete_stores();
}

}  // namespace isomem::capi

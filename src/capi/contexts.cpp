#include "capi/contexts.hpp"

#include <new>

#include "base/arguments.hpp"

namespace isomem::capi {
namespace {

template <typename Action>
void unless_invalid(Routine routine, shmem_ctx_t ctx, Action action) noexcept {
    if (ctx == SHMEM_CTX_INVALID) return;
    guarded(routine, world_of(ctx), [&](World& world) { action(context_of(world, ctx)); });
}

}  // namespace

int ctx_create(Routine routine, shmem_team_t team, long options, shmem_ctx_t* ctx) noexcept {
    const bool created = guarded(routine, world_of(team), [&](World& world) {
        require_pointer(ctx, "the place for the new context");
        *ctx = SHMEM_CTX_INVALID;
        if (team == SHMEM_TEAM_INVALID) return false;
        try {
            const bool is_private = (options & (SHMEM_CTX_PRIVATE | SHMEM_CTX_SERIALIZED)) != 0;
            *ctx = reinterpret_cast<shmem_ctx_t>(
                &world.create_context(team_of(world, team), team, is_private));
            return true;
        } catch (const std::bad_alloc&) {
            set_fixed_error_message("there is no memory for another context; destroy some");
            return false;
        }
    });
    return created ? 0 : 1;
}

void ctx_destroy(Routine routine, shmem_ctx_t ctx) noexcept {
    unless_invalid(routine, ctx, [&](Context& context) {
        if (ctx == SHMEM_CTX_DEFAULT) {
            fail(Fault::misuse, "SHMEM_CTX_DEFAULT is predefined; destroy only created contexts");
        }
        owner_of(context.runtime()).destroy_context(place_of(ctx));
    });
}

int ctx_get_team(Routine routine, shmem_ctx_t ctx, shmem_team_t* team) noexcept {
    const bool found = guarded(routine, world_of(ctx), [&](World& world) {
        require_pointer(team, "the place for the team");
        *team = ctx == SHMEM_CTX_INVALID ? SHMEM_TEAM_INVALID
                : ctx == SHMEM_CTX_DEFAULT
                    ? SHMEM_TEAM_WORLD
                    : static_cast<shmem_team_t>(context_of(world, ctx).team());
        return *team != SHMEM_TEAM_INVALID;
    });
    return found ? 0 : 1;
}

// A session lets a transport delay operations in order to combine them. A network does that
// anyway, and on mapped memory there is nothing to gain, so only the arguments need checking.
void ctx_session_start(Routine routine, shmem_ctx_t ctx, long /*options*/,
                       const shmem_ctx_session_config_t* config, long mask) noexcept {
    unless_invalid(routine, ctx, [&](Context& /*context*/) {
        if ((mask & SHMEM_CTX_SESSION_TOTAL_OPS) != 0) require_pointer(config, "config");
    });
}

void ctx_session_stop(Routine routine, shmem_ctx_t ctx) noexcept {
    unless_invalid(routine, ctx, [](Context& context) { context.runtime().routes.flush(); });
}

void pe_quiet(Routine routine, shmem_ctx_t ctx, const int* pes, std::size_t count) noexcept {
    unless_invalid(routine, ctx, [&](Context& context) {
        require_buffer(pes, bytes_in(count, sizeof *pes), "target_pes");
        if (count != 0) context.quiet({pes, count});
    });
}

void fence_in_general(Routine routine, shmem_ctx_t ctx) noexcept {
    unless_invalid(routine, ctx, [](Context& context) { context.fence(); });
}

void quiet_in_general(Routine routine, shmem_ctx_t ctx) noexcept {
    unless_invalid(routine, ctx, [](Context& context) { context.quiet(); });
}

}  // namespace isomem::capi

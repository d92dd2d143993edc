// Where C meets the core: handles become objects, and exceptions become reports.
#pragma once

#include <pshmem.h>
#include <pshmemx.h>

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "world/current.hpp"
#include "world/world.hpp"

namespace isomem::capi {

/// The name by which the program called.
using Routine = const char*;

/// Whether other PEs wait for this call, and so must learn if it fails.
enum class Scope { local, collective };

/// Sends the exception being handled to the error handler, which usually ends the job.
[[gnu::cold]] void report_failure(Routine routine, Scope scope) noexcept;

/// Prints a line about a failure that the routine reports by value.
void explain(Routine routine, std::string_view reason);

[[noreturn]] void refuse_without_world();

[[gnu::always_inline]] inline World& require_world() {
    World* const world = current_world();
    if (world == nullptr) [[unlikely]] {
        refuse_without_world();
    }
    return *world;
}

/// Runs `body` on the current world. If it fails and the handler returns, the result is zero.
template <Scope scope = Scope::local, typename Body>
[[gnu::always_inline]] inline auto guarded(Routine routine, Body body) noexcept {
    try {
        return body(require_world());
    } catch (...) {
        report_failure(routine, scope);
    }
    return std::invoke_result_t<Body, World&>();
}

/// Likewise for a routine that returns a status, which is then nonzero.
template <Scope scope, typename Body>
[[gnu::always_inline]] inline int status_of(Routine routine, Body body) noexcept {
    return guarded<scope>(routine, [&](World& world) { return body(world), true; }) ? 0 : 1;
}

template <typename... Arguments>
void ignore(Arguments... /*arguments*/) noexcept {}

// A handle is a small number for what is predefined, and otherwise the address of a pool's place.

inline bool is_predefined(const void* handle) noexcept {
    return reinterpret_cast<std::uintptr_t>(handle) < 4 * kib;
}

inline ContextPlace& place_of(shmem_ctx_t ctx) { return *reinterpret_cast<ContextPlace*>(ctx); }
inline TeamPlace& place_of(shmem_team_t team) { return *reinterpret_cast<TeamPlace*>(team); }

/// Null for a handle that is invalid or was destroyed.
[[gnu::always_inline]] inline Context* find_context(World& world, shmem_ctx_t ctx) noexcept {
    if (ctx == SHMEM_CTX_DEFAULT) return &world.default_context();
    if (is_predefined(ctx)) return nullptr;
    ContextPlace& place = place_of(ctx);
    return place ? &*place : nullptr;
}

[[gnu::always_inline]] inline Team* find_team(World& world, shmem_team_t team) noexcept {
    if (team == SHMEM_TEAM_WORLD) return &world.world_team();
    if (team != SHMEM_TEAM_SHARED && is_predefined(team)) return nullptr;
    TeamPlace& place = team == SHMEM_TEAM_SHARED ? world.shared_team() : place_of(team);
    return place ? &*place : nullptr;
}

Context& context_of(World& world, shmem_ctx_t ctx);
[[noreturn]] void refuse_team(shmem_team_t team);

[[gnu::always_inline]] inline Team& team_of(World& world, shmem_team_t team) {
    Team* const found = find_team(world, team);
    if (found == nullptr) [[unlikely]] {
        refuse_team(team);
    }
    return *found;
}

/// The fast path: where a range is on a mapped peer, or null if anything at all is unusual.
template <bool aligned_word = false>
[[gnu::always_inline]] inline std::byte* direct(shmem_ctx_t ctx, const void* address,
                                                std::size_t bytes, int pe) noexcept {
    World* const world = current_world();
    if (world == nullptr) [[unlikely]] {
        return nullptr;
    }
    if (ctx == SHMEM_CTX_DEFAULT)
        return world->runtime().routes.direct<aligned_word>(address, bytes, pe);
    const Context* const context = find_context(*world, ctx);
    return context != nullptr ? context->direct(address, bytes, pe) : nullptr;
}

}  // namespace isomem::capi

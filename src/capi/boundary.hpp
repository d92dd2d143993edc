// Where C meets the core: handles become objects, and exceptions become reports.
#pragma once

#include <pshmem.h>
#include <pshmemx.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "world/current.hpp"
#include "world/world.hpp"

namespace isomem::capi {

/// The name by which the program called.
using Routine = const char*;

/// Whether other PEs wait for this call, and so must learn if it fails. One that only watches its
/// own memory can also be interrupted without harm.
enum class Scope { watching, local, collective };

constexpr int code_of(Fault fault) { return static_cast<int>(fault) + 1; }

/// Sends the exception being handled to the error handler, which usually ends the job. The world
/// may be null. Gives the code.
[[gnu::cold]] int report_failure(Routine routine, Scope scope, World* world) noexcept;

/// Logs why a routine reports a failure by value, and keeps that for error_message().
void explain(Routine routine, std::string_view reason, std::optional<int> pe,
             LogLevel level = LogLevel::error);

/// Likewise for the exception being handled. Gives the code.
int explain_failure(Routine routine, std::optional<int> pe = std::nullopt) noexcept;

const char* error_message() noexcept;
void set_error_message(const std::string& sentence);
/// For when there is no memory for a copy.
void set_fixed_error_message(const char* sentence) noexcept;

/// Nothing for INFINITY. Fails if it is negative.
inline std::optional<Clock::duration> span_of_timeout(double seconds,
                                                      const char* name = "the timeout") {
    constexpr double for_ever = 1e9;
    if (!(seconds >= 0))
        fail(Fault::misuse, name, " is negative or NaN; give seconds, or INFINITY");
    if (seconds >= for_ever) return std::nullopt;
    return std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// For a routine that needs no world, and returns a code.
template <typename Body>
int by_value(Routine routine, Body body) noexcept {
    try {
        body();
        return SHMEMX_SUCCESS;
    } catch (...) {
        return explain_failure(routine);
    }
}

[[noreturn]] void refuse_without_world();

[[gnu::always_inline]] inline World& require(World* world) {
    if (world == nullptr) [[unlikely]] {
        refuse_without_world();
    }
    return *world;
}

[[gnu::always_inline]] inline Recorder* recorder_of(World* world) noexcept {
    return world != nullptr ? world->runtime().recorder.get() : nullptr;
}

/// Runs `body` on the world. If it fails and the handler returns, the result is zero.
template <Scope scope = Scope::local, typename Body>
[[gnu::always_inline]] inline auto guarded(Routine routine, World* world, Body body) noexcept {
    const CallScope call(routine, recorder_of(world));
    try {
        return body(require(world));
    } catch (...) {
        report_failure(routine, scope, world);
    }
    return std::invoke_result_t<Body, World&>();
}

template <Scope scope = Scope::local, typename Body>
[[gnu::always_inline]] inline auto guarded(Routine routine, Body body) noexcept {
    return guarded<scope>(routine, current_world(), body);
}

/// Likewise for a routine that returns a status, which is then the error's code.
template <Scope scope, typename Body>
[[gnu::always_inline]] inline int status_of(Routine routine, World* world, Body body) noexcept {
    const CallScope call(routine, recorder_of(world));
    try {
        body(require(world));
        return SHMEMX_SUCCESS;
    } catch (...) {
        return report_failure(routine, scope, world);
    }
}

template <typename... Arguments>
void ignore(Arguments... /*arguments*/) noexcept {}

// A handle is a small number for what is predefined, and otherwise the address of a pool's place.

inline bool is_predefined(const void* handle) noexcept {
    return reinterpret_cast<std::uintptr_t>(handle) < 4 * kib;
}

inline ContextPlace& place_of(shmem_ctx_t ctx) { return *reinterpret_cast<ContextPlace*>(ctx); }
inline TeamPlace& place_of(shmem_team_t team) { return *reinterpret_cast<TeamPlace*>(team); }

inline World& owner_of(Runtime& runtime) { return *static_cast<World*>(runtime.owner); }

/// A created team or context belongs to its own world, whichever is current.
template <typename Handle>
[[gnu::always_inline]] inline World* world_of(Handle handle) noexcept {
    if (is_predefined(handle) || !place_of(handle)) [[likely]] {
        return current_world();
    }
    return &owner_of(place_of(handle)->runtime());
}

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
template <bool atomic_word = false>
[[gnu::always_inline]] inline std::byte* direct(shmem_ctx_t ctx, const void* address,
                                                std::size_t bytes, int pe) noexcept {
    if (ctx != SHMEM_CTX_DEFAULT) {
        return !is_predefined(ctx) && place_of(ctx)
                   ? place_of(ctx)->direct<atomic_word>(address, bytes, pe)
                   : nullptr;
    }
    World* const world = current_world();
    if (world == nullptr) [[unlikely]] {
        return nullptr;
    }
    return world->runtime().routes.direct<atomic_word>(address, bytes, pe);
}

}  // namespace isomem::capi

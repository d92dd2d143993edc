// The handles of registered memory, semaphores and channels. Each belongs to its own world.
#pragma once

#include <cstring>
#include <utility>

#include "capi/boundary.hpp"
#include "channel/caller.hpp"
#include "channel/hub.hpp"

namespace isomem::capi {

/// What a handle stands for.
template <typename Handle>
struct Behind;

template <>
struct Behind<shmemx_memory_t> {
    using Object = channel::Memory;
    static constexpr const char* name = "the memory";
    static constexpr const char* end = "deregistered";
};

template <typename Type>
struct Destructible {
    using Object = Type;
    static constexpr const char* end = "destroyed";
};

template <>
struct Behind<shmemx_semaphore_t> : Destructible<channel::Semaphore> {
    static constexpr const char* name = "the semaphore";
};
template <>
struct Behind<shmemx_memory_channel_t> : Destructible<channel::MemoryChannel> {
    static constexpr const char* name = "the memory channel";
};
template <>
struct Behind<shmemx_proxy_t> : Destructible<channel::ProxyService> {
    static constexpr const char* name = "the proxy service";
};
template <>
struct Behind<shmemx_proxy_channel_t> : Destructible<channel::BoundChannel> {
    static constexpr const char* name = "the proxy channel";
};

template <typename Handle>
using ObjectOf = typename Behind<Handle>::Object;
template <typename Handle>
using HeldBy = channel::Held<ObjectOf<Handle>>;

/// Null unless the handle is a live one.
template <typename Handle>
[[gnu::always_inline]] inline HeldBy<Handle>* find_held(Handle handle) noexcept {
    if (is_predefined(handle)) return nullptr;
    auto& place = *reinterpret_cast<std::optional<HeldBy<Handle>>*>(handle);
    return place ? &*place : nullptr;
}

template <typename Handle>
[[gnu::always_inline]] inline World* world_holding(Handle handle) noexcept {
    const HeldBy<Handle>* const held = find_held(handle);
    return held != nullptr ? &owner_of(held->hub->runtime) : current_world();
}

template <typename Handle>
[[gnu::always_inline]] inline const std::shared_ptr<ObjectOf<Handle>>& object_of(World& world,
                                                                                 Handle handle) {
    using Kind = Behind<Handle>;
    const HeldBy<Handle>* const held = find_held(handle);
    if (handle == nullptr)
        fail(Fault::misuse, Kind::name, " is NULL; check that making it succeeded");
    if (held == nullptr) fail(Fault::misuse, Kind::name, " has been ", Kind::end);
    if (held->hub->runtime.owner != &world)
        fail(Fault::misuse, Kind::name, " belongs to another world than the first argument");
    return held->object;
}

/// Runs `body` on the handle's object.
template <Scope scope = Scope::watching, typename Handle, typename Body>
[[gnu::always_inline]] inline int on_object(Routine routine, Handle handle, Body body) noexcept {
    return status_of<scope>(routine, world_holding(handle),
                            [&](World& world) { body(*object_of(world, handle)); });
}

/// Likewise for a routine that returns what `body` does.
template <typename Handle, typename Body>
auto ask_object(Routine routine, Handle handle, Body body) noexcept {
    return guarded<Scope::watching>(routine, world_holding(handle),
                                    [&](World& world) { return body(*object_of(world, handle)); });
}

/// `make` gives the object for a new handle. Nothing is made if there is no place for that.
template <typename Handle, typename Make>
int create_handle(Routine routine, World* owner, Handle* handle, Make make) noexcept {
    return status_of<Scope::watching>(routine, owner, [&](World& world) {
        require_pointer(handle, "the place for the handle");
        *handle = nullptr;
        world.runtime().health.check();
        const Deadline deadline = world.control_deadline();
        channel::Hub& hub = world.channels();
        *handle = reinterpret_cast<Handle>(
            &hub.handles<ObjectOf<Handle>>().create(HeldBy<Handle>{&hub, make(world, hub)}));
    });
}

/// Gives the object, so that it need not end under the pool's lock.
template <typename Handle>
std::shared_ptr<ObjectOf<Handle>> end_handle(World& world, Handle handle) {
    std::shared_ptr<ObjectOf<Handle>> object = object_of(world, handle);
    world.channels().handles<ObjectOf<Handle>>().destroy(
        *reinterpret_cast<std::optional<HeldBy<Handle>>*>(handle));
    return object;
}

template <typename Handle>
int destroy_handle(Routine routine, Handle handle) noexcept {
    return status_of<Scope::local>(routine, world_holding(handle),
                                   [&](World& world) { end_handle(world, handle); });
}

/// Stores what `describe` gives for the handle's object.
template <typename Handle, typename Bytes, typename Describe>
int give_bytes(Routine routine, Handle handle, Bytes* bytes, Describe describe) noexcept {
    return on_object(routine, handle, [&](ObjectOf<Handle>& object) {
        require_pointer(bytes, "the place for the result");
        const auto value = describe(object);
        static_assert(sizeof value == sizeof *bytes);
        std::memcpy(bytes, &value, sizeof value);
    });
}

/// Runs `wait(object, timeout)`, which gives false if the time has run out.
template <typename Handle, typename Wait>
[[gnu::always_inline]] inline int wait_on_object(Routine routine, Handle handle, double seconds,
                                                 Wait wait) noexcept {
    bool is_late = false;
    const int status = on_object(routine, handle, [&](ObjectOf<Handle>& object) {
        world_holding(handle)->settle_sources();
        is_late = !wait(object, span_of_timeout(seconds));
        if (is_late) {
            explain(routine, "the timeout has passed", world_holding(handle)->runtime().rank,
                    LogLevel::debug);
        }
    });
    return is_late ? SHMEMX_ERROR_TIMEOUT : status;
}

}  // namespace isomem::capi

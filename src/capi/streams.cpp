#include "capi/streams.hpp"

#include "world/process.hpp"

namespace isomem::capi {
namespace {

void report_from_stream(Routine routine, Runtime& runtime) noexcept {
    report_failure(routine, Scope::collective, &owner_of(runtime));
}

/// An interrupted wait for a stream harms nothing.
template <typename Body>
int on_device(Routine routine, Body body) noexcept {
    return status_of<Scope::watching>(routine, current_world(),
                                      [&](World& world) { body(world, world.devices().device()); });
}

/// A program may be polling.
template <typename IsDone>
int poll_device(Routine routine, IsDone is_done) noexcept {
    return guarded<Scope::watching>(routine, [&](World& world) {
        const bool done = is_done(world.devices().device());
        world.devices().check();
        if (!done) world.runtime().waiter.missed();
        return done ? 1 : 0;
    });
}

void synchronize(World& world, Stream& stream) {
    world.devices().await([&] { return stream.is_idle(); });
}

}  // namespace

stream::Operations operations_on(Routine routine, World& world, shmemx_stream_t stream) {
    world.runtime().health.check();
    return {world.devices().device().stream(stream),
            world.default_context(),
            {routine, report_from_stream}};
}

int stream_create(Routine routine, shmemx_stream_t* stream) noexcept {
    return on_device(routine, [&](World& /*world*/, Device& device) {
        require_pointer(stream, "the place for the new stream");
        *stream = static_cast<shmemx_stream_t>(device.create_stream());
    });
}

int stream_get_default(Routine routine, shmemx_stream_t* stream) noexcept {
    return on_device(routine, [&](World& /*world*/, Device& device) {
        require_pointer(stream, "the place for the stream");
        *stream = static_cast<shmemx_stream_t>(device.default_stream());
    });
}

int stream_destroy(Routine routine, shmemx_stream_t stream) noexcept {
    return on_device(routine, [&](World& world, Device& device) {
        if (stream == nullptr)
            fail(Fault::misuse, "NULL is the default stream; destroy only created ones");
        synchronize(world, device.stream(stream));
        device.destroy_stream(stream);
    });
}

int stream_synchronize(Routine routine, shmemx_stream_t stream) noexcept {
    return on_device(
        routine, [&](World& world, Device& device) { synchronize(world, device.stream(stream)); });
}

int stream_test(Routine routine, shmemx_stream_t stream) noexcept {
    return poll_device(routine, [&](Device& device) { return device.stream(stream).is_idle(); });
}

int stream_call(Routine routine, shmemx_stream_t stream, shmemx_stream_function_t function,
                void* context) noexcept {
    return stream_call_and_release(routine, stream, function, nullptr, context);
}

int stream_call_and_release(Routine routine, shmemx_stream_t stream,
                            shmemx_stream_function_t function, shmemx_stream_function_t release,
                            void* context) noexcept {
    return on_device(routine, [&](World& world, Device& /*device*/) {
        if (function == nullptr) fail(Fault::misuse, "the function is NULL");
        Registry& worlds = Process::get().worlds();
        operations_on(routine, world, stream)
            .call(
                [&worlds, id = worlds.id_of(&world), function, context] {
                    worlds.choose(id);
                    function(context);
                },
                [release, context] {
                    if (release != nullptr) release(context);
                });
    });
}

int stream_wait_event(Routine routine, shmemx_stream_t stream, shmemx_event_t event) noexcept {
    return on_device(
        routine, [&](World& /*world*/, Device& device) { device.stream(stream).follow(event); });
}

int event_create(Routine routine, shmemx_event_t* event) noexcept {
    return on_device(routine, [&](World& /*world*/, Device& device) {
        require_pointer(event, "the place for the new event");
        *event = static_cast<shmemx_event_t>(device.create_event());
    });
}

int event_destroy(Routine routine, shmemx_event_t event) noexcept {
    return on_device(routine,
                     [&](World& /*world*/, Device& device) { device.destroy_event(event); });
}

int event_record(Routine routine, shmemx_event_t event, shmemx_stream_t stream) noexcept {
    return on_device(
        routine, [&](World& /*world*/, Device& device) { device.stream(stream).record(event); });
}

int event_synchronize(Routine routine, shmemx_event_t event) noexcept {
    return on_device(routine, [&](World& world, Device& device) {
        world.devices().await([&] { return device.has_happened(event); });
    });
}

int event_test(Routine routine, shmemx_event_t event) noexcept {
    return poll_device(routine, [&](Device& device) { return device.has_happened(event); });
}

}  // namespace isomem::capi

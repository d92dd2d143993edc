#include "capi/proxy_channels.hpp"

#include "capi/channel_handles.hpp"
#include "channel/proxy_service.hpp"

namespace isomem::capi {
namespace {

using channel::BoundChannel;
using channel::ProxyService;
using device::detail::flush_step;
using device::detail::put_step;
using device::detail::signal_step;

static_assert(SHMEMX_PROXY_THEN_SIGNAL == signal_step && SHMEMX_PROXY_THEN_FLUSH == flush_step);

unsigned put_and(unsigned flags) {
    if ((flags & ~(signal_step | flush_step)) != 0)
        fail(Fault::misuse, "flags is ", flags, ", which is not made of SHMEMX_PROXY_THEN_ bits");
    return put_step | flags;
}

device::Spot spot(int memory, std::size_t offset) {
    return {static_cast<device::U32>(memory), offset};
}

/// A request that is given up may leave a gap in its queue, so an interrupt breaks the world.
template <typename Handle, typename Body>
int request(Routine routine, Handle handle, Body body) noexcept {
    return on_object<Scope::local>(routine, handle, body);
}

template <typename Handle>
int add_to_table(Routine routine, shmemx_proxy_t proxy, Handle handle, int* id) noexcept {
    return status_of<Scope::local>(routine, world_holding(proxy), [&](World& world) {
        require_pointer(id, "the place for the number");
        *id = object_of(world, proxy)->tables().add(object_of(world, handle));
    });
}

}  // namespace

int proxy_create(Routine routine, shmemx_proxy_t* proxy) noexcept {
    return create_handle(routine, current_world(), proxy, [](World& /*world*/, channel::Hub& hub) {
        return std::make_shared<ProxyService>(hub);
    });
}

int proxy_destroy(Routine routine, shmemx_proxy_t proxy) noexcept {
    return status_of<Scope::local>(routine, world_holding(proxy), [&](World& world) {
        object_of(world, proxy)->close();
        end_handle(world, proxy);
    });
}

int proxy_start(Routine routine, shmemx_proxy_t proxy) noexcept {
    return request(routine, proxy, [](ProxyService& service) { service.start(); });
}

int proxy_stop(Routine routine, shmemx_proxy_t proxy) noexcept {
    return request(routine, proxy, [](ProxyService& service) { service.stop(); });
}

int proxy_add_memory(Routine routine, shmemx_proxy_t proxy, shmemx_memory_t memory,
                     int* id) noexcept {
    return add_to_table(routine, proxy, memory, id);
}

int proxy_add_semaphore(Routine routine, shmemx_proxy_t proxy, shmemx_semaphore_t semaphore,
                        int* id) noexcept {
    return add_to_table(routine, proxy, semaphore, id);
}

int proxy_get_semaphore(Routine routine, shmemx_proxy_t proxy, int id,
                        shmemx_semaphore_t* semaphore) noexcept {
    return create_handle(routine, world_holding(proxy), semaphore,
                         [&](World& world, channel::Hub& /*hub*/) {
                             return object_of(world, proxy)->tables().semaphore(id);
                         });
}

int proxy_set_pitches(Routine routine, shmemx_proxy_t proxy, int semaphore, std::size_t dest_pitch,
                      std::size_t source_pitch) noexcept {
    return on_object(routine, proxy, [&](ProxyService& service) {
        service.tables().set_pitches(semaphore, dest_pitch, source_pitch);
    });
}

int proxy_put_2d(Routine routine, shmemx_proxy_t proxy, int semaphore, int dest, std::size_t to,
                 int source, std::size_t from, std::size_t width, std::size_t height,
                 std::size_t dest_pitch, std::size_t source_pitch, unsigned flags) noexcept {
    return request(routine, proxy, [&](ProxyService& service) {
        service.ask(semaphore, put_and(flags), spot(dest, to), spot(source, from),
                    {width, height, dest_pitch, source_pitch});
    });
}

int proxy_signal(Routine routine, shmemx_proxy_t proxy, int semaphore) noexcept {
    return request(routine, proxy,
                   [&](ProxyService& service) { service.ask(semaphore, signal_step); });
}

int proxy_flush(Routine routine, shmemx_proxy_t proxy, int semaphore) noexcept {
    return request(routine, proxy,
                   [&](ProxyService& service) { service.ask(semaphore, flush_step); });
}

int proxy_handle(Routine routine, shmemx_proxy_t proxy, int semaphore,
                 shmemx_proxy_handle_t* handle) noexcept {
    return give_bytes(routine, proxy, handle,
                      [&](ProxyService& service) { return service.handle(semaphore); });
}

int proxy_channel_create(Routine routine, shmemx_proxy_t proxy, int semaphore, int dest, int source,
                         shmemx_proxy_channel_t* channel) noexcept {
    const auto make = [&](World& world, channel::Hub& /*hub*/) {
        const BoundChannel bound{object_of(world, proxy), semaphore, spot(dest, 0).memory,
                                 spot(source, 0).memory};
        bound.service->check(semaphore, put_step, {bound.dest, 0}, {bound.source, 0}, {0});
        return std::make_shared<BoundChannel>(bound);
    };
    return create_handle(routine, world_holding(proxy), channel, make);
}

int proxy_channel_destroy(Routine routine, shmemx_proxy_channel_t channel) noexcept {
    return destroy_handle(routine, channel);
}

int proxy_channel_put_2d(Routine routine, shmemx_proxy_channel_t channel, std::size_t to,
                         std::size_t from, std::size_t width, std::size_t height,
                         std::size_t dest_pitch, std::size_t source_pitch,
                         unsigned flags) noexcept {
    return request(routine, channel, [&](const BoundChannel& own) {
        own.service->ask(own.semaphore, put_and(flags), {own.dest, to}, {own.source, from},
                         {width, height, dest_pitch, source_pitch});
    });
}

int proxy_channel_signal(Routine routine, shmemx_proxy_channel_t channel) noexcept {
    return request(routine, channel,
                   [](const BoundChannel& own) { own.service->ask(own.semaphore, signal_step); });
}

int proxy_channel_flush(Routine routine, shmemx_proxy_channel_t channel) noexcept {
    return request(routine, channel,
                   [](const BoundChannel& own) { own.service->ask(own.semaphore, flush_step); });
}

int proxy_channel_handle(Routine routine, shmemx_proxy_channel_t channel,
                         shmemx_proxy_channel_handle_t* handle) noexcept {
    return give_bytes(routine, channel, handle, [](const BoundChannel& own) {
        return device::SimpleProxyChannel{own.service->handle(own.semaphore), own.dest, own.source};
    });
}

}  // namespace isomem::capi

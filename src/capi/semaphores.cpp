#include "capi/semaphores.hpp"

#include "capi/channel_handles.hpp"
#include "capi/memory.hpp"
#include "channel/semaphore.hpp"

namespace isomem::capi {

int semaphore_create(Routine routine, int pe, int tag, int kind,
                     shmemx_semaphore_t* semaphore) noexcept {
    return create_handle(routine, current_world(), semaphore, [&](World& world, channel::Hub& hub) {
        if (const int size = world.runtime().size; pe < 0 || pe >= size)
            fail(Fault::misuse, "there is no PE ", pe, "; the PEs are 0 to ", size - 1);
        return std::make_shared<channel::Semaphore>(hub, hub.side(is_device_heap(kind)), pe, tag);
    });
}

int semaphore_destroy(Routine routine, shmemx_semaphore_t semaphore) noexcept {
    return destroy_handle(routine, semaphore);
}

int semaphore_signal(Routine routine, shmemx_semaphore_t semaphore) noexcept {
    return on_object(routine, semaphore, [](channel::Semaphore& own) { own.signal(); });
}

int semaphore_wait_for(Routine routine, shmemx_semaphore_t semaphore, double seconds) noexcept {
    return wait_on_object(
        routine, semaphore, seconds,
        [](channel::Semaphore& own, channel::Timeout timeout) { return own.wait(timeout); });
}

int semaphore_poll(Routine routine, shmemx_semaphore_t semaphore) noexcept {
    return ask_object(routine, semaphore, [](channel::Semaphore& own) {
        owner_of(own.hub().runtime).settle_sources();
        return own.poll() ? 1 : 0;
    });
}

int semaphore_handle(Routine routine, shmemx_semaphore_t semaphore,
                     shmemx_semaphore_handle_t* handle) noexcept {
    return give_bytes(routine, semaphore, handle,
                      [](channel::Semaphore& own) { return own.handle(); });
}

}  // namespace isomem::capi

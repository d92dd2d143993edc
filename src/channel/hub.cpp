#include "channel/hub.hpp"

#include "channel/proxy_service.hpp"
#include "device/host/host_device.hpp"

namespace isomem::channel {

Hub::Hub(Surroundings surroundings)
    : runtime(surroundings.runtime),
      job(surroundings.job),
      watch(surroundings.watch),
      open_device(std::move(surroundings.open_device)),
      cpu(make_host_device(runtime.health.bell())),
      post(runtime, [this] { agent.nudge(); }),
      exports(*this),
      imports(*this),
      report_(std::move(surroundings.report)),
      agent(*this) {}

Hub::~Hub() = default;

Channel Hub::next_greeting_channel(int pe, int tag) {
    const std::lock_guard lock(mutex_);
    const auto pair = static_cast<std::uint32_t>(pe ^ runtime.rank);
    return mix(mix(mix(job, pair), static_cast<std::uint32_t>(tag)),
               semaphores_created_[{pe, tag}]++);
}

device::U32* Hub::mistake_word(Device& side) {
    const std::lock_guard lock(mutex_);
    MappableMemory::Lease& word = mistake_words_[side.is_gpu()];
    if (!word) word = mappable.lease(side, sizeof(device::U32));
    return reinterpret_cast<device::U32*>(word->data());
}

void Hub::report(Fault fault, const char* where, const char* cause) const {
    if (!runtime.health.is_broken())
        report_(fault, text("PE ", runtime.rank, ": ", where, ": ", cause));
}

void Hub::close_services() {
    handles<ProxyService>().destroy_if([](const Held<ProxyService>& held) {
        held.object->close();
        return true;
    });
    imports.release_borrowed();
}

}  // namespace isomem::channel

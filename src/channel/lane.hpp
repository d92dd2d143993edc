// A proxy service's queue to one peer, from the threads of one device.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "base/mapping.hpp"
#include "channel/carrier.hpp"

namespace isomem::channel {

class Lane {
public:
    Lane(Hub& hub, Device& side, int pe);

    // For the producers, as the device sees them.

    [[nodiscard]] device::detail::TriggersOnHost* triggers() const {
        return reinterpret_cast<device::detail::TriggersOnHost*>(pin_.get());
    }
    [[nodiscard]] device::detail::RingOnDevice* counts() const {
        return reinterpret_cast<device::detail::RingOnDevice*>(counts_->data());
    }

    // For the proxy's thread.

    /// Does a bounded amount of what needs no waiting, and gives whether there was any.
    bool advance(Tables& tables);

    [[nodiscard]] bool has_requests() const { return job_ || ring().find(taken_ + 1) != nullptr; }

    /// Whether every request so far is complete. If not, it asks the peer.
    bool settle();

    void abandon() noexcept { carrier_.abandon(); }

private:
    struct Flush {
        device::detail::Ticket request;
        Carrier::Mark mark;
    };

    [[nodiscard]] device::detail::TriggersOnHost* on_host() const {
        return reinterpret_cast<device::detail::TriggersOnHost*>(pages_.data());
    }
    [[nodiscard]] device::detail::Ring<Trigger> ring() const { return {on_host(), nullptr}; }

    bool take_request(Tables& tables);
    bool take_step(Job& job);
    bool finish_flushes();

    int pe_;
    Mapping pages_;
    std::shared_ptr<std::byte> pin_;
    MappableMemory::Lease counts_;

    Carrier carrier_;
    device::detail::Ticket taken_ = 0;
    std::optional<Job> job_;
    std::size_t done_ = 0;  // bytes of its put
    std::deque<Flush> flushes_;
};

}  // namespace isomem::channel

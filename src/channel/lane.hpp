// A proxy service's queue to one peer, from the threads of one device.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "base/mapping.hpp"
#include "channel/carrier.hpp"

namespace isomem::channel {

/// A peer has two if both the host and a GPU send to it. A signal or a flush in one then also
/// follows the puts that the other had been given by the time that it was taken. Later puts may
/// pass it, or else each lane could wait for a put behind the other's signal.
class Lane {
public:
    Lane(Hub& hub, Device& side, int pe);

    /// Comes before either has a request that the other must follow.
    void pair_with(Lane& other) {
        sibling_ = &other;
        other.sibling_ = this;
    }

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

    [[nodiscard]] bool has_requests() const {
        return job_ || !endings_.empty() || ring().find(taken_ + 1) != nullptr;
    }

    /// Whether every request so far is complete. If not, it asks the peer.
    bool settle();

    void abandon() noexcept { carrier_.abandon(); }

private:
    /// The signal or the flush of a request, or both.
    struct Ending {
        device::detail::Ticket request;
        Semaphore* semaphore;
        unsigned steps;
        device::detail::Ticket siblings_request;  ///< whose put must have begun its way
    };

    struct Flush {
        device::detail::Ticket request;
        Carrier::Mark mark;
    };

    [[nodiscard]] device::detail::TriggersOnHost* on_host() const {
        return reinterpret_cast<device::detail::TriggersOnHost*>(pages_.data());
    }
    [[nodiscard]] device::detail::Ring<Trigger> ring() const { return {on_host(), nullptr}; }

    bool take_request(Tables& tables);
    bool move_piece(const Job& job);
    void end_job(const Job& job);
    bool take_endings();
    [[nodiscard]] device::detail::Ticket last_published() const;
    bool finish_flushes();

    int pe_;
    Mapping pages_;
    std::shared_ptr<std::byte> pin_;
    MappableMemory::Lease counts_;

    Carrier carrier_;
    device::detail::Ticket taken_ = 0;
    std::optional<Job> job_;
    std::size_t done_ = 0;  // bytes of its put
    std::deque<Ending> endings_;
    std::deque<Flush> flushes_;
    std::atomic<const Lane*> sibling_{nullptr};
};

}  // namespace isomem::channel

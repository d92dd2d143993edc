// Moves a proxy's puts and signals to one peer, by whichever way reaches it.
#pragma once

#include <vector>

#include "channel/tables.hpp"

namespace isomem::channel {

/// A put is a copy if its destination is mapped, a put of the network if that can reach both ends,
/// and otherwise messages to the peer's agent. No member waits for the peer. It is for one thread.
class Carrier {
public:
    /// All puts up to some moment.
    struct Mark {
        Ticket ticket = 0;
        std::uint64_t message = 0;
    };

    Carrier(Hub& hub, int pe);

    /// Moves some of what follows the first `done` bytes, and gives how much: zero if there is no
    /// room yet.
    std::size_t put(const Job& job, std::size_t done);

    /// Makes later signals and marks follow the puts of another carrier to that peer too.
    void follow(const Carrier& other);

    /// False if there is no room yet.
    bool signal(Semaphore& semaphore);

    /// Asks the peer to confirm the puts so far.
    Mark mark();
    [[nodiscard]] bool has_reached(const Mark& mark);

    /// After a failure: makes the network let go of the sources.
    void abandon() noexcept;

private:
    std::size_t put_on_network(const Job& job, Place place);
    std::size_t put_in_messages(const Job& job, std::size_t done);

    Hub& hub_;
    int pe_;
    Transport& transport_;
    Mark latest_;
    Ticket congested_at_ = 0;

    /// Those bytes of the current put, packed, if its source has gaps or is on a GPU.
    std::vector<std::byte> packed_;
    std::size_t packed_from_ = 0;
};

}  // namespace isomem::channel

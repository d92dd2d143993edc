// Unique ids, and the listeners that wait behind those which this process has made.
#pragma once

#include <memory>

#include "bootstrap/meeting.hpp"
#include "bootstrap/store/venue.hpp"
#include "net/socket.hpp"

namespace isomem::store {

/// On loopback, and on the interfaces (all if none is named) unless `only_loopback`.
std::vector<net::Listener> listen_for_id(const std::vector<std::string>& interfaces,
                                         bool only_loopback);

UniqueId id_of(std::span<const net::Listener> listeners);

/// Without listeners. Fails if the id is damaged or of another version.
Venue venue_in(const UniqueId& id);

/// Keeps the listeners for the id's PE 0. Only those of the latest `most_unused_ids` are kept.
void keep_listeners(const UniqueId& id, std::vector<net::Listener> listeners);
inline constexpr std::size_t most_unused_ids = 64;

/// PE 0's use of them. They go back for another try, unless they have been spent.
class ListenerLoan {
public:
    explicit ListenerLoan(const UniqueId& id);
    ListenerLoan(const ListenerLoan&) = delete;
    ListenerLoan& operator=(const ListenerLoan&) = delete;
    ~ListenerLoan();

    [[nodiscard]] std::vector<int> numbers() const;
    void spend();

private:
    std::uint64_t tag_;
    std::vector<net::Listener> listeners_;
    std::list<ClosedAtFork> closed_at_fork_;
};

}  // namespace isomem::store

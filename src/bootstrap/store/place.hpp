// A host and a port as people write them, and the addresses that they stand for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bootstrap/store/venue.hpp"

namespace isomem::store {

struct Place {
    std::string host;
    std::uint16_t port;

    /// From tcp://host:port, tcp://[v6]:port and their like. Fails on anything else.
    static Place parse(std::string_view written);

    /// Fails if there are none, or on a wildcard. It obeys the thread's Deadline.
    [[nodiscard]] std::vector<net::Address> resolve() const;

    /// Whether the host is an address or localhost, and so means the same everywhere.
    [[nodiscard]] bool is_literal() const;
    [[nodiscard]] bool is_numeric() const;
};

/// Adds the addresses of the interfaces (all if none is named) if there is only loopback, as when
/// /etc/hosts gives a host's own name as 127.0.1.1.
void widen_loopback(std::vector<net::Address>& addresses,
                    const std::vector<std::string>& interfaces);

/// Listens on those addresses that are this host's, and fails if none is. False, with no listener
/// left, if the port is in use on any.
bool listen_at(Listeners& listeners, std::span<const net::Address> addresses, std::uint16_t port);

std::vector<Endpoint> endpoints_of(std::span<const net::Address> addresses, std::uint16_t port);

/// The use of a socket that the caller has bound. It is left listening, with its flags as they
/// were.
class BorrowedSocket {
public:
    explicit BorrowedSocket(int socket);
    BorrowedSocket(const BorrowedSocket&) = delete;
    BorrowedSocket& operator=(const BorrowedSocket&) = delete;
    ~BorrowedSocket();

    [[nodiscard]] std::uint16_t port() const { return port_; }

private:
    int socket_;
    int flags_;
    std::uint16_t port_ = 0;
};

}  // namespace isomem::store

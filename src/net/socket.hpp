// TCP sockets. None blocks, and none survives an exec.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/descriptor.hpp"
#include "net/address.hpp"

namespace isomem::net {

using Time = std::chrono::steady_clock::time_point;

struct Listener {
    Descriptor socket;
    Address address;  ///< with the port that the kernel chose
};

/// Listens on loopback, which comes first, and on those of the addresses that can be bound, up to
/// `most` in all. A connection is accepted only when it has sent something, or after some seconds.
std::vector<Listener> listen_on(std::span<const Address> addresses, std::size_t most);

/// The socket becomes writable when the outcome is known. Empty, with errno set, if it is known
/// to be bad already. Fails if there are no descriptors left.
Descriptor begin_connecting(const Address& address);

/// Makes a connection send without delay, and break if it is idle and its peer's host has been
/// silent for almost `timeout`.
void tune_connection(int socket, std::chrono::milliseconds timeout);

/// Finds silence on a connection that has data under way, when the kernel sends no keepalives.
///
/// TCP_USER_TIMEOUT would do, but it also breaks a connection whose peer is merely stopped with a
/// full window. That peer's kernel goes on sending keepalives, so any segment counts as life here.
class SilenceWatch {
public:
    enum class Finding { idle, alive, silent };

    /// How often to call check() after sending, until it finds the connection idle.
    static std::chrono::milliseconds interval(std::chrono::milliseconds timeout);

    Finding check(int socket, std::chrono::milliseconds timeout, Time now);

private:
    std::optional<std::uint32_t> segments_;
    Time heard_;
};

}  // namespace isomem::net

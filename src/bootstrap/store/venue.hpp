// Where a meeting is held, and with what key. Each way to meet makes one of these.
#pragma once

#include <chrono>
#include <list>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "bootstrap/store/closed_at_fork.hpp"
#include "bootstrap/store/protocol.hpp"
#include "net/address.hpp"
#include "net/crypto.hpp"
#include "net/tls.hpp"

namespace isomem::store {

/// An address of TCP or of a local socket.
struct Endpoint {
    net::SocketAddress address;
    std::string name;

    static Endpoint of(const net::Address& address) {
        return {address.for_kernel(), to_text(address)};
    }
    [[nodiscard]] bool is_local() const { return address.storage.ss_family == AF_UNIX; }
};

struct Venue {
    /// What a caller may take for granted about the endpoints.
    enum class Promise {
        listening,  ///< PE 0 listens there from the start
        reserved,   ///< it will, and nothing else does
        none,       ///< it will at one of them
    };

    Wiped<net::Key> key{};
    std::uint64_t tag = 0;
    std::string key_cure = {};  ///< what a PE should do whose key is refused

    std::vector<int> listeners = {};  ///< for PE 0; they must last until the meeting has begun

    std::vector<Endpoint> endpoints = {};  ///< for the others, the likeliest first
    Promise promise = Promise::reserved;
    std::string absence_cure = {};  ///< what to say when none of them leads to PE 0
};

/// What a PE brings to any venue.
struct Terms {
    Hello hello;
    std::chrono::milliseconds peer_timeout;
    std::shared_ptr<const net::TlsContext> tls;

    /// Fails on a rank or size that cannot be.
    static Terms of(int rank, int size, std::uint64_t heap_size,
                    std::chrono::milliseconds peer_timeout);

    [[nodiscard]] Preamble preamble(const Preamble::Magic& magic, const Venue& venue) const {
        return {magic, protocol_version, tls != nullptr ? 1U : 0U, venue.tag};
    }
};

/// So that the store can tell the next attempt of this process from a PE that is late.
void count_failed_meeting();

/// Sockets that listen for as long as this lives, whatever copies forked children have.
class Listeners {
public:
    Listeners() = default;
    Listeners(const Listeners&) = delete;
    Listeners& operator=(const Listeners&) = delete;
    ~Listeners() { clear(); }

    /// False, with errno set, if the endpoint cannot be had.
    bool add(Endpoint endpoint);
    void add(Descriptor listener) { sockets_.emplace_back(std::move(listener)); }
    void clear() noexcept;

    [[nodiscard]] std::vector<int> numbers() const;

private:
    struct Socket : Descriptor {
        explicit Socket(Descriptor socket) : Descriptor(std::move(socket)) {}
        ClosedAtFork closed_at_fork{*this};
    };

    std::list<Socket> sockets_;
};

/// Does not block or survive an exec. Empty, with errno set, if the host lacks the family.
Descriptor open_socket(const Endpoint& endpoint);

}  // namespace isomem::store

// Makes one authenticated connection with each peer that is called or calls.
#pragma once

#include <chrono>
#include <forward_list>
#include <functional>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/error.hpp"
#include "net/events.hpp"
#include "net/handshake.hpp"
#include "net/socket.hpp"

namespace isomem::net {

/// Two PEs may call each other at once, and at several addresses. The one of lower rank keeps the
/// first connection that passes the handshake, and says of each in one byte whether it is kept.
///
/// No member waits, and only one thread at a time may use it.
class Switchboard {
public:
    /// Connections that have not yet shown a signed greeting. One more displaces the oldest.
    static constexpr std::size_t most_strangers = 16;

    /// At most one of the two is told, once, of each peer.
    struct Hooks {
        std::function<void(const Identity& peer, Descriptor socket)> connected;
        std::function<void(int pe, const Error& why)> unreachable;
    };

    Switchboard(Credentials credentials, std::vector<Listener> listeners,
                std::chrono::milliseconds timeout, Hooks hooks);

    /// Tries the addresses in order, beginning the next whenever one fails or is slow.
    void call(int pe, std::vector<Address> addresses);

    /// Readable when work() has something to do.
    [[nodiscard]] int descriptor() const { return events_.descriptor(); }

    /// Fails if this process lacks the means to take a peer's call.
    void work();

    /// For a forked child: closes its copies of the descriptors.
    void abandon() noexcept;

private:
    struct Call {
        std::vector<Address> addresses;
        Time deadline;
        Time next_try = {};
        std::size_t tried = 0;
        int open = 0;
        int retries = 0;
        bool is_crossed = false;      // the peer has kept another connection, which will turn up
        Fault fault = Fault::broken;  // or exhausted, if this PE had no socket for it
        std::string failures = {};
    };

    /// A connection that is not yet kept. It is over when it has no socket.
    struct Attempt {
        Descriptor socket;
        Handshake handshake;
        Time deadline;
        int callee = -1;  // none if it came in
        Address address = {};
        bool is_connecting = false;

        [[nodiscard]] bool is_stranger() const {
            return socket && callee < 0 && handshake.stage() == Handshake::Stage::greeting;
        }
    };

    void accept_from(const Listener& listener);
    void accept_without_descriptors(const Listener& listener);
    bool drop_oldest_stranger(std::size_t tolerated);
    void limit_calls_from(int pe);
    void advance(Attempt& attempt);
    void decide(Attempt& attempt);
    void keep(Attempt& attempt);
    void drop(Attempt& attempt, const std::string& why = {});
    void settle(int pe);
    bool pursue(int pe, Call& call, Time now);
    void keep_time();

    Credentials credentials_;
    std::vector<Listener> listeners_;
    std::chrono::milliseconds timeout_;
    Hooks hooks_;
    EventSet events_;
    Timer timer_;
    Descriptor spare_;  // given up to see who calls when no other is left
    std::map<int, Call> calls_;
    std::unordered_set<int> settled_;
    // The newest first. One store links or unlinks, so a forked child can always walk it.
    std::forward_list<Attempt> attempts_;
};

}  // namespace isomem::net

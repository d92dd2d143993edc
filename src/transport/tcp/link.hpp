// All that this PE keeps about one peer, and the reads and writes of their connection.
#pragma once

#include <string>
#include <vector>

#include "net/events.hpp"
#include "net/handshake.hpp"
#include "net/socket.hpp"
#include "transport/tcp/executor.hpp"

namespace isomem::tcp {

class Link {
public:
    enum class State { unused, calling, open, closed };

    Link(const net::Identity& peer, bool same_program, const Exposure& exposure,
         net::EventSet& events);

    [[nodiscard]] const net::Identity& peer() const { return peer_; }
    /// Such as "PE 3 on host n1".
    [[nodiscard]] std::string name() const;
    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] Requester& requester() { return requester_; }
    [[nodiscard]] std::uint64_t backlog() const { return queue_.queued() - queue_.sent(); }

    /// Whether the socket was full. Its event set then says when it has room.
    [[nodiscard]] bool is_blocked() const { return is_blocked_; }

    /// Takes the socket out of its event set, or puts it back, which may fail.
    void set_in_events(bool wanted);

    void note_calling() { state_ = State::calling; }
    void open(Descriptor socket);
    void close() noexcept;
    void abandon() noexcept { socket_ = {}; }

    // These fail, with a sentence that names the peer, if it is lost.

    /// Sends as much as the socket takes.
    void send();
    /// Executes what has arrived, up to a fair share. False if nothing had.
    bool receive();
    /// False once the peer has everything, so that it need not be called again.
    bool check_silence(std::chrono::milliseconds timeout, net::Time now);

    /// Whether receive() has left something to send.
    [[nodiscard]] bool has_answers() const { return has_answers_; }

    /// The link closes by itself once both sides have done so, and have read everything.
    void say_goodbye();

    // For its owner.
    std::vector<net::Address> addresses;
    bool is_held = false;
    bool is_watched = false;
    bool is_reported = false;

private:
    void set_blocked(bool blocked);
    [[nodiscard]] std::uint32_t awaited_events() const;
    void ended(int code);

    net::Identity peer_;
    net::EventSet& events_;
    State state_ = State::unused;
    Descriptor socket_;
    SendQueue queue_;
    Requester requester_{queue_};
    Executor executor_;
    net::SilenceWatch silence_;
    bool is_in_events_ = false;
    bool is_blocked_ = false;
    bool has_answers_ = false;
    bool has_said_goodbye_ = false;
    bool is_shut_ = false;
};

}  // namespace isomem::tcp

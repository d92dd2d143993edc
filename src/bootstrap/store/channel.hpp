// A connection that carries the store's messages, inside TLS or not. Nothing here waits.
#pragma once

#include <chrono>
#include <memory>

#include "base/descriptor.hpp"
#include "bootstrap/store/closed_at_fork.hpp"
#include "bootstrap/store/protocol.hpp"
#include "net/events.hpp"
#include "net/handshake.hpp"
#include "net/socket.hpp"
#include "net/tls.hpp"

namespace isomem::store {

/// For one thread at a time.
class Channel {
public:
    Channel(Descriptor socket, std::size_t longest_body);
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel();

    [[nodiscard]] int socket() const { return socket_.get(); }

    /// From now on the set reports input, and room for output while some is queued.
    void watch(net::EventSet& events, void* tag);

    void send(const Preamble& preamble);
    /// Reads nothing beyond it.
    std::optional<Preamble> receive_preamble();

    void secure(std::unique_ptr<net::TlsSession> session);

    void send(const Message& message);
    void flush();
    [[nodiscard]] bool has_backlog() const { return !output_.empty(); }

    /// Reads some of what has come. Fails if TLS does, once the peer has been sent the reason.
    void receive();
    /// Fails on something that is no message.
    std::optional<Message> next() { return parser_.next(); }
    void discard_input();

    /// To be called once in each net::SilenceWatch::interval.
    void check_silence(std::chrono::milliseconds timeout, net::Time now);

    /// Why no more will come; empty while it is open.
    [[nodiscard]] const std::string& ending() const { return ending_; }

private:
    std::string_view read(std::span<char> room);

    Descriptor socket_;
    ClosedAtFork closed_at_fork_{socket_};
    Parser parser_;
    std::unique_ptr<net::TlsSession> tls_;
    std::string preamble_;
    std::string output_;
    std::string ending_;
    net::SilenceWatch silence_;
    net::EventSet* events_ = nullptr;
    void* tag_ = nullptr;
    bool awaits_room_ = false;
};

/// The handshake's view of a PE. Any rank passes, so that a wrong size can be told from a wrong
/// key.
net::Credentials credentials_of(const Hello& own, const net::Key& key);

/// Gives the handshake the peer's next step, and sends ours. False if that step is wrong.
bool advance(net::Handshake& handshake, const Message& step, Channel& channel);

}  // namespace isomem::store

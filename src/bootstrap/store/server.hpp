// The store's thread in PE 0: it hears callers, and carries messages between PEs and the ledger.
#pragma once

#include <atomic>
#include <forward_list>
#include <thread>

#include "bootstrap/store/channel.hpp"
#include "bootstrap/store/ledger.hpp"
#include "bootstrap/store/venue.hpp"

namespace isomem::store {

class Server {
public:
    /// `own` leads to PE 0's client. The venue's listeners are not used once that client has been
    /// welcomed.
    Server(const Venue& venue, const Terms& terms, Descriptor own);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    /// For a forked child, which must not destroy this afterwards.
    void abandon() noexcept;

private:
    enum class Stage { preamble, proof, hello, member, dismissed };

    /// It is over when it has no channel.
    struct Connection {
        std::optional<Channel> channel;
        Stage stage = Stage::preamble;
        std::optional<net::Handshake> handshake;
        std::string origin;
        net::Time deadline;
        int pe = -1;

        [[nodiscard]] bool is_stranger() const { return channel && stage != Stage::member; }
    };

    Connection& add(Descriptor socket);
    void serve() noexcept;
    void take_turn();
    void accept_from(int listener);
    bool drop_oldest_stranger();
    void attend(Connection& connection);
    void greet(Connection& connection, Channel& channel);
    void hear(Connection& connection, Channel& channel, const Message& message);
    void admit(Connection& connection, const Hello& hello);
    void turn_away(Connection& connection, const std::string& reason);
    void close(Connection& connection, const std::string& why = {});
    void deliver(int pe, const Message& message);
    void stop_listening_if_closed();
    void keep_time();

    Terms terms_;
    Preamble preamble_;
    net::Credentials credentials_;
    std::vector<int> listeners_;
    net::EventSet events_;
    Descriptor alarm_;
    Ledger ledger_;
    // The newest first.
    std::forward_list<Connection> connections_;
    std::vector<Connection*> members_;
    int strangers_ = 0;
    bool has_closed_any_ = false;
    net::Time next_check_{};
    net::Time release_time_ = net::Time::max();
    std::atomic<bool> is_closing_{false};
    std::thread thread_;
};

}  // namespace isomem::store

#include "bootstrap/store/server.hpp"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "base/deadline.hpp"
#include "base/helper_thread.hpp"
#include "base/local_socket.hpp"

namespace isomem::store {
namespace {

using namespace std::chrono_literals;

constexpr int spare_strangers = 32;  // beyond one for each PE that has yet to come
constexpr auto stranger_patience = 10s;

std::optional<Error> lack_of_descriptors(int pes) {
    rlimit limit{};
    std::error_code unknown;
    getrlimit(RLIMIT_NOFILE, &limit);
    const auto open = std::distance(std::filesystem::directory_iterator("/proc/self/fd", unknown),
                                    std::filesystem::directory_iterator());
    const auto needed = static_cast<rlim_t>(open + pes);
    if (needed <= limit.rlim_cur) return std::nullopt;
    return Error(Fault::exhausted, text("PE 0 on host ", net::host_name(), " needs at least ",
                                        needed, " descriptors to meet ", pes, " PEs, but may have ",
                                        limit.rlim_cur, "; raise `ulimit -n`"));
}

std::string host_of(net::SocketAddress peer) {
    const std::optional<net::Address> address = net::Address::from(peer.get());
    if (!address) return "this host";
    const std::string with_port = to_text(*address);
    return with_port.substr(0, with_port.rfind(':'));
}

}  // namespace

Server::Server(const Venue& venue, const Terms& terms, Descriptor own)
    : terms_(terms),
      preamble_(terms.preamble(Preamble::of_store, venue)),
      credentials_(credentials_of(terms.hello, venue.key)),
      listeners_(venue.listeners),
      alarm_(Descriptor::checked(eventfd(0, EFD_CLOEXEC), "make an event")),
      ledger_(terms.hello, [this](int pe, const Message& message) { deliver(pe, message); }),
      members_(static_cast<std::size_t>(terms.hello.size)) {
    events_.add(alarm_.get(), EPOLLIN, &alarm_);
    for (const int listener : listeners_) events_.add(listener, EPOLLIN, &listeners_);
    admit(add(std::move(own)), terms.hello);
    if (const auto lack = lack_of_descriptors(terms.hello.size)) ledger_.fail_all(*lack);
    thread_ = start_helper("store", [this] { serve(); });
}

Server::~Server() {
    is_closing_ = true;
    eventfd_write(alarm_.get(), 1);
    thread_.join();
}

void Server::abandon() noexcept {
    alarm_ = {};
    events_.abandon();
}

Server::Connection& Server::add(Descriptor socket) {
    Connection& connection = connections_.emplace_front();
    connection.deadline = Clock::now() + stranger_patience;
    ++strangers_;
    connection.channel.emplace(std::move(socket), longest_request).watch(events_, &connection);
    return connection;
}

void Server::serve() noexcept {
    while (!is_closing_) {
        try {
            take_turn();
        } catch (const Error& error) {
            ledger_.fail_all({error.fault(), text(terms_.hello.name(), ": ", error.what())});
            ledger_.release();
        } catch (const std::bad_alloc&) {
            ledger_.fail_all({Fault::exhausted, "PE 0 has run out of memory"});
            ledger_.release();
        }
    }
}

void Server::take_turn() {
    keep_time();
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(
        std::min(next_check_, release_time_) - Clock::now());
    std::array<epoll_event, 64> room{};
    bool has_callers = false;
    for (const epoll_event& event : events_.ready(room, std::max(pause, 0ms))) {
        if (event.data.ptr == &listeners_) {
            has_callers = true;
        } else if (event.data.ptr != &alarm_) {
            attend(*static_cast<Connection*>(event.data.ptr));
        }
    }
    for (std::size_t at = 0; has_callers && at < listeners_.size(); ++at)
        accept_from(listeners_[at]);
}

void Server::accept_from(int listener) {
    net::SocketAddress peer;
    auto delay = ClosedAtFork::delay_forks();
    const int accepted = accept4(listener, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted < 0) {
        // The other errors are those of one connection, or of none being there.
        const bool is_short = errno == EMFILE || errno == ENFILE;
        if (is_short ? drop_oldest_stranger() : errno != EINVAL && errno != EBADF) return;
    }
    Descriptor socket = Descriptor::checked(accepted, "accept a connection");
    if (peer.storage.ss_family == AF_UNIX && !trusted_peer(socket.get())) {
        return ledger_.note_turned_away(host_of(peer), "it is another user's");
    }
    net::tune_connection(socket.get(), terms_.peer_timeout);
    Connection& connection = add(std::move(socket));
    delay.unlock();
    connection.origin = host_of(peer);
    attend(connection);
    if (strangers_ > ledger_.absent() + spare_strangers) drop_oldest_stranger();
}

/// Prefers one that is not in the middle of a handshake. A PE that is dropped calls again.
bool Server::drop_oldest_stranger() {
    Connection* oldest = nullptr;
    Connection* oldest_idle = nullptr;
    for (Connection& each : connections_) {
        if (!each.is_stranger()) continue;
        oldest = &each;
        if (each.stage == Stage::preamble || each.stage == Stage::dismissed) oldest_idle = &each;
    }
    if (oldest_idle == &connections_.front()) oldest_idle = nullptr;  // it has had no time
    if (oldest != nullptr) close(oldest_idle != nullptr ? *oldest_idle : *oldest);
    return oldest != nullptr;
}

void Server::attend(Connection& connection) {
    if (!connection.channel) return;
    Channel& channel = *connection.channel;
    try {
        channel.flush();
        if (connection.stage == Stage::preamble) {
            greet(connection, channel);
        } else if (connection.stage == Stage::dismissed) {
            channel.discard_input();
        } else {
            channel.receive();
            while (connection.stage != Stage::dismissed) {
                const std::optional<Message> message = channel.next();
                if (!message) break;
                hear(connection, channel, *message);
            }
        }
    } catch (const Error& error) {
        if (connection.stage == Stage::member) return close(connection, error.what());
        turn_away(connection, error.what());
    }
    if (!channel.ending().empty()) close(connection, std::string(channel.ending()));
}

void Server::greet(Connection& connection, Channel& channel) {
    const std::optional<Preamble> theirs = channel.receive_preamble();
    if (!theirs) return;
    if (theirs->magic != Preamble::of_caller) fail(Fault::denied, "it is no PE");
    channel.send(preamble_);
    if (theirs->version != preamble_.version) {
        fail(Fault::mismatch, "it speaks version ", theirs->version, " of the protocol, not ",
             preamble_.version);
    }
    if (theirs->tag != preamble_.tag) fail(Fault::denied, "it sought another meeting");
    if (theirs->has_tls != preamble_.has_tls) {
        fail(Fault::denied,
             terms_.tls ? "it does not use TLS, and PE 0 does" : "it uses TLS, and PE 0 does not");
    }
    if (terms_.tls) channel.secure(terms_.tls->session(net::TlsRole::answerer));
    connection.handshake.emplace(credentials_, std::nullopt);
    connection.stage = Stage::proof;
}

void Server::hear(Connection& connection, Channel& channel, const Message& message) {
    if (connection.stage == Stage::member) return ledger_.receive(connection.pe, message);
    if (connection.handshake) {
        if (!advance(*connection.handshake, message, channel)) {
            channel.send({Kind::wrong_key});
            fail(Fault::denied, "its key is wrong");
        }
        if (connection.handshake->stage() != net::Handshake::Stage::proven) return;
        connection.handshake.reset();
        connection.stage = Stage::hello;
        return;
    }
    const std::optional<Hello> hello = value_in<Hello>(message.body);
    if (message.kind != Kind::hello || !hello) fail(Fault::denied, "it did not say who it is");
    const std::optional<Message> objection = ledger_.objection_to(*hello);
    if (!objection) return admit(connection, *hello);
    channel.send(*objection);
    connection.stage = Stage::dismissed;
    ledger_.release_if_heard();
}

void Server::admit(Connection& connection, const Hello& hello) {
    --strangers_;
    connection.stage = Stage::member;
    connection.pe = hello.rank;
    members_[hello.rank] = &connection;
    ledger_.admit(hello);
}

/// The caller is left to hang up, since a reset could overtake the reason.
void Server::turn_away(Connection& connection, const std::string& reason) {
    ledger_.note_turned_away(connection.origin, reason);
    connection.stage = Stage::dismissed;
}

void Server::close(Connection& connection, const std::string& why) {
    connection.channel.reset();
    has_closed_any_ = true;
    if (connection.stage != Stage::member) {
        --strangers_;
        return;
    }
    members_[connection.pe] = nullptr;
    ledger_.drop(connection.pe, why);
}

void Server::deliver(int pe, const Message& message) {
    stop_listening_if_closed();
    Connection* const member = members_[pe];
    if (member != nullptr && member->channel) member->channel->send(message);
}

void Server::stop_listening_if_closed() {
    if (listeners_.empty() || ledger_.is_open()) return;
    for (const int listener : std::exchange(listeners_, {})) events_.remove(listener);
}

void Server::keep_time() {
    const net::Time now = Clock::now();
    if (now >= release_time_) ledger_.release();
    stop_listening_if_closed();
    if (now >= next_check_) {
        for (Connection& each : connections_) {
            if (each.is_stranger() && now >= each.deadline) close(each);
            if (!each.channel) continue;
            each.channel->check_silence(terms_.peer_timeout, now);
            if (!each.channel->ending().empty()) close(each, std::string(each.channel->ending()));
        }
        next_check_ = now + net::SilenceWatch::interval(terms_.peer_timeout);
    }
    const auto patience = ledger_.patience();
    release_time_ = patience ? std::min(release_time_, now + *patience) : net::Time::max();
    if (std::exchange(has_closed_any_, false)) {
        connections_.remove_if([](const Connection& each) { return !each.channel; });
    }
}

}  // namespace isomem::store

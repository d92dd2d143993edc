#include "bootstrap/store/channel.hpp"

#include <sys/socket.h>

namespace isomem::store {
namespace {

constexpr std::size_t longest_queue = 2 * longest_reply;
constexpr const char* silent = "it has been silent for ISOMEM_PEER_TIMEOUT";

using Room = std::array<char, 16 << 10>;

}  // namespace

Channel::Channel(Descriptor socket, std::size_t longest_body)
    : socket_(std::move(socket)), parser_(longest_body) {}

Channel::~Channel() {
    if (!socket_) return;
    if (events_ != nullptr) events_->remove(socket());
    shutdown(socket(), SHUT_RDWR);  // a child that ran no fork handlers may have a copy
}

void Channel::watch(net::EventSet& events, void* tag) {
    events.add(socket(), EPOLLIN, tag);
    events_ = &events;
    tag_ = tag;
    flush();
}

void Channel::send(const Preamble& preamble) {
    output_ += bytes_of(preamble);
    flush();
}

std::optional<Preamble> Channel::receive_preamble() {
    std::array<char, sizeof(Preamble)> room{};
    preamble_ += read(std::span(room).subspan(preamble_.size()));
    return value_in<Preamble>(preamble_);
}

void Channel::secure(std::unique_ptr<net::TlsSession> session) { tls_ = std::move(session); }

void Channel::send(const Message& message) {
    if (!ending_.empty()) return;
    if (output_.size() > longest_queue) {
        ending_ = "it does not read what it has asked for";
        shutdown(socket(), SHUT_RDWR);  // so that its reader wakes
        return;
    }
    if (tls_) {
        tls_->write(encode(message));
    } else {
        output_ += encode(message);
    }
    flush();
}

void Channel::flush() {
    if (tls_) output_ += tls_->take_output();
    if (!output_.empty()) {
        const ssize_t count = ::send(socket(), output_.data(), output_.size(), MSG_NOSIGNAL);
        // After an error, the peer's last words may still be there to read.
        if (count >= 0 || errno != EAGAIN) output_.erase(0, static_cast<std::size_t>(count));
        if (output_.empty()) output_.shrink_to_fit();
    }
    if (events_ != nullptr && std::exchange(awaits_room_, has_backlog()) != has_backlog()) {
        events_->change(socket(), has_backlog() ? EPOLLIN | EPOLLOUT : EPOLLIN, tag_);
    }
}

std::string_view Channel::read(std::span<char> room) {
    if (!ending_.empty()) return {};
    const ssize_t count = recv(socket(), room.data(), room.size(), 0);
    if (count > 0) return {room.data(), static_cast<std::size_t>(count)};
    if (count == 0 || errno == ECONNRESET) {
        ending_ = "its connection closed";
    } else if (errno != EAGAIN) {
        ending_ = errno == ETIMEDOUT ? silent : std::generic_category().message(errno);
    }
    return {};
}

void Channel::receive() {
    Room room;
    const std::string_view bytes = read(room);
    if (!tls_) return parser_.feed(bytes);
    try {
        parser_.feed(tls_->read(bytes));
    } catch (const Error&) {
        flush();
        throw;
    }
    flush();
}

void Channel::discard_input() {
    Room room;
    read(room);
}

void Channel::check_silence(std::chrono::milliseconds timeout, net::Time now) {
    if (silence_.check(socket(), timeout, now) == net::SilenceWatch::Finding::silent) {
        ending_ = silent;
    }
}

net::Credentials credentials_of(const Hello& own, const net::Key& key) {
    constexpr std::uint32_t store_protocols = 0x4d000000;  // apart from the transport's
    return {net::Signer(key), store_protocols + protocol_version, most_pes, {own.rank}};
}

bool advance(net::Handshake& handshake, const Message& step, Channel& channel) {
    const std::span room = handshake.room();
    if (step.kind != Kind::proof || step.body.size() != room.size()) return false;
    std::memcpy(room.data(), step.body.data(), room.size());
    handshake.received(room.size());
    if (std::string output = handshake.take_output(); !output.empty()) {
        channel.send({Kind::proof, 0, std::move(output)});
    }
    return handshake.stage() != net::Handshake::Stage::refused;
}

}  // namespace isomem::store

#include "transport/tcp/link.hpp"

#include <sys/socket.h>

#include "base/error.hpp"

namespace isomem::tcp {
namespace {

/// System calls in one direction before other links and threads have their turn.
constexpr int calls_per_turn = 16;

ssize_t send_parts(int socket, std::span<iovec> parts) {
    if (parts.size() == 1) return ::send(socket, parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL);
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    return sendmsg(socket, &message, MSG_NOSIGNAL);
}

ssize_t receive_into(int socket, Executor::Room room) {
    if (room.direct.empty()) return recv(socket, room.staged.data(), room.staged.size(), 0);
    std::array<iovec, 2> parts{
        {{room.direct.data(), room.direct.size()}, {room.staged.data(), room.staged.size()}}};
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    return recvmsg(socket, &message, 0);
}

}  // namespace

Link::Link(const net::Identity& peer, bool same_program, const Exposure& exposure,
           net::EventSet& events)
    : peer_(peer),
      events_(events),
      executor_({peer.rank, same_program}, exposure, requester_, queue_) {}

std::string Link::name() const { return text("PE ", peer_.rank, " on host ", peer_.host_name()); }

void Link::open(Descriptor socket) {
    events_.add(socket.get(), EPOLLIN, this);
    is_in_events_ = true;
    socket_ = std::move(socket);
    state_ = State::open;
}

void Link::close() noexcept {
    if (std::exchange(is_in_events_, false)) events_.remove(socket_.get());
    socket_ = {};
    state_ = State::closed;
}

std::uint32_t Link::awaited_events() const { return is_blocked_ ? EPOLLIN | EPOLLOUT : EPOLLIN; }

void Link::set_in_events(bool wanted) {
    if (!socket_ || wanted == is_in_events_) return;
    if (wanted) {
        events_.add(socket_.get(), awaited_events(), this);
    } else {
        events_.remove(socket_.get());
    }
    is_in_events_ = wanted;
}

void Link::set_blocked(bool blocked) {
    if (std::exchange(is_blocked_, blocked) == blocked || !is_in_events_) return;
    events_.change(socket_.get(), awaited_events(), this);
}

void Link::send() {
    if (state_ != State::open || is_shut_) return;
    has_answers_ = false;
    executor_.acknowledge();
    for (int turn = 0; turn < calls_per_turn && !queue_.is_empty(); ++turn) {
        std::array<iovec, 64> room;
        const std::span parts = queue_.gather(room);
        const ssize_t count = send_parts(socket_.get(), parts);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
        if (count < 0 && errno == EFAULT) {
            fail(Fault::misuse, "the source of a transfer to ", name(),
                 " is not readable memory; check its address and size");
        }
        if (count < 0) return ended(errno);
        queue_.consume(static_cast<std::size_t>(count));
        executor_.acknowledge();
        std::size_t offered = 0;
        for (const iovec& part : parts) offered += part.iov_len;
        if (static_cast<std::size_t>(count) < offered) break;
    }
    set_blocked(!queue_.is_empty());
    // Closing with anything unread would send a reset, which can destroy data at the peer.
    if (has_said_goodbye_ && executor_.has_heard_goodbye() && queue_.is_empty()) {
        shutdown(socket_.get(), SHUT_WR);
        is_shut_ = true;
    }
}

bool Link::receive() {
    const std::uint64_t queued = queue_.queued();
    bool has_arrived = false;
    for (int turn = 0; turn < calls_per_turn && state_ == State::open; ++turn) {
        const Executor::Room room = executor_.room();
        const ssize_t count = receive_into(socket_.get(), room);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
        if (count < 0 && errno == EFAULT) {
            fail(Fault::misuse, "the dest of a transfer from ", name(),
                 " is not writable memory; check its address and size");
        }
        has_arrived = true;
        if (count <= 0) {
            ended(count == 0 ? 0 : errno);
            break;
        }
        try {
            executor_.received(static_cast<std::size_t>(count));
        } catch (const Error& error) {
            fail(Fault::broken, name(), " sent what no PE would: ", error.what());
        }
        if (static_cast<std::size_t>(count) < room.direct.size() + room.staged.size()) break;
    }
    has_answers_ = queue_.queued() != queued || executor_.owes_ack() ||
                   (has_arrived && executor_.has_heard_goodbye());
    return has_arrived;
}

void Link::ended(int code) {
    if (executor_.has_heard_goodbye() && (has_said_goodbye_ || !requester_.awaits_answer())) {
        return close();
    }
    if (code == 0 || code == ECONNRESET || code == EPIPE) {
        fail(Fault::broken, name(),
             " has ended or closed its connection without finalizing; if the launcher killed it, "
             "look for another PE that failed first");
    }
    fail(Fault::broken, name(), " has stopped answering (", std::generic_category().message(code),
         "); check the host and the network, or raise ISOMEM_PEER_TIMEOUT");
}

bool Link::check_silence(std::chrono::milliseconds timeout, net::Time now) {
    if (state_ != State::open) return false;
    const net::SilenceWatch::Finding finding = silence_.check(socket_.get(), timeout, now);
    if (finding == net::SilenceWatch::Finding::silent) ended(ETIMEDOUT);
    return finding == net::SilenceWatch::Finding::alive;
}

void Link::say_goodbye() {
    if (!std::exchange(has_said_goodbye_, true)) queue_.append(Header{Kind::goodbye});
}

}  // namespace isomem::tcp

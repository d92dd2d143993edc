#include "net/switchboard.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"

namespace isomem::net {
namespace {

using namespace std::chrono_literals;
using Stage = Handshake::Stage;

constexpr auto head_start = 250ms;  // of one address over the next
constexpr auto stranger_patience = 5s;
constexpr auto shortest_call = 2s;
constexpr int most_retries = 2;
constexpr int most_calls_from_one_peer = 16;
constexpr int accepts_per_turn = 32;

constexpr char kept = 'k';
constexpr char crossed = 'x';

Time now() { return std::chrono::steady_clock::now(); }

std::string last_error() { return std::generic_category().message(errno); }

int accept_one(const Listener& listener) {
    return accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/// A new socket always has room for these few bytes.
bool send_whole(const Descriptor& socket, std::string_view bytes) {
    return bytes.empty() ||
           send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

Descriptor copy_of(int descriptor) { return Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 3)); }

}  // namespace

Switchboard::Switchboard(Credentials credentials, std::vector<Listener> listeners,
                         std::chrono::milliseconds timeout, Hooks hooks)
    : credentials_(std::move(credentials)),
      listeners_(std::move(listeners)),
      timeout_(std::max<std::chrono::milliseconds>(timeout, shortest_call)),
      hooks_(std::move(hooks)),
      spare_(copy_of(timer_.descriptor())) {
    events_.add(timer_.descriptor(), EPOLLIN, &timer_);
    for (const Listener& each : listeners_) events_.add(each.socket.get(), EPOLLIN, &listeners_);
}

void Switchboard::call(int pe, std::vector<Address> addresses) {
    if (settled_.contains(pe)) return;
    calls_.try_emplace(pe, Call{std::move(addresses), now() + timeout_ * 9 / 10});
    keep_time();
}

void Switchboard::work() {
    std::array<epoll_event, 32> room{};
    for (const epoll_event& event : events_.ready(room)) {
        if (event.data.ptr == &listeners_) {
            for (const Listener& each : listeners_) accept_from(each);
        } else if (event.data.ptr != &timer_) {
            advance(*static_cast<Attempt*>(event.data.ptr));
        }
    }
    keep_time();
}

void Switchboard::accept_from(const Listener& listener) {
    for (int turn = 0; turn < accepts_per_turn && listener.socket; ++turn) {
        const int accepted = accept_one(listener);
        if (accepted < 0) {
            if (errno != EMFILE && errno != ENFILE) return;
            if (drop_oldest_stranger(0)) continue;
            return accept_without_descriptors(listener);
        }
        Attempt& attempt = attempts_.emplace_front(
            Attempt{Descriptor::checked(accepted, "accept a connection"),
                    Handshake(credentials_, std::nullopt), now() + stranger_patience});
        events_.add(attempt.socket.get(), EPOLLIN, &attempt);
        advance(attempt);  // a peer's greeting is here already, so it is never a stranger
        drop_oldest_stranger(most_strangers);
    }
}

/// Only a peer's call is worth ending the job for.
void Switchboard::accept_without_descriptors(const Listener& listener) {
    const bool had_spare = static_cast<bool>(std::exchange(spare_, {}));
    Handshake handshake(credentials_, std::nullopt);
    if (const Descriptor socket{accept_one(listener)}) {
        const std::span room = handshake.room();
        const ssize_t count = recv(socket.get(), room.data(), room.size(), 0);
        if (count > 0) handshake.received(static_cast<std::size_t>(count));
    }
    spare_ = copy_of(timer_.descriptor());
    if (handshake.stage() == Stage::proof) {
        fail(Fault::exhausted, "cannot accept a connection from PE ", handshake.peer().rank,
             " on host ", handshake.peer().host_name(), ": too many open files; raise `ulimit -n`");
    }
    if (!had_spare && !spare_) {
        fail(Fault::exhausted,
             "cannot accept a connection: too many open files; raise `ulimit -n`");
    }
}

bool Switchboard::drop_oldest_stranger(std::size_t tolerated) {
    Attempt* oldest = nullptr;
    std::size_t count = 0;
    for (Attempt& each : attempts_) {
        if (each.is_stranger() && ++count > tolerated) oldest = &each;
    }
    if (oldest != nullptr) drop(*oldest);
    return oldest != nullptr;
}

/// Bounds what replaying a greeting can hold.
void Switchboard::limit_calls_from(int pe) {
    int count = 0;
    for (Attempt& each : attempts_) {
        if (each.socket && each.handshake.stage() == Stage::proof &&
            each.handshake.peer().rank == pe && ++count > most_calls_from_one_peer) {
            drop(each);
        }
    }
}

void Switchboard::advance(Attempt& attempt) {
    Handshake& handshake = attempt.handshake;
    if (!attempt.socket) return;
    if (std::exchange(attempt.is_connecting, false)) {
        if (!send_whole(attempt.socket, handshake.take_output()))
            return drop(attempt, last_error());
        return events_.change(attempt.socket.get(), EPOLLIN, &attempt);
    }
    if (handshake.stage() == Stage::proven) return decide(attempt);

    const std::span room = handshake.room();
    const ssize_t count = recv(attempt.socket.get(), room.data(), room.size(), 0);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) {
        // The peer may have taken us for a stranger, if we were slow to greet.
        const auto call = calls_.find(attempt.callee);
        if (call != calls_.end() && call->second.retries++ < most_retries) {
            call->second.addresses.push_back(attempt.address);
            return drop(attempt);
        }
        return drop(attempt,
                    "it hung up, as would a PE of another job or version, or one that "
                    "has reached its `ulimit -n`");
    }
    handshake.received(static_cast<std::size_t>(count));
    if (handshake.stage() == Stage::refused) return drop(attempt, "something else answers there");
    if (!send_whole(attempt.socket, handshake.take_output())) return drop(attempt, last_error());
    if (handshake.stage() == Stage::proof) {
        attempt.deadline = std::min(now(), attempt.deadline) + timeout_ + stranger_patience;
        limit_calls_from(handshake.peer().rank);
    } else if (handshake.stage() == Stage::proven) {
        tune_connection(attempt.socket.get(), timeout_);
        decide(attempt);
    }
}

void Switchboard::decide(Attempt& attempt) {
    const int pe = attempt.handshake.peer().rank;
    char verdict = settled_.contains(pe) ? crossed : kept;
    if (credentials_.own.rank < pe) {
        if (!send_whole(attempt.socket, {&verdict, 1})) return drop(attempt, last_error());
    } else {
        const ssize_t count = recv(attempt.socket.get(), &verdict, 1, 0);
        if (count < 0 && errno == EAGAIN) return;
        if (count <= 0) return drop(attempt, "it hung up");
    }
    if (verdict == kept && !settled_.contains(pe)) return keep(attempt);
    if (const auto call = calls_.find(pe); call != calls_.end()) call->second.is_crossed = true;
    drop(attempt);
}

void Switchboard::keep(Attempt& attempt) {
    events_.remove(attempt.socket.get());
    Descriptor socket = std::move(attempt.socket);
    settle(attempt.handshake.peer().rank);
    hooks_.connected(attempt.handshake.peer(), std::move(socket));
}

void Switchboard::drop(Attempt& attempt, const std::string& why) {
    if (!attempt.socket) return;
    events_.remove(attempt.socket.get());
    attempt.socket = {};
    const auto found = calls_.find(attempt.callee);
    if (found == calls_.end()) return;
    Call& call = found->second;
    --call.open;
    call.next_try = {};
    if (!why.empty()) call.failures += text("; at ", to_text(attempt.address), ": ", why);
}

void Switchboard::settle(int pe) {
    settled_.insert(pe);
    calls_.erase(pe);
    for (Attempt& each : attempts_) {
        if (each.callee == pe) drop(each);
    }
}

/// Tries the addresses whose turn has come. False once there is no hope.
bool Switchboard::pursue(int pe, Call& call, Time now) {
    while (!call.is_crossed && call.tried < call.addresses.size() && now >= call.next_try) {
        const Address address = call.addresses[call.tried++];
        try {
            Descriptor socket = begin_connecting(address);
            if (!socket) fail_with_errno("at ", to_text(address));
            Attempt& attempt = attempts_.emplace_front(Attempt{
                std::move(socket), Handshake(credentials_, pe), call.deadline, pe, address, true});
            events_.add(attempt.socket.get(), EPOLLOUT, &attempt);
            ++call.open;
            call.next_try = now + head_start;
        } catch (const Error& error) {
            call.failures += text("; ", error.what());
            if (error.fault() == Fault::exhausted) call.fault = error.fault();
        }
    }
    return now < call.deadline && (call.open > 0 || call.is_crossed);
}

/// Does what is due, and sets the timer for what is not.
void Switchboard::keep_time() {
    const Time present = now();
    Time next = Time::max();
    for (Attempt& each : attempts_) {
        if (present >= each.deadline) drop(each, "no answer within ISOMEM_PEER_TIMEOUT");
        if (each.socket) next = std::min(next, each.deadline);
    }
    for (auto each = calls_.begin(); each != calls_.end();) {
        const int pe = each->first;
        Call& call = each++->second;
        if (pursue(pe, call, present)) {
            const bool has_more = !call.is_crossed && call.tried < call.addresses.size();
            next = std::min({next, call.deadline, has_more ? call.next_try : next});
            continue;
        }
        const std::string why = call.addresses.empty()  ? "it has no address that leads there"
                                : call.failures.empty() ? "it did not complete the connection"
                                                        : call.failures.substr(2);
        const Error failure(call.fault, why);
        settle(pe);
        hooks_.unreachable(pe, failure);
    }
    attempts_.remove_if([](const Attempt& each) { return !each.socket; });
    if (next == Time::max()) return timer_.stop();
    timer_.start(next - present);
}

void Switchboard::abandon() noexcept {
    for (Attempt& each : attempts_) each.socket = {};
    for (Listener& each : listeners_) each.socket = {};
    spare_ = {};
    timer_.abandon();
    events_.abandon();
}

}  // namespace isomem::net

// How connections come about: the choice of address, the handshake and the switchboard.
#include <arpa/inet.h>
#include <poll.h>

#include <algorithm>

#include "net/switchboard.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using namespace net;
using namespace std::chrono_literals;
using Stage = Handshake::Stage;

Credentials credentials(int rank, std::uint8_t key = 1, std::uint32_t protocol = 1) {
    return {Signer({key}), protocol, 4, {rank}};
}

void feed(Handshake& to, std::string_view bytes) {
    for (const char byte : bytes) {
        if (to.stage() == Stage::refused) return;
        to.room().front() = static_cast<std::byte>(byte);
        to.received(1);
    }
}

UNIT_TEST(a_signature_is_hmac_sha256) {
    // printf abc | openssl dgst -sha256 -mac HMAC -macopt hexkey:01
    const Digest digest = Signer({1}).sign(std::as_bytes(std::span("abc", 3)));
    assert_memory_equal(digest.data(), "\xdf\x55\x99\x8f\x9f\xc3\x3d\x78", 8);
}

UNIT_TEST(a_handshake_fails_if_any_byte_is_changed) {
    const Credentials zero = credentials(0);
    const Credentials one = credentials(1);
    for (std::size_t victim = 0;; ++victim) {
        Handshake caller(zero, 1);
        Handshake answerer(one, std::nullopt);
        std::size_t position = 0;
        const auto pass = [&](Handshake& from, Handshake& to) {
            std::string bytes = from.take_output();
            for (char& byte : bytes) byte = static_cast<char>(byte ^ (position++ == victim));
            feed(to, bytes);
        };
        pass(caller, answerer);
        pass(answerer, caller);
        pass(caller, answerer);
        const bool is_intact = victim >= position;
        assert_int_equal(answerer.stage() == Stage::proven, is_intact);
        if (is_intact) return assert_true(caller.stage() == Stage::proven && victim > 300);
    }
}

UNIT_TEST(a_handshake_tells_nothing_to_the_wrong_caller) {
    const Credentials own = credentials(1);
    const std::array<std::pair<Credentials, int>, 6> callers{{{credentials(0, 2), 1},
                                                              {credentials(0, 1, 2), 1},
                                                              {credentials(0), 2},
                                                              {credentials(1), 1},
                                                              {credentials(4), 1},
                                                              {credentials(-1), 1}}};
    for (const auto& [theirs, callee] : callers) {
        Handshake answerer(own, std::nullopt);
        feed(answerer, Handshake(theirs, callee).take_output());
        assert_true(answerer.stage() == Stage::refused && answerer.take_output().empty());
    }
}

UNIT_TEST(a_handshake_cannot_be_replayed_or_reflected) {
    const Credentials zero = credentials(0);
    const Credentials one = credentials(1);
    Handshake caller(zero, 1);
    Handshake answerer(one, std::nullopt);
    const std::string call = caller.take_output();
    feed(answerer, call);
    const std::string answer = answerer.take_output();
    feed(caller, answer);

    Handshake later_answerer(one, std::nullopt);
    feed(later_answerer, call + caller.take_output());
    assert_true(later_answerer.stage() == Stage::refused);
    Handshake later_caller(zero, 1);
    feed(later_caller, answer);
    assert_true(later_caller.stage() == Stage::refused);
    feed(answerer, answer.substr(answer.size() - sizeof(Digest)));
    assert_true(answerer.stage() == Stage::refused);
}

Address parsed(const char* written, std::uint16_t prefix = 128) {
    Address address{{}, prefix};
    assert_int_equal(inet_pton(AF_INET6, written, address.bytes.data()), 1);
    return address;
}

UNIT_TEST(addresses_on_a_shared_subnet_come_first_and_our_own_never) {
    const std::vector<Interface> own{{"lo", parsed("::1")},
                                     {"docker0", parsed("::ffff:172.17.0.1", 112)},
                                     {"eth0", parsed("::ffff:10.0.4.1", 118)},
                                     {"eth0", parsed("::ffff:10.9.0.1", 120)},
                                     {"ib0", parsed("fd00::1", 64)}};
    const auto listed = [](const std::vector<Address>& addresses) {
        std::string list;
        for (const Address& each : addresses) list += to_text(each) + " ";
        return list;
    };
    const std::array theirs{parsed("::ffff:127.0.0.1"), parsed("::ffff:172.17.0.1"),
                            parsed("::ffff:10.0.8.2"), parsed("::ffff:10.0.7.2"),
                            parsed("fd00::2")};
    assert_contains(listed(routes_to(theirs, own)), "10.0.7.2:0 [fd00::2]:0 10.0.8.2:0 ");
    assert_int_equal(routes_to(theirs, own).size(), 3);
    assert_true(listed(addresses_of(own, std::array<std::string, 2>{"eth0", "ib0"})) ==
                "10.0.4.1:0 [fd00::1]:0 10.9.0.1:0 ");
}

/// A switchboard on loopback, and what it has said.
struct Station {
    explicit Station(int rank, std::uint8_t key = 1, std::chrono::seconds timeout = 60s)
        : board(
              credentials(rank, key), listen(), timeout,
              {[this](const Identity&, Descriptor socket) { sockets.push_back(std::move(socket)); },
               [this](int, const Error& why) { failure = why.what(); }}) {}

    std::vector<Listener> listen() {
        std::vector<Listener> listeners = listen_on({}, 1);
        address = listeners.front().address;
        return listeners;
    }

    Address address;
    std::vector<Descriptor> sockets;
    std::string failure;
    Switchboard board;
};

template <typename Ready>
void work_until(std::initializer_list<Station*> stations, Ready ready) {
    while (!ready()) {
        std::vector<pollfd> watched;
        for (const Station* each : stations)
            watched.push_back({each->board.descriptor(), POLLIN, 0});
        poll(watched.data(), watched.size(), 100);
        for (std::size_t at = 0; at < watched.size(); ++at) {
            if (watched[at].revents != 0) stations.begin()[at]->board.work();
        }
    }
}

bool is_ready(const Descriptor& socket, short events, int patience) {
    pollfd watched{socket.get(), events, 0};
    return poll(&watched, 1, patience) == 1;
}

void require_one_connection(Station& first, Station& second) {
    work_until({&first, &second},
               [&] { return !first.sockets.empty() && !second.sockets.empty(); });
    char byte = 'a';
    assert_int_equal(send(first.sockets[0].get(), &byte, 1, 0), 1);
    assert_true(is_ready(second.sockets[0], POLLIN, -1));
    assert_int_equal(recv(second.sockets[0].get(), &byte, 1, 0), 1);
    assert_true(byte == 'a' && first.sockets.size() + second.sockets.size() == 2);
    assert_true(first.failure.empty() && second.failure.empty());
}

UNIT_TEST(calls_that_cross_leave_one_connection) {
    for (int lead = 0; lead < 8; ++lead) {
        Station low(0);
        Station high(1);
        Station& first = lead % 2 == 0 ? low : high;
        low.board.call(1, {high.address});
        high.board.call(0, {low.address});
        for (int turn = 0; turn < lead / 2; ++turn) first.board.work();
        require_one_connection(low, high);
    }
}

UNIT_TEST(a_call_passes_over_addresses_that_are_silent_or_wrong) {
    const std::vector<Listener> silent = listen_on({}, 1);
    Station caller(2);
    Station callee(1);
    Station other_job(1, 2);
    Station other_pe(3);
    caller.board.call(1, {silent[0].address, other_job.address, other_pe.address, callee.address});
    work_until({&caller, &callee, &other_job, &other_pe}, [&] { return !caller.sockets.empty(); });
    require_one_connection(caller, callee);
    assert_true(other_job.sockets.empty() && other_pe.sockets.empty());
}

UNIT_TEST(a_call_that_nobody_answers_is_given_up) {
    const std::vector<Listener> silent = listen_on({}, 1);
    Station caller(0, 1, 1s);
    caller.board.call(1, {silent[0].address});
    work_until({&caller}, [&] { return !caller.failure.empty(); });
    assert_true(caller.failure.starts_with("at " + to_text(silent[0].address) + ": no answer"));
}

UNIT_TEST(strangers_and_replays_are_few_and_keep_no_peer_out) {
    const Credentials overheard = credentials(0);
    for (const std::string& said : {std::string("?"), Handshake(overheard, 1).take_output()}) {
        Station caller(0);
        Station callee(1);
        std::vector<Descriptor> strangers;
        while (strangers.size() < 100) {
            const Descriptor& socket = strangers.emplace_back(begin_connecting(callee.address));
            assert_true(is_ready(socket, POLLOUT, -1));
            assert_int_equal(send(socket.get(), said.data(), said.size(), 0), said.size());
        }
        caller.board.call(1, {callee.address});
        require_one_connection(caller, callee);
        const auto is_open = [](const Descriptor& each) { return !is_ready(each, POLLRDHUP, 0); };
        assert_true(std::ranges::count_if(strangers, is_open) < 50);
    }
}

}  // namespace
}  // namespace isomem::unit

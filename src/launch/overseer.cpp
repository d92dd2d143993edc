#include "launch/overseer.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "base/log.hpp"
#include "base/random.hpp"

namespace isomem::launch {
namespace {

constexpr std::size_t most_callers = 64;

struct Whereabouts {
    std::uint64_t word;
    std::uint64_t network;
    std::array<net::Address, 8> addresses;  ///< loopback first; a port of 0 is none
};

using Question = std::array<std::uint64_t, 2>;

std::vector<Descriptor> dial_all(const Whereabouts& oshrun) {
    const std::vector own = net::usable_interfaces();
    std::vector<net::Address> addresses(oshrun.addresses.begin() + 1, oshrun.addresses.end());
    std::erase_if(addresses, [](const net::Address& each) { return each.port == 0; });
    std::vector<Descriptor> sockets;
    for (const net::Address& each : net::network_identity(own) == oshrun.network
                                        ? std::vector{oshrun.addresses.front()}
                                        : net::routes_to(addresses, own))
        sockets.push_back(net::begin_connecting(each));
    return sockets;
}

}  // namespace

Overseer::Overseer(const std::vector<std::string>& interfaces) : word_(random_word()) {
    std::vector<net::Address> addresses;
    try {
        addresses = net::addresses_of(net::usable_interfaces(), interfaces);
    } catch (const Error&) {  // the front host need not have the PEs' interfaces
        addresses = net::addresses_of(net::usable_interfaces(), {});
    }
    listeners_ = net::listen_on(addresses, Whereabouts{}.addresses.size());
    for (const net::Listener& each : listeners_) {
        const int at_once = 0;
        setsockopt(each.socket.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &at_once, sizeof at_once);
    }
}

std::string Overseer::address() const {
    Whereabouts own{word_, net::network_identity(net::usable_interfaces()), {}};
    std::ranges::transform(listeners_, own.addresses.begin(), &net::Listener::address);
    return to_hex(raw_bytes(own));
}

std::vector<pollfd> Overseer::awaited() const {
    std::vector<pollfd> watched;
    for (const net::Listener& each : listeners_) watched.push_back({each.socket.get(), POLLIN, 0});
    for (const Descriptor& each : callers_) watched.push_back({each.get(), POLLIN, 0});
    return watched;
}

void Overseer::serve() {
    // A PE sends nothing, so this is its end or a stranger.
    std::erase_if(callers_, [](const Descriptor& each) { return is_ready(each.get(), POLLIN); });
    for (const net::Listener& each : listeners_) {
        Descriptor caller(
            accept4(each.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (caller && callers_.size() < most_callers) callers_.push_back(std::move(caller));
    }
}

bool Overseer::ask() {
    serve();
    const Question question{word_, ++count_};
    for (const Descriptor& each : callers_)
        send(each.get(), &question, sizeof question, MSG_NOSIGNAL);
    return !callers_.empty();
}

OverseerLine::OverseerLine(std::string_view address, std::function<void()> on_question)
    : stop_(Pipe::open()),
      thread_(start_helper(
          "overseer", [this, address = std::string(address), on_question = std::move(on_question)] {
              try {
                  listen(address, on_question);
              } catch (const Error& error) {
                  log(LogLevel::debug, text("SIGQUIT to oshrun will not work: ", error.what()));
              }
          })) {}

OverseerLine::~OverseerLine() {
    write_all(stop_.writer.get(), "x");
    thread_.join();
}

void OverseerLine::listen(const std::string& address,
                          const std::function<void()>& on_question) const {
    Whereabouts oshrun{};
    if (!from_hex(address, std::as_writable_bytes(std::span(&oshrun, 1)))) return;
    const std::vector sockets = dial_all(oshrun);
    std::vector<pollfd> watched{{stop_.reader.get(), POLLIN, 0}};
    for (const Descriptor& each : sockets) watched.push_back({each.get(), POLLIN, 0});
    for (std::uint64_t count = 0;;) {
        wait_for_any(watched, never);
        if (watched.front().revents != 0) return;
        for (pollfd& each : watched) {
            if (each.revents == 0) continue;
            Question question{};
            if (::read(each.fd, &question, sizeof question) != sizeof question ||
                question[0] != oshrun.word) {
                each.fd = -1;
            } else if (question[1] > count) {
                count = question[1];
                on_question();
            }
        }
    }
}

}  // namespace isomem::launch

#include "net/socket.hpp"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstddef>

#include "base/error.hpp"

namespace isomem::net {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr int deferral_seconds = 5;
constexpr milliseconds shortest_timeout = 2s;  // keepalives are timed in whole seconds

void set_option(int socket, int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
}

Descriptor open_socket(const Address& address) {
    const int made = socket(address.is_ipv4() ? AF_INET : AF_INET6,
                            SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0 && errno == EAFNOSUPPORT) return {};
    return Descriptor::checked(made, "open a socket");
}

/// Gives nothing, with errno set, for an address that is not usable.
std::optional<Listener> try_listening(Address address) {
    Descriptor socket = open_socket(address);
    SocketAddress name = address.for_kernel();
    if (!socket || bind(socket.get(), name.get(), name.size) != 0) return std::nullopt;
    set_option(socket.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, deferral_seconds);
    if (listen(socket.get(), SOMAXCONN) != 0 ||
        getsockname(socket.get(), name.get(), &name.size) != 0) {
        return std::nullopt;
    }
    address.port = Address::from(name.get()).value_or(address).port;
    return Listener{std::move(socket), address};
}

Listener listen_on_loopback() {
    const Address four{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}};
    const Address six{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
    for (const Address& address : {four, six}) {
        if (std::optional<Listener> made = try_listening(address)) return std::move(*made);
    }
    fail_with_errno("cannot listen on the loopback interface of host ", host_name());
}

}  // namespace

std::vector<Listener> listen_on(std::span<const Address> addresses, std::size_t most) {
    std::vector<Listener> listeners;
    listeners.push_back(listen_on_loopback());
    for (const Address& address : addresses) {
        if (listeners.size() == most) break;
        if (auto made = try_listening(address)) listeners.push_back(std::move(*made));
    }
    return listeners;
}

Descriptor begin_connecting(const Address& address) {
    Descriptor socket = open_socket(address);
    SocketAddress name = address.for_kernel();
    if (socket && connect(socket.get(), name.get(), name.size) != 0 && errno != EINPROGRESS) {
        const int code = errno;
        socket = {};
        errno = code;
    }
    return socket;
}

void tune_connection(int socket, milliseconds timeout) {
    // The kernel's long timers may be an eighth late, so aim for three quarters of the time.
    constexpr long longest_accepted = 32767;
    const long seconds = std::min<long>(std::max(timeout, shortest_timeout) / 1s, longest_accepted);
    const long idle = std::max(1L, seconds / 4);
    const long interval = std::max(1L, seconds / 12);
    const long probes = std::max(1L, (seconds * 3 / 4 - idle) / interval);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(idle));
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(interval));
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, static_cast<int>(probes));
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

milliseconds SilenceWatch::interval(milliseconds timeout) {
    return std::max(timeout, shortest_timeout) / 10;
}

SilenceWatch::Finding SilenceWatch::check(int socket, milliseconds timeout, Time now) {
    int undelivered = 0;
    tcp_info facts{};
    socklen_t size = sizeof facts;
    if (ioctl(socket, SIOCOUTQ, &undelivered) != 0 || undelivered == 0 ||
        getsockopt(socket, IPPROTO_TCP, TCP_INFO, &facts, &size) != 0 ||
        size <= offsetof(tcp_info, tcpi_segs_in)) {
        segments_.reset();
        return Finding::idle;
    }
    if (segments_ && *segments_ != facts.tcpi_segs_in) heard_ = now;
    segments_ = facts.tcpi_segs_in;
    heard_ = std::max(
        heard_, now - milliseconds(std::min(facts.tcpi_last_ack_recv, facts.tcpi_last_data_recv)));
    return now - heard_ > std::max(timeout, shortest_timeout) * 3 / 4 ? Finding::silent
                                                                      : Finding::alive;
}

}  // namespace isomem::net

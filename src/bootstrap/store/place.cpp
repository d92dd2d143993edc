#include "bootstrap/store/place.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <cctype>
#include <future>

#include "base/deadline.hpp"
#include "base/helper_thread.hpp"

namespace isomem::store {
namespace {

struct Lookup {
    int code;
    std::vector<net::Address> addresses;
};

Lookup look_up(const std::string& host, int flags) {
    addrinfo hints{};
    hints.ai_flags = flags;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    Lookup lookup{getaddrinfo(host.c_str(), nullptr, &hints, &first), {}};
    if (lookup.code != 0) return lookup;
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, freeaddrinfo);
    for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
        const std::optional<net::Address> address = net::Address::from(each->ai_addr);
        if (address &&
            std::ranges::count(lookup.addresses, address->bytes, &net::Address::bytes) == 0) {
            lookup.addresses.push_back(*address);
        }
    }
    return lookup;
}

/// On another thread, since the resolver cannot be given a deadline.
Lookup look_up_name(const std::string& host) {
    const auto task =
        std::make_shared<std::packaged_task<Lookup()>>([host] { return look_up(host, 0); });
    std::future<Lookup> lookup = task->get_future();
    std::thread helper = start_helper("resolver", [task] { (*task)(); });
    while (lookup.wait_until(Deadline::next_look()) != std::future_status::ready) {
        if (!Deadline::has_passed()) continue;
        helper.detach();
        Deadline::expire(text("the address of host ", Quoted{host}));
    }
    helper.join();
    return lookup.get();
}

bool is_wildcard(const net::Address& address) {
    const std::span number = std::span(address.bytes).last(address.is_ipv4() ? 4 : 16);
    return std::ranges::count(number, 0) == std::ssize(number);
}

}  // namespace

Place Place::parse(std::string_view written) {
    const auto refuse = [&](const char* why) {
        fail(Fault::misuse, "the address ", Quoted{written}, why,
             "; write tcp://host:port or tcp://[IPv6 address]:port");
    };
    const std::string lower = lowered(trimmed(written));
    std::string_view rest = lower;
    if (const std::size_t end = rest.find("://"); end != std::string_view::npos) {
        const std::string_view scheme = rest.substr(0, end);
        if (scheme != "tcp" && scheme != "tcp4" && scheme != "tcp6") refuse(" is not one of TCP");
        rest.remove_prefix(end + 3);
    }
    const std::size_t colon = rest.rfind(':');
    if (colon == std::string_view::npos || rest.ends_with(']')) refuse(" has no port");

    std::string_view host = trimmed(rest.substr(0, colon), " \t");
    if (host.starts_with('[') && host.ends_with(']')) {
        host = trimmed(host.substr(1, host.size() - 2), " \t");
    } else if (host.find(':') != std::string_view::npos) {
        refuse(" needs brackets around its host");
    }
    if (host.empty()) refuse(" has no host");

    const int port = parse_number(trimmed(rest.substr(colon + 1), " \t/")).value_or(0);
    if (port < 1 || port > UINT16_MAX) refuse(" has no port from 1 to 65535");
    return {std::string(host), static_cast<std::uint16_t>(port)};
}

std::vector<net::Address> Place::resolve() const {
    Lookup lookup = look_up(host, AI_NUMERICHOST);
    if (lookup.code != 0 && host != "*") lookup = look_up_name(host);
    if (host == "*" || std::ranges::any_of(lookup.addresses, is_wildcard)) {
        fail(Fault::misuse, Quoted{host},
             " is a wildcard; give the name or address of PE 0's host");
    }
    if (lookup.addresses.empty()) {
        fail(Fault::system, "host ", net::host_name(), " cannot find the address of ", Quoted{host},
             ": ", gai_strerror(lookup.code), "; check the name, or give an address");
    }
    return lookup.addresses;
}

bool Place::is_literal() const {
    const bool is_localhost =
        host.starts_with("localhost") || host.ends_with("localhost") || host == "ip6-loopback";
    return is_localhost || is_numeric();
}

bool Place::is_numeric() const { return look_up(host, AI_NUMERICHOST).code == 0; }

void widen_loopback(std::vector<net::Address>& addresses,
                    const std::vector<std::string>& interfaces) {
    if (!std::ranges::all_of(addresses, &net::Address::is_loopback)) return;
    std::ranges::copy(net::addresses_of(net::usable_interfaces(), interfaces),
                      std::back_inserter(addresses));
}

bool listen_at(Listeners& listeners, std::span<const net::Address> addresses, std::uint16_t port) {
    std::string refusals;
    for (const Endpoint& endpoint : endpoints_of(addresses, port)) {
        if (listeners.add(endpoint)) continue;
        const int code = errno;
        if (code == EADDRINUSE) {
            listeners.clear();
            return false;
        }
        refusals += text("at ", endpoint.name, ": ", std::generic_category().message(code), "; ");
    }
    if (!listeners.numbers().empty()) return true;
    fail(Fault::system, "PE 0 on host ", net::host_name(), " cannot listen ", refusals,
         "give an address of the host on which PE 0 runs, and a port above 1023");
}

std::vector<Endpoint> endpoints_of(std::span<const net::Address> addresses, std::uint16_t port) {
    std::vector<Endpoint> endpoints;
    for (net::Address address : addresses) {
        address.port = port;
        endpoints.push_back(Endpoint::of(address));
    }
    return endpoints;
}

BorrowedSocket::BorrowedSocket(int socket) : socket_(socket), flags_(fcntl(socket, F_GETFL)) {
    net::SocketAddress name;
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM &&
        getsockname(socket, name.get(), &name.size) == 0) {
        port_ = net::Address::from(name.get()).value_or(net::Address{}).port;
    }
    if (port_ == 0) {
        fail(Fault::misuse, "descriptor ", socket,
             " is not a bound TCP socket; bind one, or give -1 to let PE 0 bind the address");
    }
    if (listen(socket, SOMAXCONN) != 0) fail_with_errno("cannot listen on descriptor ", socket);
    fcntl(socket, F_SETFL, flags_ | O_NONBLOCK);
}

BorrowedSocket::~BorrowedSocket() { fcntl(socket_, F_SETFL, flags_); }

}  // namespace isomem::store

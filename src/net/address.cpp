#include "net/address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>
#include <memory>
#include <set>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace isomem::net {
namespace {

constexpr std::array<std::uint8_t, 12> ipv4_mark{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

std::uint16_t prefix_of(const sockaddr* netmask) {
    const std::optional<Address> mask = Address::from(netmask);
    if (!mask) return 128;
    int bits = netmask->sa_family == AF_INET ? 80 : 0;  // the zeros of the mark
    for (const std::uint8_t byte : mask->bytes) bits += std::popcount(byte);
    return static_cast<std::uint16_t>(bits);
}

/// One list serves hosts whose interfaces have different names.
void require_one_of(std::span<const std::string> names, std::span<const Interface> interfaces) {
    std::set<std::string> known;
    for (const Interface& each : interfaces) known.insert(each.name);
    std::string wanted;
    for (const std::string& name : names) {
        if (known.contains(name)) return;
        add_to_list(wanted, ",", name);
    }
    std::string list;
    for (const std::string& each : known) add_to_list(list, ", ", each);
    fail(Fault::setting, "ISOMEM_NET_IFACE names ", Quoted{wanted}, ", but host ", host_name(),
         " has no such interface that is up and has an address; it has ",
         list.empty() ? "none" : list);
}

std::optional<Address> parse_address(const std::string& written) {
    Address made;
    if (inet_pton(AF_INET6, written.c_str(), made.bytes.data()) == 1) return made;
    std::ranges::copy(ipv4_mark, made.bytes.begin());
    if (inet_pton(AF_INET, written.c_str(), &made.bytes[ipv4_mark.size()]) == 1) return made;
    return std::nullopt;
}

}  // namespace

std::optional<Address> Address::from(const sockaddr* address) {
    Address made;
    if (address != nullptr && address->sa_family == AF_INET) {
        const auto* const four = reinterpret_cast<const sockaddr_in*>(address);
        std::ranges::copy(ipv4_mark, made.bytes.begin());
        std::memcpy(&made.bytes[ipv4_mark.size()], &four->sin_addr, sizeof four->sin_addr);
        made.port = ntohs(four->sin_port);
    } else if (address != nullptr && address->sa_family == AF_INET6) {
        const auto* const six = reinterpret_cast<const sockaddr_in6*>(address);
        std::memcpy(made.bytes.data(), &six->sin6_addr, made.bytes.size());
        made.port = ntohs(six->sin6_port);
    } else {
        return std::nullopt;
    }
    return made;
}

SocketAddress Address::for_kernel() const {
    SocketAddress made;
    const auto take = [&](const auto& address) {
        std::memcpy(&made.storage, &address, sizeof address);
        made.size = sizeof address;
    };
    if (is_ipv4()) {
        sockaddr_in four{AF_INET, htons(port), {}, {}};
        std::memcpy(&four.sin_addr, &bytes[ipv4_mark.size()], sizeof four.sin_addr);
        take(four);
    } else {
        sockaddr_in6 six{AF_INET6, htons(port), 0, {}, 0};
        std::memcpy(&six.sin6_addr, bytes.data(), bytes.size());
        take(six);
    }
    return made;
}

bool Address::is_ipv4() const {
    return std::equal(ipv4_mark.begin(), ipv4_mark.end(), bytes.begin());
}

bool Address::is_loopback() const {
    return is_ipv4() ? bytes[ipv4_mark.size()] == IN_LOOPBACKNET
                     : std::memcmp(bytes.data(), &in6addr_loopback, bytes.size()) == 0;
}

bool Address::subnet_holds(const Address& other) const {
    int equal_bits = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        equal_bits += std::countl_zero(static_cast<std::uint8_t>(bytes[at] ^ other.bytes[at]));
        if (bytes[at] != other.bytes[at]) break;
    }
    return equal_bits >= prefix;
}

std::string to_text(const Address& address) {
    std::array<char, INET6_ADDRSTRLEN> written{};
    if (address.is_ipv4()) {
        inet_ntop(AF_INET, &address.bytes[ipv4_mark.size()], written.data(), written.size());
        return text(written.data(), ":", address.port);
    }
    inet_ntop(AF_INET6, address.bytes.data(), written.data(), written.size());
    return text("[", written.data(), "]:", address.port);
}

std::vector<Interface> usable_interfaces() {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) fail_with_errno("cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
    std::vector<Interface> found;
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        std::optional<Address> address = Address::from(each->ifa_addr);
        if (!address || (each->ifa_flags & IFF_RUNNING) == 0 || address->is_link_local()) continue;
        address->prefix = prefix_of(each->ifa_netmask);
        found.push_back({each->ifa_name, *address});
    }
    return found;
}

std::vector<Address> addresses_of(std::span<const Interface> interfaces,
                                  std::span<const std::string> names) {
    if (!names.empty()) require_one_of(names, interfaces);
    std::vector<Address> first;
    std::vector<Address> further;
    std::set<std::pair<std::string, bool>> seen;
    for (const auto& [name, address] : interfaces) {
        if (address.is_loopback()) continue;
        if (!names.empty() && std::ranges::find(names, name) == names.end()) continue;
        (seen.emplace(name, address.is_ipv4()).second ? first : further).push_back(address);
    }
    first.insert(first.end(), further.begin(), further.end());
    return first;
}

std::uint64_t network_identity(std::span<const Interface> interfaces) {
    struct stat space {};
    stat("/proc/self/ns/net", &space);
    std::string facts =
        text(read_file("/proc/sys/kernel/random/boot_id").value_or(""), space.st_ino);
    // Virtual machines that were cloned while running have the same boot.
    for (const Interface& each : interfaces) facts += to_text(each.address);
    return std::hash<std::string>()(facts);
}

std::vector<Address> routes_to(std::span<const Address> theirs, std::span<const Interface> own) {
    std::vector<Address> near;
    std::vector<Address> far;
    for (const Address& address : theirs) {
        const auto is_same = [&](const Interface& our) {
            return our.address.bytes == address.bytes;
        };
        const auto is_near = [&](const Interface& our) {
            return our.address.subnet_holds(address);
        };
        // An address that this host has too, such as that of a container bridge, leads back here.
        if (address.is_loopback() || std::ranges::any_of(own, is_same)) continue;
        (std::ranges::any_of(own, is_near) ? near : far).push_back(address);
    }
    near.insert(near.end(), far.begin(), far.end());
    return near;
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

bool is_this_machine(const std::string& name) {
    if (const std::optional<Address> address = parse_address(name)) {
        const auto has_it = [&](const Interface& own) {
            return own.address.bytes == address->bytes;
        };
        return address->is_loopback() || std::ranges::any_of(usable_interfaces(), has_it);
    }
    const std::string labels = name + ".";
    return strcasecmp(name.c_str(), "localhost") == 0 ||
           strncasecmp((host_name() + ".").c_str(), labels.c_str(), labels.size()) == 0;
}

}  // namespace isomem::net

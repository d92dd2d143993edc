// The addresses of this host, and the order in which to try those of another.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace isomem::net {

/// An address as the kernel takes it.
struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;

    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

/// An address as it travels. One of IPv4 has the form ::ffff:a.b.c.d.
struct Address {
    std::array<std::uint8_t, 16> bytes{};
    std::uint16_t prefix = 0;  ///< the leading bits, of those 128, that name its subnet
    std::uint16_t port = 0;

    /// Nothing for a family other than IPv4 and IPv6.
    static std::optional<Address> from(const sockaddr* address);
    [[nodiscard]] SocketAddress for_kernel() const;

    [[nodiscard]] bool is_ipv4() const;
    [[nodiscard]] bool is_loopback() const;
    /// Such an address means nothing without the number of an interface of whoever uses it.
    [[nodiscard]] bool is_link_local() const {
        return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
    }
    [[nodiscard]] bool subnet_holds(const Address& other) const;
};

std::string to_text(const Address& address);

struct Interface {
    std::string name;
    Address address;
};

/// An entry for each address of each interface that is running, except IPv6's link-local ones.
std::vector<Interface> usable_interfaces();

/// The addresses of the named interfaces, or of all if none is named, without loopback. The first
/// of each interface and family come first. Fails if none of the names is among them.
std::vector<Address> addresses_of(std::span<const Interface> interfaces,
                                  std::span<const std::string> names);

/// Equal in two processes if they have the same loopback interface.
std::uint64_t network_identity(std::span<const Interface> interfaces);

/// Those of another host's addresses that can lead there, the likeliest first.
std::vector<Address> routes_to(std::span<const Address> theirs, std::span<const Interface> own);

std::string host_name();

/// Takes a name or an address. It asks no name server, so it does not know this host's other names.
bool is_this_machine(const std::string& name);

}  // namespace isomem::net

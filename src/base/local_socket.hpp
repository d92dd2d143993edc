// Unix sockets in the abstract namespace, which leave no file behind.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <string>
#include <string_view>

#include <optional>

namespace isomem {

class LocalAddress {
public:
    explicit LocalAddress(std::string_view name);
    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&address_); }
    [[nodiscard]] socklen_t size() const { return size_; }

private:
    sockaddr_un address_{};
    socklen_t size_;
};

/// The process at the other end, or nothing if it belongs to another user.
std::optional<int> trusted_peer(int socket);

/// The socket name that goes with a random word.
std::string local_name(std::uint64_t word);

}  // namespace isomem

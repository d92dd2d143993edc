#include "base/local_socket.hpp"

#include <unistd.h>

#include <cstddef>

#include "base/error.hpp"

namespace isomem {

LocalAddress::LocalAddress(std::string_view name)
    : size_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size())) {
    if (size_ > sizeof address_) {
        fail(Fault::setting, "the socket name ", Quoted{name}, " is too long");
    }
    address_.sun_family = AF_UNIX;
    name.copy(&address_.sun_path[1], name.size());
}

std::optional<int> trusted_peer(int socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
    return peer.uid == geteuid() ? std::optional(peer.pid) : std::nullopt;
}

std::string local_name(std::uint64_t word) { return text("isomem-", word); }

}  // namespace isomem

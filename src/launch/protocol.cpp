#include "launch/protocol.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace isomem::launch {
namespace {

struct Header {
    std::uint32_t version;
    Verb verb;
    std::int32_t number;
};

template <typename Call>
ssize_t uninterrupted(Call call) {
    ssize_t result = call();
    while (result < 0 && errno == EINTR) result = call();
    return result;
}

msghdr message_of(std::array<iovec, 2>& parts) {
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    return message;
}

}  // namespace

bool send_packet(int socket, const Packet& packet) noexcept {
    Header header{protocol_version, packet.verb, packet.number};
    std::array<iovec, 2> parts{
        {{&header, sizeof header},
         {const_cast<char*>(packet.body.data()), std::min(packet.body.size(), max_body)}}};
    const msghdr message = message_of(parts);
    return uninterrupted([&] { return sendmsg(socket, &message, MSG_NOSIGNAL); }) >= 0;
}

std::optional<Packet> receive_packet(int socket) {
    Header header{};
    const auto peek = [&] { return recv(socket, &header, sizeof header, MSG_PEEK | MSG_TRUNC); };
    ssize_t length = uninterrupted(peek);
    // A peer that closes with packets unread causes one reset, ahead of what it had sent.
    if (length < 0 && errno == ECONNRESET) length = uninterrupted(peek);
    if (length <= 0) return std::nullopt;
    if (static_cast<std::size_t>(length) < sizeof header || header.version != protocol_version) {
        fail(Fault::mismatch,
             "oshrun and the program's library are different versions of Isomem; use the oshrun "
             "that was installed with the library");
    }
    std::string body(std::min(static_cast<std::size_t>(length) - sizeof header, max_body), '\0');
    std::array<iovec, 2> parts{{{&header, sizeof header}, {body.data(), body.size()}}};
    msghdr message = message_of(parts);
    const auto take = [&] { return recvmsg(socket, &message, 0); };
    if (uninterrupted(take) <= 0 && uninterrupted(take) <= 0) return std::nullopt;
    return Packet{header.verb, header.number, std::move(body)};
}

}  // namespace isomem::launch

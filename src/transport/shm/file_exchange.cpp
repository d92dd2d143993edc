#include "transport/shm/file_exchange.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "base/deadline.hpp"
#include "base/error.hpp"
#include "base/identity.hpp"
#include "base/local_socket.hpp"
#include "base/random.hpp"

namespace isomem {
namespace {

constexpr std::size_t control_size =
    CMSG_SPACE(FileExchange::max_files * sizeof(int)) + CMSG_SPACE(sizeof(ucred));

/// A datagram: the sender's rank, its note, and room for descriptors and credentials.
struct Datagram {
    Datagram(void* note, std::size_t note_size) : parts{{{&rank, sizeof rank}, {note, note_size}}} {
        header.msg_iov = parts.data();
        header.msg_iovlen = parts.size();
        header.msg_control = control.data();
        header.msg_controllen = control.size();
    }

    int rank = 0;
    std::array<iovec, 2> parts;
    alignas(cmsghdr) std::array<char, control_size> control{};
    msghdr header{};
};

}  // namespace

FileExchange::FileExchange(std::function<void()> check)
    : check_(std::move(check)),
      address_(random_word()),
      socket_(Descriptor::checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                  "create a socket")) {
    LocalAddress own(local_name(address_));
    const int on = 1;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
        bind(socket_.get(), own.get(), own.size()) != 0) {
        fail_with_errno("cannot bind a local socket");
    }
}

void FileExchange::run(std::span<const std::uint64_t> addresses, int rank,
                       std::span<const std::byte> note, std::span<const int> files,
                       const Receiver& receiver) {
    // Sending only a little ahead of receiving bounds the descriptors in flight, which the kernel
    // counts against `ulimit -n` for the whole user.
    constexpr std::size_t most_ahead = 2;
    const std::size_t others = addresses.size() - 1;
    std::size_t sent = 0;
    std::size_t received = 0;
    while (sent < others || received < others) {
        const bool may_send = sent < others && sent < received + most_ahead;
        const std::size_t target = (static_cast<std::size_t>(rank) + sent + 1) % addresses.size();
        if (may_send && try_send(addresses[target], rank, note, files)) {
            ++sent;
        } else if (received < others && try_receive(addresses.size(), receiver)) {
            ++received;
        } else {
            check_();
            if (Deadline::has_passed()) Deadline::expire("the shared memory of the other PEs");
            pollfd readable{socket_.get(), POLLIN, 0};
            poll(&readable, 1, may_send ? 1 : 100);
        }
    }
}

void FileExchange::require_all_files() const {
    if (has_lost_files_)
        fail(Fault::exhausted, "too many open files to map the other PEs; raise `ulimit -n`");
}

bool FileExchange::give(std::uint64_t address, int file) {
    return send(address, 0, {}, std::span(&file, 1)) == 0;
}

Descriptor FileExchange::take() {
    Descriptor taken;
    const auto keep = [&](int /*pe*/, auto /*note*/, std::span<Descriptor> files) {
        if (!files.empty()) taken = std::move(files.front());
    };
    // What a stranger has sent may come first.
    for (pollfd readable{socket_.get(), POLLIN, 0}; !try_receive(1, keep);) {
        if (poll(&readable, 1, 0) <= 0) break;
    }
    return taken;
}

int FileExchange::send(std::uint64_t address, int rank, std::span<const std::byte> note,
                       std::span<const int> files) {
    LocalAddress target(local_name(address));
    Datagram datagram(const_cast<std::byte*>(note.data()), note.size());
    datagram.rank = rank;
    datagram.header.msg_name = target.get();
    datagram.header.msg_namelen = target.size();
    datagram.header.msg_controllen = CMSG_SPACE(files.size_bytes());
    auto* const rights = reinterpret_cast<cmsghdr*>(datagram.control.data());
    rights->cmsg_len = CMSG_LEN(files.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), files.data(), files.size_bytes());
    return sendmsg(socket_.get(), &datagram.header, MSG_NOSIGNAL) >= 0 ? 0 : errno;
}

bool FileExchange::try_send(std::uint64_t address, int rank, std::span<const std::byte> note,
                            std::span<const int> files) {
    errno = send(address, rank, note, files);
    if (errno == 0) return true;
    if (errno == EAGAIN || errno == EINTR || errno == ETOOMANYREFS) return false;
    if (errno == ECONNREFUSED) {
        // The peer has died, and the launcher is about to say how, which is the better message.
        std::this_thread::sleep_for(std::chrono::seconds(1));
        check_();
        errno = ECONNREFUSED;
    }
    fail_with_errno("cannot pass shared memory to another PE");
}

bool FileExchange::try_receive(std::size_t pes, const Receiver& receiver) {
    std::array<std::byte, max_note> note{};
    Datagram datagram(note.data(), note.size());
    const ssize_t length = recvmsg(socket_.get(), &datagram.header, MSG_CMSG_CLOEXEC);
    if (length < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (length < 0) fail_with_errno("cannot receive another PE's shared memory");

    std::vector<Descriptor> files;
    bool trusted = false;
    for (cmsghdr* part = CMSG_FIRSTHDR(&datagram.header); part != nullptr;
         part = CMSG_NXTHDR(&datagram.header, part)) {
        if (part->cmsg_type == SCM_CREDENTIALS) {
            ucred sender{};
            std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
            trusted = sender.uid == getuid();
        }
        for (std::size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
             at += sizeof(int)) {
            int number = -1;
            std::memcpy(&number, CMSG_DATA(part) + at, sizeof number);
            files.emplace_back(number);
        }
    }
    const auto size = static_cast<std::size_t>(length);
    if (!trusted || size < sizeof datagram.rank || static_cast<std::size_t>(datagram.rank) >= pes) {
        return false;  // any user can send to an abstract socket
    }
    has_lost_files_ |= (datagram.header.msg_flags & MSG_CTRUNC) != 0;
    if (!has_lost_files_)
        receiver(datagram.rank, std::span(note).first(size - sizeof datagram.rank), files);
    return true;
}

}  // namespace isomem

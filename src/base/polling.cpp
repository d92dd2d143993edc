#include "base/polling.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

#include <sys/socket.h>

namespace isomem {
namespace {

int milliseconds_until(Clock::time_point deadline) {
    if (deadline == never) return -1;
    const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
}

/// Both are -1 if the call that makes them has failed.
std::pair<Descriptor, Descriptor> both_checked(std::array<int, 2> ends, const char* action) {
    Descriptor second(ends[1]);
    Descriptor first = Descriptor::checked(ends[0], action);
    return {std::move(first), Descriptor::checked(second.release(), action)};
}

}  // namespace

void wait_for_any(std::span<pollfd> watched, Clock::time_point deadline) {
    while (poll(watched.data(), watched.size(), milliseconds_until(deadline)) < 0) {
        if (errno != EINTR) fail_with_errno("cannot wait for a pipe or socket");
    }
}

bool is_ready(int descriptor, short events, Clock::time_point deadline) {
    pollfd watched{descriptor, events, 0};
    wait_for_any({&watched, 1}, deadline);
    return watched.revents != 0;
}

void make_nonblocking(const Descriptor& descriptor) {
    if (fcntl(descriptor.get(), F_SETFL, O_NONBLOCK) != 0) fail_with_errno("cannot set up a pipe");
}

Pipe Pipe::open() {
    std::array ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ends.fill(-1);
    auto [reader, writer] = both_checked(ends, "make a pipe");
    return {std::move(reader), std::move(writer)};
}

std::pair<Descriptor, Descriptor> socket_pair(int flags) {
    std::array ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0, ends.data()) != 0) ends.fill(-1);
    return both_checked(ends, "open a socket");
}

}  // namespace isomem

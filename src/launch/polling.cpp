#include "launch/polling.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace isomem::launch {
namespace {

int milliseconds_until(Clock::time_point deadline) {
    if (deadline == never) return -1;
    const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
}

}  // namespace

void wait_for_any(std::span<pollfd> watched, Clock::time_point deadline) {
    while (poll(watched.data(), watched.size(), milliseconds_until(deadline)) < 0) {
        if (errno != EINTR) fail_with_errno("cannot wait for the PEs");
    }
}

bool is_ready(int descriptor, short events) {
    pollfd watched{descriptor, events, 0};
    wait_for_any({&watched, 1}, Clock::now());
    return watched.revents != 0;
}

void make_nonblocking(const Descriptor& descriptor) {
    if (fcntl(descriptor.get(), F_SETFL, O_NONBLOCK) != 0) fail_with_errno("cannot set up a pipe");
}

Pipe Pipe::open() {
    std::array ends{-1, -1};
    const int result = pipe2(ends.data(), O_CLOEXEC);
    Descriptor reader = Descriptor::checked(result == 0 ? ends[0] : result, "make a pipe");
    return {std::move(reader), Descriptor::checked(ends[1], "make a pipe")};
}

}  // namespace isomem::launch

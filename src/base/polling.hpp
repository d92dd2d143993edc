// Pipes and socket pairs, and waiting on descriptors until a deadline.
#pragma once

#include <poll.h>

#include <span>

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace isomem {

/// Waits until one of the descriptors is ready or the deadline passes. Negative ones are skipped.
void wait_for_any(std::span<pollfd> watched, Clock::time_point deadline);

/// Whether the descriptor has one of these events, an error or a hang-up, now or by the deadline.
bool is_ready(int descriptor, short events, Clock::time_point deadline = {});

void make_nonblocking(const Descriptor& descriptor);

/// Both ends block, and close on exec.
struct Pipe {
    Descriptor reader;
    Descriptor writer;

    static Pipe open();
};

/// Connected Unix stream sockets that close on exec. `flags` may be SOCK_NONBLOCK.
std::pair<Descriptor, Descriptor> socket_pair(int flags = 0);

}  // namespace isomem

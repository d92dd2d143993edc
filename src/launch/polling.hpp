// Pipes, and waiting on descriptors until a deadline.
#pragma once

#include <poll.h>

#include <chrono>
#include <span>

#include "base/descriptor.hpp"

namespace isomem::launch {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

/// Waits until one of the descriptors is ready or the deadline passes. Negative ones are skipped.
void wait_for_any(std::span<pollfd> watched, Clock::time_point deadline);

/// Whether the descriptor has one of these events, an error or a hang-up right now.
bool is_ready(int descriptor, short events);

void make_nonblocking(const Descriptor& descriptor);

/// Both ends block, and close on exec.
struct Pipe {
    Descriptor reader;
    Descriptor writer;

    static Pipe open();
};

}  // namespace isomem::launch

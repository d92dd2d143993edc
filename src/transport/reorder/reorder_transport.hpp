// A transport for testing, which delays and reorders what it passes to another.
#pragma once

#include <cstdint>
#include <memory>

#include "transport/transport.hpp"

namespace isomem {

/// Holds each operation for up to a millisecond, and keeps only the order that is promised:
/// - What follows a fence waits for the puts and atomics before it. Without one, OpenSHMEM orders
///   nothing, not even a thread's atomics on one word. A fence never waits for a get.
/// - A put lands in pieces, cut between aligned words, and its signal follows them all.
/// - Messages stay in order.
///
/// If it `holds_back`, each put or atomic stays until its PE waits, or for 20 ms, since a peer may
/// be waiting for it. Whatever follows it overtakes it by milliseconds, unless a fence forbids
/// that.
///
/// The seed chooses the delays and the cuts. It does not make a run repeatable, as time matters.
std::unique_ptr<Transport> make_reorder_transport(std::unique_ptr<Transport> inner,
                                                  std::uint64_t seed, bool holds_back = false);

}  // namespace isomem

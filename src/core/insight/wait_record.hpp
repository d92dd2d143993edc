// What a thread that has waited long shows of itself. It is a part of the control region.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/call_site.hpp"
#include "base/spin_lock.hpp"

namespace isomem {

/// It also travels between nodes.
struct WaitRecord {
    std::int32_t pe;
    std::int32_t behind;        ///< for a lock, the PE that is ahead in the queue; or else -1
    std::int64_t milliseconds;  ///< when it began by the node's clock; once read, how long it is

    // A collective's. If it is among the PEs of a node, the spacing is within those.
    std::uint64_t team;
    std::int32_t start;
    std::int32_t stride;
    std::int32_t size;  ///< 0 for any other wait
    std::int32_t is_among_node;

    std::array<char, 64> routine;
    std::array<char, 96> team_name;
    std::array<char, 200> subject;
    CallSite site;
};

/// The owner holds the lock while it writes, and a reader gives up if it cannot get it.
struct WaitSlot {
    SpinLock lock;
    bool is_shown;
    std::atomic<bool> is_taken;
    WaitRecord record;
};

/// For so many threads of a PE.
using WaitSlots = std::array<WaitSlot, 8>;

}  // namespace isomem

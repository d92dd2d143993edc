// What the two ends of a connection tell each other, and the sizes that both count on.
#pragma once

#include <array>
#include <cstdint>

#include "memory/region.hpp"
#include "transport/wire/exposure.hpp"
#include "transport/wire/frame.hpp"

namespace isomem::verbs {

using namespace wire;
using wire::Exposure;  // and not that of the core

/// All that is needed to connect to a queue pair.
struct Endpoint {
    std::array<std::uint8_t, 16> gid;
    std::uint32_t queue_pair;
    std::uint32_t first_packet;
    std::uint32_t max_message;
    std::uint16_t lid;
    std::uint8_t mtu;
    std::uint8_t reads;    ///< how many reads and atomics it can serve at once
    std::uint8_t atomics;  ///< an ibv_atomic_cap
    std::uint8_t needs_global_route;
    std::array<std::uint8_t, 6> unused;
};

/// Registered memory, as a peer names it.
struct FarAddress {
    std::uint64_t address;
    std::uint32_t key;
};

/// Travels over TCP. A connection has one direction: the caller issues, and the callee serves.
struct Greeting {
    enum class Role : std::uint32_t { caller, callee };

    Role role;
    std::uint32_t lane;  ///< the caller's
    Endpoint endpoint;
    std::uint64_t directory;
    std::uint64_t directory_key;
    std::array<char, 64> host;  ///< with a terminator
};

/// A part of a region that is registered as one.
struct Extent {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t address;
    RegionId region;
    std::uint32_t key;

    [[nodiscard]] bool holds(Place place) const {
        return place.region == region && place.offset - offset < size;
    }
};

/// What each PE keeps for its peers to read. They thus learn keys without its CPU.
struct DirectoryPage {
    static constexpr std::uint64_t known_mark = 0x0102030405060708;
    /// The heap grows by an eighth at least, so this is enough for any.
    static constexpr std::size_t most_extents = 256;
    static constexpr std::size_t lock_count = 64;

    std::uint64_t mark;
    std::array<std::uint64_t, lock_count> locks;  ///< for the device's atomics on 4 bytes
    std::array<Extent, most_extents> extents;     ///< only ever added to
};

/// A send is one frame with its payload, of this size at most.
inline constexpr std::size_t send_size = 16 * kib;
inline constexpr std::size_t frame_payload = send_size - 64;

/// A caller has no more fetches and syncs unanswered. A reply is a header whose `region` is the
/// sender's rank, and whose `offset` is the value fetched.
inline constexpr std::size_t most_questions = 32;

}  // namespace isomem::verbs

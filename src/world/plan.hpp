// What the PEs of a world agree on before they reach each other.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/memory_limit.hpp"
#include "base/settings.hpp"
#include "base/topology.hpp"
#include "bootstrap/bootstrap.hpp"
#include "core/nodes.hpp"
#include "transport/network.hpp"

namespace isomem {

/// Each PE learns from PE 0 and from those on its node, and from no other.
struct Plan {
    /// Team areas that programs' teams cannot take: for the predefined teams and active sets.
    static constexpr std::size_t cached_active_sets = 64;
    static constexpr std::size_t reserved_areas = 2 + cached_active_sets + 14;
    static constexpr std::size_t most_teams = 1024;

    Nodes nodes;
    net::Key key;
    std::uint64_t name;     ///< random, and no secret
    Transports transports;  ///< without verbs if PE 0 has no device, unless it is demanded
    AtomicsBy verbs_atomics;
    std::chrono::milliseconds peer_timeout;
    std::size_t heap_capacity;   ///< address space, the same on every PE of the node
    std::size_t heap_alignment;  ///< of its base
    std::size_t team_areas;
    MemoryLimit memory;
    int pes_per_cpu;                   ///< on this PE's CPUs, rounded up
    std::vector<Locality> localities;  ///< of the node's PEs
    Insight insight;

    /// Collective. Without a `locality`, it looks where this thread is bound. With a
    /// `heap_capacity` of 0, it finds out how much address space there is.
    static Plan agree(Bootstrap& bootstrap, const Settings& settings,
                      std::optional<Locality> locality, std::size_t heap_capacity);
};

}  // namespace isomem

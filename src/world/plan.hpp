// What the PEs of a world agree on before they map each other.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/memory_limit.hpp"
#include "base/settings.hpp"
#include "base/topology.hpp"
#include "bootstrap/bootstrap.hpp"

namespace isomem {

struct Plan {
    /// Team areas that programs' teams cannot take: for the predefined teams and active sets.
    static constexpr std::size_t cached_active_sets = 64;
    static constexpr std::size_t reserved_areas = 2 + cached_active_sets + 14;
    static constexpr std::size_t most_teams = 1024;

    std::size_t heap_capacity;   ///< address space, the same on every PE
    std::size_t heap_alignment;  ///< of its base
    std::size_t team_areas;
    MemoryLimit memory;
    int pes_per_cpu;                      ///< on this PE's CPUs, rounded up
    std::vector<Locality> localities;     ///< by PE
    std::vector<std::uint64_t> programs;  ///< by PE

    /// Collective. Without a `locality`, it looks where this thread is bound. With a
    /// `heap_capacity` of 0, it finds out how much address space there is.
    static Plan agree(Bootstrap& bootstrap, const Settings& settings, std::uint64_t program,
                      std::optional<Locality> locality, std::size_t heap_capacity);
};

}  // namespace isomem

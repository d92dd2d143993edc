// Who waits for whom in a step of a collective.
#pragma once

#include <span>
#include <vector>

#include "base/topology.hpp"

namespace isomem {

/// One member's view of a forest. Arrivals travel up each tree, the roots all read each other,
/// and the result travels down. A team of up to `group_size` is all roots: one hand-over.
struct Schedule {
    static constexpr int group_size = 8;

    std::vector<int> children;
    int parent = -1;         ///< none for a root
    std::vector<int> roots;  ///< the same on every member

    /// Groups members within a cache first, then within a NUMA node, then within a package. Where
    /// the places are equal it groups neighbours in rank, and each subtree is a range of ranks.
    static Schedule plan(std::span<const Locality> places, int member);
};

}  // namespace isomem

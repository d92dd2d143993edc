// Decides on which CPUs each PE runs.
#pragma once

#include <vector>

#include "base/topology.hpp"

namespace isomem::launch {

struct Binding {
    enum class Kind { none, equal_share, one_group };
    Kind kind = Kind::equal_share;
    CpuGroup group = CpuGroup::core;  ///< for one_group
};

/// The CPUs of each PE, where an empty list leaves it unbound. PEs that outnumber the allowed
/// CPUs stay unbound, so that the kernel can move a PE with work onto the CPU of one that waits.
/// It changes the environment for a moment, so no other thread may be running.
std::vector<CpuList> plan_binding(Binding binding, int pes);

}  // namespace isomem::launch

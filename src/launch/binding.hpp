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

struct BindingPlan {
    std::vector<CpuList> cpus;  ///< of each PE; an empty list leaves it unbound
    bool lacks_group = false;   ///< the one that was asked for is not known on this machine
};

/// PEs that outnumber the allowed CPUs stay unbound, so that the kernel can move a PE with work
/// onto the CPU of one that waits. It changes the environment for a moment, so no other thread may
/// be running.
BindingPlan plan_binding(Binding binding, int pes);

}  // namespace isomem::launch

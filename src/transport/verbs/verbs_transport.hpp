// Reaches the PEs of other nodes over InfiniBand or RoCE.
#pragma once

#include <memory>

#include "transport/network.hpp"
#include "transport/transport.hpp"
#include "transport/verbs/ports.hpp"

namespace isomem {

struct VerbsOptions {
    verbs::Choice choice;
    AtomicsBy atomics;
    std::span<const Region> regions;  ///< those that expose() will get
    /// Unless it is 0, the memlock limit must leave room for it and for a connection to every PE.
    std::size_t heap_to_come;
};

/// Opens the device and registers the regions, and fails if it cannot. It sends nothing before
/// expose(), so it can still be dropped for another transport. It can reach this PE itself.
std::unique_ptr<Transport> make_verbs_transport(const NetworkOptions& network,
                                                const VerbsOptions& options);

}  // namespace isomem

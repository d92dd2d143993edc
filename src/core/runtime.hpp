// A world's running state: what its teams and contexts work with.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/topology.hpp"
#include "base/wait.hpp"
#include "bootstrap/bootstrap.hpp"
#include "core/health.hpp"
#include "core/routes.hpp"
#include "core/team_areas.hpp"
#include "core/watch.hpp"

namespace isomem {

struct Runtime {
    struct Parts {
        std::unique_ptr<Transport> transport;
        std::vector<Region> regions;
        std::uint64_t program;
        std::string why_private;
        std::size_t team_areas;
        std::vector<Locality> localities;
        WaitMode wait_mode;
        int pes_per_cpu;
    };

    /// Collective.
    Runtime(Bootstrap& bootstrap, Parts parts)
        : routes(bootstrap.size(), std::move(parts.transport), parts.regions, parts.program,
                 std::move(parts.why_private)),
          rank(bootstrap.rank()),
          size(bootstrap.size()),
          health(bootstrap, routes),
          waiter(health, parts.wait_mode, parts.pes_per_cpu),
          areas(health.control_of(rank), parts.team_areas, waiter),
          localities(std::move(parts.localities)) {}

    [[nodiscard]] Doorbell& bell_of(int pe) const { return health.control_of(pe).presence.bell; }

    Routes routes;
    int rank;
    int size;
    Health health;
    Waiter waiter;
    TeamAreas areas;
    Turns turns;
    std::vector<Locality> localities;  ///< by PE
};

}  // namespace isomem

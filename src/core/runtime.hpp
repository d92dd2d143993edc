// A world's running state: what its teams and contexts work with.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/topology.hpp"
#include "base/wait.hpp"
#include "bootstrap/bootstrap.hpp"
#include "core/health.hpp"
#include "core/mailbox.hpp"
#include "core/nodes.hpp"
#include "core/routes.hpp"
#include "core/sentinel.hpp"
#include "core/team_areas.hpp"
#include "core/watch.hpp"

namespace isomem {

struct Runtime {
    struct Parts {
        const Nodes& nodes;
        Routes::Links links;
        Exposure exposure;
        Control& control;
        std::size_t team_areas;
        std::vector<Locality> localities;
        WaitMode wait_mode;
        int pes_per_cpu;
        Sentinel::Report report;
        void* owner;
    };

    /// Collective.
    Runtime(Bootstrap& bootstrap, Parts parts);
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;
    ~Runtime();

    [[nodiscard]] Locality locality_of(int local_pe) const;

    Routes routes;
    int rank;
    int size;
    const Nodes& nodes;
    Health health;
    Waiter waiter;
    TeamAreas areas;
    Turns turns;
    Mailbox mailbox;
    Sentinel sentinel;
    void* owner;  ///< the world, which is only remembered here

private:
    void stop_threads() noexcept;

    std::vector<Locality> localities_;  // of the node's PEs
};

}  // namespace isomem

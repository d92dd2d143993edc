#include "core/runtime.hpp"

#include <algorithm>

namespace isomem {

Runtime::Runtime(Bootstrap& bootstrap, Parts parts)
    : routes(bootstrap.size(), std::move(parts.links)),
      rank(bootstrap.rank()),
      size(bootstrap.size()),
      nodes(parts.nodes),
      health(bootstrap, nodes, routes, parts.control.presence),
      waiter(health,
             {.mode = parts.wait_mode,
              .pes_per_cpu = parts.pes_per_cpu,
              .has_neighbours = nodes.local_pes().size() > 1,
              .network_arrivals = nodes.are_several() ? &parts.control.presence.bell : nullptr}),
      areas(parts.control, parts.team_areas, waiter),
      mailbox(
          routes, waiter, parts.control.presence.bell,
          [this](int pe) {
              sentinel.note_failure(text("PE ", pe,
                                         " is in a collective, but this PE has destroyed the team "
                                         "or is finalizing; every member must make the call"));
          }),
      sentinel(bootstrap, nodes, routes, health, parts.control.presence, std::move(parts.report)),
      owner(parts.owner),
      localities_(std::move(parts.localities)) {
    try {
        // Only now, since messages may come at once, and their handlers belong to the members.
        routes.connect(nodes.local_pes(), std::move(parts.exposure));
        sentinel.start();
    } catch (...) {
        stop_threads();
        throw;
    }
}

Runtime::~Runtime() { stop_threads(); }

void Runtime::stop_threads() noexcept {
    sentinel.stop();
    routes.drop_network();
}

Locality Runtime::locality_of(int local_pe) const {
    const std::vector<int>& pes = nodes.local_pes();
    return localities_[static_cast<std::size_t>(std::ranges::lower_bound(pes, local_pe) -
                                                pes.begin())];
}

}  // namespace isomem

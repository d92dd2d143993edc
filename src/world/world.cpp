#include "world/world.hpp"

namespace isomem {
namespace {

std::uint64_t program_of(const WorldOptions& options) {
    return options.static_data != nullptr ? options.static_data->executable().identity : 0;
}

}  // namespace

World::World(Bootstrap& bootstrap, WorldOptions options)
    : bootstrap_(bootstrap),
      options_(std::move(options)),
      plan_(Plan::agree(bootstrap, options_.settings, program_of(options_), options_.locality,
                        options_.heap_capacity)),
      heap_arena_("isomem-heap", plan_.heap_capacity, plan_.heap_alignment),
      control_arena_("isomem-control", Control::size_with(plan_.team_areas)),
      runtime_(bootstrap, parts()),
      default_context_(runtime_, {0, 1, runtime_.size}, nullptr),
      world_team_(runtime_, {0, 1, runtime_.size}, first_seats()),
      shared_team_(std::in_place, runtime_, world_team_.pes(), first_seats()),
      heap_(heap_arena_, world_team_, plan_, options_.settings.heap_cap),
      splits_(runtime_, plan_.team_areas - Plan::reserved_areas),
      active_sets_(default_context_),
      mailbox_(runtime_) {
    world_team_.board().step({});
}

Runtime::Parts World::parts() {
    control_arena_.open(control_arena_.capacity());
    const StaticData* const data = options_.static_data;
    std::vector<Region> regions = data != nullptr ? data->regions() : std::vector<Region>();
    regions.push_back(heap_arena_.region(heap_region));
    regions.push_back(control_arena_.region(control_region));
    return {options_.make_transport(bootstrap_),
            std::move(regions),
            program_of(options_),
            data != nullptr ? data->why_private() : "the PEs are threads of one process",
            plan_.team_areas,
            plan_.localities,
            options_.settings.wait,
            plan_.pes_per_cpu};
}

/// Before any team is destroyed, every PE claims the same areas in the same order.
std::vector<Seat> World::first_seats() {
    std::vector seats(static_cast<std::size_t>(runtime_.size), runtime_.areas.claim());
    return seats;
}

void World::finish() {
    contexts_.destroy_if([](Context& context) {
        context.quiet();
        return true;
    });
    default_context_.quiet();
    // Leaving the other teams first tells a PE that waits for us there that we will not come.
    splits_.destroy_all();
    active_sets_.clear();
    shared_team_.reset();
    world_team_.board().step({.collective = Collective::finalize});
    bootstrap_.finish();
}

void World::report(const std::string& sentence, bool leaves_others_waiting) {
    if (!options_.error_handler) bootstrap_.abort(sentence);
    options_.error_handler(sentence);
    if (leaves_others_waiting) runtime_.health.break_world(sentence);
}

ContextPlace& World::create_context(const Team& team, void* name) {
    return contexts_.create(runtime_, team.pes(), name);
}

void World::destroy_context(ContextPlace& context) {
    if (context) context->quiet();
    contexts_.destroy(context);
}

void World::destroy_team(TeamPlace& team) {
    contexts_.destroy_if([&](Context& context) {
        if (context.team() == &team) context.quiet();
        return context.team() == &team;
    });
    if (team) mailbox_.forget(*team);
    splits_.destroy(team);
}

}  // namespace isomem

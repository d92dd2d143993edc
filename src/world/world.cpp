#include "world/world.hpp"

#include "channel/hub.hpp"
#include "collective/collectives.hpp"
#include "transport/shm/shm_transport.hpp"
#include "world/host_memory.hpp"
#include "world/network_choice.hpp"
#include "world/statistics.hpp"

namespace isomem {
namespace {

PeSet pes_of_node(const Nodes& nodes) {
    const std::vector<int>& pes = nodes.local_pes();
    const auto size = static_cast<int>(pes.size());
    const bool are_consecutive = pes.back() - pes.front() == size - 1;
    return are_consecutive ? PeSet{pes.front(), 1, size} : PeSet{0, 1, size, &pes};
}

TraceFile trace_file_for(const Bootstrap& bootstrap, const Plan& plan, const Settings& settings) {
    if (!plan.insight.traces) return {};
    const int number = number_world(plan.name);
    return bootstrap.rank() == 0 ? TraceFile(settings.trace_file, number) : TraceFile();
}

}  // namespace

World::World(Bootstrap& bootstrap, WorldOptions options)
    : bootstrap_(bootstrap),
      options_(std::move(options)),
      error_handler_(options_.error_handler),
      plan_(Plan::agree(bootstrap, options_.settings, options_.locality, options_.heap_capacity)),
      trace_(trace_file_for(bootstrap, plan_, options_.settings)),
      heap_arena_("isomem-heap", plan_.heap_capacity, plan_.heap_alignment),
      control_arena_("isomem-control", Control::size_with(plan_.team_areas)),
      runtime_(bootstrap, parts()),
      default_context_(runtime_, {0, 1, runtime_.size}, nullptr),
      world_team_(runtime_, {0, 1, runtime_.size}, TeamId::world, first_seats()),
      shared_team_(std::in_place, runtime_, pes_of_node(plan_.nodes), TeamId::shared,
                   first_seats()),
      heap_(make_host_memory(heap_arena_, world_team_, plan_, options_.settings.heap_cap),
            world_team_),
      splits_(runtime_, plan_.team_areas - Plan::reserved_areas),
      active_sets_(default_context_),
      tensors_(world_team_, default_context_, heap_, devices_),
      devices_({bootstrap_, options_.settings, plan_, world_team_, default_context_, heap_,
                [this](const std::string& mistake) { report(Fault::misuse, mistake, true); }}) {
    if (runtime_.audit) contexts_.reuse_very_late();
    is_running_ = true;
}

World::~World() = default;

channel::Hub& World::channels() {
    const std::lock_guard lock(opening_channels_);
    if (!channels_) {
        channels_ = std::make_unique<channel::Hub>(channel::Hub::Surroundings{
            runtime_, plan_.name, devices_.watch(),
            [this]() -> Device& { return devices_.device(); },
            [this](Fault fault, const std::string& sentence) { report(fault, sentence, true); }});
    }
    return *channels_;
}

Runtime::Parts World::parts() {
    if (options_.on_heap_created) options_.on_heap_created();
    control_arena_.open(control_arena_.capacity());
    Control& control = *reinterpret_cast<Control*>(control_arena_.base());
    const StaticData* const data = options_.static_data;
    Exposure exposure = data != nullptr ? Exposure{data->regions(), data->executable().identity,
                                                   data->why_private()}
                                        : Exposure{{}, 0, "the PEs are threads of one process"};
    exposure.regions.push_back(heap_arena_.region(heap_region));
    exposure.regions.push_back(control_arena_.region(control_region));
    auto node = make_shm_transport(bootstrap_, plan_.nodes.local_pes());
    auto network = make_network(exposure.regions, control.presence);
    return {.nodes = plan_.nodes,
            .links = {std::move(node), std::move(network)},
            .exposure = std::move(exposure),
            .control = control,
            .team_areas = plan_.team_areas,
            .localities = plan_.localities,
            .wait_mode = options_.settings.wait,
            .pes_per_cpu = plan_.pes_per_cpu,
            .report = {[this](const std::string& loss) {
                           report(Fault::broken, text("PE ", bootstrap_.rank(), ": ", loss), true);
                       },
                       options_.on_break},
            .owner = this,
            .insight = plan_.insight};
}

std::unique_ptr<Transport> World::make_network(std::span<const Region> regions, Presence& own) {
    if (!plan_.nodes.are_several()) return nullptr;
    options_.settings.peer_timeout = plan_.peer_timeout;
    return choose_network(
        {bootstrap_, options_.settings, plan_.key, own.bell,
         [this](const Error& loss) { runtime_.sentinel.note_failure(loss); }, own.halted()},
        plan_, regions);
}

/// Before any team is destroyed, every PE claims the same areas in the same order.
std::vector<Seat> World::first_seats() {
    std::vector seats(plan_.nodes.local_pes().size(), runtime_.areas.claim());
    return seats;
}

void World::abandon() noexcept {
    runtime_.routes.abandon();
    heap_arena_.make_private();
}

void World::finish() {
    const Deadline deadline = control_deadline();
    this_call = {.routine = "shmem_finalize", .team = &world_team_};
    runtime_.health.check();
    devices_.drain();
    if (channels_) channels_->close_services();
    contexts_.destroy_if([](Context& context) {
        context.quiet();
        return true;
    });
    default_context_.quiet();
    // Leaving the other teams first tells a PE that waits for us there that we will not come.
    splits_.destroy_all();
    active_sets_.clear();
    shared_team_.reset();
    collective::step(world_team_, {.collective = Collective::finalize});
    if (runtime_.recorder) report_findings();
    runtime_.inquiry.stop();
    runtime_.stop_staging();
    if (channels_) channels_->agent.stop();
    runtime_.routes.finish();
    bootstrap_.finish();
}

void World::report_findings() {
    // All PEs wait for PE 0, which takes as long as its file does.
    const Deadline none({}, "");
    this_call = {};
    const Recorder::Findings findings = runtime_.recorder->finish();
    if (plan_.insight.counts) print_statistics(world_team_, findings, Clock::now() - start_);
    if (plan_.insight.traces) trace_.write(world_team_, bootstrap_, findings, start_);
    collective::step(world_team_, {.collective = Collective::finalize});
}

void World::withdraw() {
    runtime_.sentinel.stop();
    if (!bootstrap_.reports_losses()) bootstrap_.finish();
}

void World::report(Fault fault, const std::string& sentence, bool leaves_others_waiting) {
    const ErrorHandler handler = error_handler_.get();
    // While the world starts, breaking it makes the start fail, and its caller decides.
    if (!handler && is_running_) {
        runtime_.sentinel.abort_node();
        bootstrap_.abort(sentence);
    }
    if (leaves_others_waiting) runtime_.health.break_world(sentence);
    if (handler && is_running_) handler(this, fault, sentence);
}

ContextPlace& World::create_context(const Team& team, void* name, bool is_private) {
    return contexts_.create(runtime_, team.pes(), name,
                            is_private ? runtime_.routes.private_queues() : nullptr);
}

void World::audit_wait(const void* words, std::size_t bytes, const char* role) {
    runtime().audit->check(words, bytes, role);
    settle_sources();
}

void World::settle_sources_slowly() {
    default_context_.settle_announced_sources();
    contexts_.for_each([](Context& each) { each.settle_announced_sources(); });
}

void World::destroy_context(ContextPlace& context) {
    if (context) context->quiet();
    contexts_.destroy(context);
}

void World::destroy_team(TeamPlace& team) {
    team->await_streams();
    contexts_.destroy_if([&](Context& context) {
        if (context.team() == &team) context.quiet();
        return context.team() == &team;
    });
    team_names_.forget(&team);
    tensors_.forget(*team);
    splits_.destroy(team);
}

}  // namespace isomem

// How a process starts a world: meeting the others, the time limits, and what it prints.
#include <cstdio>
#include <optional>

#include "base/counted.hpp"
#include "base/log.hpp"
#include "base/version.hpp"
#include "bootstrap/detect.hpp"
#include "bootstrap/torchrun.hpp"
#include "world/process.hpp"

namespace isomem {
namespace {

void greet(const Settings& settings) {
    for (const std::string& warning : misspelt_settings()) log(LogLevel::warn, warning);
    if (settings.print_version || settings.print_info) std::printf("%s\n", version_line);
    if (settings.print_info) std::printf("Settings:\n%s", describe_settings().c_str());
    std::fflush(stdout);
}

Settings settings_for(const StartRequest& request) {
    Settings settings = Settings::from_environment();
    if (request.heap_cap) settings.heap_cap = request.heap_cap;
    settings.device_heap_cap = request.device_heap_cap;
    settings.device_index = request.device_index;
    if (!request.transports || (settings.transports && settings.transports->holds_back))
        return settings;
    Transports both = settings.transports.value_or(Transports{});
    both.shm = both.shm && request.transports->shm;
    both.tcp = both.tcp && request.transports->tcp;
    both.verbs = both.verbs && request.transports->verbs;
    if (!both.shm && !both.has_network())
        fail(Fault::setting,
             "ISOMEM_TRANSPORTS allows none of the transports that the program does; unset it");
    settings.transports = both;
    return settings;
}

struct Limit {
    Clock::duration span;
    const char* name;
};

Limit rendezvous_limit(const StartRequest& request, const Settings& settings,
                       Clock::duration fallback = default_rendezvous_timeout) {
    if (request.rendezvous_timeout) return {*request.rendezvous_timeout, "rendezvous_timeout"};
    if (!settings.rendezvous_timeout && settings.insight.timeout.count() != 0)
        return {settings.insight.timeout, "ISOMEM_TIMEOUT"};
    return {settings.rendezvous_timeout ? *settings.rendezvous_timeout : fallback,
            "ISOMEM_RENDEZVOUS_TIMEOUT"};
}

/// Only torchrun's workers wait for each other as they join.
std::unique_ptr<Bootstrap> join_as_asked(const StartRequest& request) {
    if (!started_by_torchrun()) return join_job();
    const Limit limit = rendezvous_limit(request, Settings::from_environment());
    const Deadline deadline(limit.span, limit.name);
    return join_job();
}

std::unique_ptr<Bootstrap> meet_as_asked(const StartRequest& request, const Settings& settings) {
    Meeting meeting = request.meeting.value();
    meeting.interfaces = settings.net_interfaces;
    meeting.peer_timeout = settings.peer_timeout;
    const Limit limit = rendezvous_limit(request, settings);
    const Deadline deadline(limit.span, limit.name);
    return meet(meeting);
}

std::string describe_start(const World& world, const StaticData* data) {
    const Plan& plan = world.plan();
    return text(world.bootstrap().name(), ": CPUs ", format_cpus(allowed_cpus()),
                plan.pes_per_cpu > 1 ? " (crowded)" : "", "; ", plan.nodes.local_pes().size(),
                " on its node; ", world.bootstrap().fetched_bytes(), " bytes from the launcher",
                "; address space for ", ByteSize{plan.heap_capacity}, " of heap and ",
                plan.team_areas - Plan::reserved_areas, " teams; static data is ",
                data == nullptr     ? "private"
                : data->is_shared() ? "shared"
                                    : text("private because ", data->why_private()));
}

}  // namespace

WorldId Process::start(const StartRequest& request, Registry::Origin origin) {
    Membership made;
    this_call = {};  // a start has limits of its own
    // The launcher comes first, so that it can be told about a setting that is wrong.
    if (!request.meeting && !launcher_) launcher_ = join_as_asked(request);
    const Settings settings = settings_for(request);
    if (request.meeting) made.bootstrap = meet_as_asked(request, settings);
    // One that has no launcher behind it cannot serve a second attempt.
    if (!request.meeting && launcher_->reports_losses()) made.bootstrap = std::move(launcher_);

    Bootstrap& bootstrap = made.bootstrap ? *made.bootstrap : *launcher_;
    if (bootstrap.rank() == 0 && !has_greeted_.exchange(true)) greet(settings);
    // It counts as unfinished until the registry has it.
    std::optional<Counted> unfinished;
    const auto on_heap_created = [&] {
        unfinished.emplace(unfinished_worlds_);
        log(LogLevel::info, text(bootstrap.name(), " has created its heap"));
    };
    try {
        made.world = make_world(bootstrap, settings, request, on_heap_created);
    } catch (const std::exception& error) {
        bootstrap.explain_departure(error.what());
        throw;
    }
    if (!made.bootstrap) made.bootstrap = std::move(launcher_);
    stage_ = Stage::started;
    return worlds_.add(std::move(made), origin);
}

std::unique_ptr<World> Process::make_world(Bootstrap& bootstrap, const Settings& settings,
                                           const StartRequest& request,
                                           const std::function<void()>& on_heap_created) {
    if (!bootstrap.has_thread_pes()) share_static_data_late();
    const StaticData* const data = bootstrap.has_thread_pes() ? nullptr : &static_data_;
    // Under a launcher, the PEs first wait for each other in the exchange that precedes the heap.
    std::optional<Deadline> deadline;
    const auto time_the_heap = [&] { deadline.emplace(request.heap_timeout, "heap_timeout"); };
    if (request.meeting) {
        time_the_heap();
    } else {
        const Limit limit = rendezvous_limit(request, settings, request.launcher_timeout);
        deadline.emplace(limit.span, limit.name);
    }
    const auto after_heap = [&] {
        if (!request.meeting) time_the_heap();
        on_heap_created();
    };
    auto world = std::make_unique<World>(
        bootstrap, WorldOptions{.settings = settings,
                                .static_data = data,
                                .error_handler = request.error_handler ? request.error_handler
                                                                       : error_handler_.get(),
                                .control_timeout = request.control_timeout,
                                .on_heap_created = after_heap});
    if (is_logged(LogLevel::debug)) log(LogLevel::debug, describe_start(*world, data));
    return world;
}

}  // namespace isomem

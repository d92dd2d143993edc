#include "world/process.hpp"

#include <pthread.h>

#include <cstdio>

#include "base/log.hpp"
#include "base/version.hpp"
#include "bootstrap/detect.hpp"
#include "collective/collectives.hpp"
#include "world/current.hpp"

namespace isomem {
namespace {

/// Read without the mutex, which a thread that the stop has parked may hold for ever.
Bootstrap* stopping_job() {
    const World* const world = process_world;
    return world != nullptr && world->bootstrap().is_stopping() ? &world->bootstrap() : nullptr;
}

}  // namespace

Process& Process::get() {
    static auto* const process = new Process;
    return *process;
}

void Process::load(bool by_dlopen) noexcept {
    // A launcher's pipe would make stdout fully buffered, so that a crash lost the last lines.
    if (!by_dlopen && announced_rank()) std::setvbuf(stdout, nullptr, _IOLBF, 0);

    try {
        may_share_static_data_ = !by_dlopen && Settings::from_environment().share_static_data;
    } catch (const Error&) {
        may_share_static_data_ = !by_dlopen;  // init() reports the setting
    }
    static_data_.keep_private(by_dlopen ? "the library was loaded by dlopen, not linked"
                                        : "of ISOMEM_STATIC_DATA=private");
    share_static_data();

    // Registered first, these run last before a fork and first after it.
    pthread_atfork(
        [] {
            get().forking_.lock();
            get().static_data_.before_fork();
        },
        [] {
            get().static_data_.after_fork_in_parent();
            get().forking_.unlock();
        },
        [] { get().after_fork_in_child(); });
}

void Process::share_static_data() noexcept {
    if (!may_share_static_data_ || static_data_.is_shared()) return;
    try {
        const std::lock_guard lock(forking_);
        static_data_.share();
    } catch (const std::exception& error) {
        static_data_.keep_private(text("sharing it failed (", error.what(), ")"));
    }
}

void Process::after_fork_in_child() noexcept {
    static_data_.after_fork_in_child();
    forking_.unlock();
    new (&mutex_) std::recursive_mutex;  // its holder, if any, was not copied
    if (!bootstrap_) return;
    bootstrap_->abandon();
    if (world_) world_->abandon();
    abandoned_.emplace_back(bootstrap_.release(), world_.release());
    process_world = nullptr;
    starts_ = 0;
    stage_ = Stage::forked;
}

void Process::init() {
    const std::lock_guard lock(mutex_);
    if (starts_ == 0) start();
    ++starts_;
}

void Process::start() {
    if (!bootstrap_) bootstrap_ = join_job();
    const Settings settings = Settings::from_environment();
    if (stage_ == Stage::fresh) greet(settings);
    share_static_data();  // anew in a child that was forked before the library started
    world_ = std::make_unique<World>(*bootstrap_, WorldOptions{settings, &static_data_});
    process_world = world_.get();
    stage_ = Stage::running;
    if (settings.debug) {
        const Plan& plan = world_->plan();
        print_line(
            text(name_of_pe(), " of ", bootstrap_->size(), ": CPUs ", format_cpus(allowed_cpus()),
                 plan.pes_per_cpu > 1 ? " (crowded)" : "", "; ", plan.nodes.local_pes().size(),
                 " on its node; ", bootstrap_->fetched_bytes(), " bytes from the launcher",
                 "; address space for ", ByteSize{plan.heap_capacity}, " of heap and ",
                 plan.team_areas - Plan::reserved_areas, " teams; static data is ",
                 static_data_.is_shared() ? "shared"
                                          : text("private because ", static_data_.why_private())));
    }
}

void Process::greet(const Settings& settings) const {
    if (bootstrap_->rank() != 0) return;
    for (const std::string& warning : misspelt_settings()) print_line(warning);
    if (settings.print_version || settings.print_info) std::printf("%s\n", version_line);
    if (settings.print_info) std::printf("Settings:\n%s", describe_settings().c_str());
    std::fflush(stdout);
}

void Process::finalize() {
    if (Bootstrap* const job = stopping_job()) {
        if (Bootstrap::is_leaving()) return;  // an exit handler may have more to do
        job->leave();
    }
    const std::lock_guard lock(mutex_);
    if (stage_ == Stage::fresh && !(bootstrap_ && bootstrap_->is_stopping())) refuse_call();
    if (starts_ == 0) return;  // one call too many is harmless, as is a forked child's
    if (starts_ > 1) {
        world_->default_context().drain();
        collective::step(world_->world_team(), {});
        --starts_;
        return;
    }
    world_->finish();
    starts_ = 0;
    stage_ = Stage::finished;
    process_world = nullptr;
    world_.reset();
    bootstrap_.reset();
}

void Process::finalize_at_exit() {
    if (process_world == nullptr || stopping_job() != nullptr) return;
    std::fflush(stdout);
    const std::lock_guard lock(mutex_);
    if (std::exchange(starts_, 0) != 0) world_->finish();
}

void Process::refuse_call() const {
    switch (stage_) {
        case Stage::finished:
            fail(Fault::misuse, "called after shmem_finalize; call shmem_init again first");
        case Stage::forked:
            fail(Fault::misuse,
                 "called in a forked child, which is not a PE; leave it to the parent");
        default: fail(Fault::misuse, "called before shmem_init; call that first");
    }
}

std::string Process::name_of_pe() const {
    if (World* const world = current_world()) return text("PE ", world->bootstrap().rank());
    return text("PE ", announced_rank().value_or("0"));
}

void Process::abort(const std::string& sentence) {
    const std::lock_guard lock(mutex_);
    try {
        // Through the launcher, so that the job prints one line and not one for each PE.
        if (!bootstrap_ && stage_ != Stage::forked) bootstrap_ = join_job();
    } catch (const Error&) {
        bootstrap_.reset();
    }
    if (bootstrap_) bootstrap_->abort(sentence);
    Alone().abort(sentence);
}

}  // namespace isomem

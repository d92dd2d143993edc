#include "world/process.hpp"

#include <pthread.h>

#include <cstdio>

#include "base/held.hpp"
#include "base/helper_thread.hpp"
#include "base/log.hpp"
#include "bootstrap/detect.hpp"
#include "bootstrap/torchrun.hpp"
#include "collective/collectives.hpp"
#include "device/worker.hpp"
#include "world/current.hpp"

namespace isomem {
namespace {

/// A job that is stopping cannot be finalized: the thread exits with it, unless it is running the
/// exit handlers already, which may have more to do.
bool is_stopping(Bootstrap& job) {
    if (job.is_stopping() && !Bootstrap::is_leaving()) job.leave();
    return job.is_stopping();
}

/// The end of a world waits for its streams, and so would wait for the caller.
void refuse_on_a_stream() {
    if (Worker::is_running_a_task()) {
        fail(Fault::misuse,
             "a function on a stream must not finalize, as an exit with status 0 does; leave that "
             "to a thread of the program, or call shmem_global_exit");
    }
}

void refuse_in_session(World& world) {
    if (world.is_in_session()) {
        fail(Fault::misuse,
             "this is the world of a session's workers, which ends when the session is closed");
    }
}

template <typename Action>
bool attempt(World& world, const Process::OnFailure& on_failure, Action action) {
    try {
        action();
        return true;
    } catch (...) {
        on_failure(world);
        return false;
    }
}

}  // namespace

Process& Process::get() {
    static auto* const process = new Process;
    return *process;
}

void Process::load(bool by_dlopen) noexcept {
    is_loaded_by_dlopen_ = by_dlopen;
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
            get().worlds_.before_fork();
            get().static_data_.before_fork();
            held::before_fork();
        },
        [] {
            held::after_fork();
            get().static_data_.after_fork_in_parent();
            get().worlds_.after_fork_in_parent();
            get().forking_.unlock();
        },
        [] { get().after_fork_in_child(); });
}

void Process::share_static_data() noexcept {
    const std::lock_guard lock(forking_);
    if (!may_share_static_data_ || static_data_.is_shared()) return;
    try {
        static_data_.share();
    } catch (const std::exception& error) {
        static_data_.keep_private(text("sharing it failed (", error.what(), ")"));
    }
}

/// A forked child must share its variables anew, which would lose what other threads write
/// meanwhile.
void Process::share_static_data_late() {
    std::unique_lock lock(forking_);
    if (!may_share_static_data_ || static_data_.is_shared()) return;
    if (!is_only_thread_of_program()) {
        return static_data_.keep_private(
            "this forked child had other threads when the library started");
    }
    lock.unlock();
    share_static_data();
}

void Process::after_fork_in_child() noexcept {
    held::after_fork();
    static_data_.after_fork_in_child();
    forking_.unlock();
    new (&mutex_) std::recursive_mutex;  // its holder, if any, was not copied
    unlock_log_after_fork();
    unfinished_worlds_ = 0;
    if (worlds_.after_fork_in_child() || launcher_) stage_ = Stage::forked;
    if (!launcher_) return;
    launcher_->abandon();
    abandoned_launchers_.push_back(launcher_.release());
}

World* Process::counted_world() const {
    return chosen_world != nullptr ? current_world() : worlds_.of_init();
}

void Process::init() {
    if (chosen_world == finalized_choice()) worlds_.choose(0);
    const std::lock_guard lock(mutex_);
    if (World* const world = counted_world()) {
        ++world->starts();
    } else {
        start({}, Registry::Origin::init);
    }
}

void Process::init_with(const StartRequest& request) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || worlds_.of_init() != nullptr) {
        fail(Fault::misuse, "the library is ",
             lock ? "running already" : "being started or ended by another thread",
             "; for a further world, or for threads as PEs, use shmemx_world_create");
    }
    start(request, Registry::Origin::init);
    if (chosen_world == finalized_choice()) worlds_.choose(0);
}

WorldId Process::create(const StartRequest& request) {
    if (!request.meeting) {
        fail(Fault::misuse,
             "a launcher starts only the world of shmem_init; give another of the "
             "SHMEMX_INIT_WITH_ constants");
    }
    return start(request, Registry::Origin::created);
}

void Process::finalize(const OnFailure& on_failure) {
    // Before the mutex, which a thread that the stop has parked may hold for ever.
    if (World* const world = counted_world(); world != nullptr && is_stopping(world->bootstrap()))
        return;
    refuse_on_a_stream();
    std::unique_lock lock(mutex_, std::defer_lock);
    if (chosen_world == nullptr || chosen_world == worlds_.of_init()) lock.lock();

    World* const world = counted_world();
    if (world == nullptr) {
        if (current_world() != nullptr) {
            fail(Fault::misuse,
                 "the only world is from shmemx_world_create; end it with shmemx_world_finalize");
        }
        if (stage_ == Stage::fresh && !(launcher_ && launcher_->is_stopping())) refuse_call();
        return;  // one call too many is harmless, as is a forked child's
    }
    if (world->starts() == 0) return;  // the exit has finalized it
    if (world->starts() == 1 && !attempt(*world, on_failure, [&] { refuse_in_session(*world); }))
        return;
    if (--world->starts() == 0) return end(*world, on_failure);
    this_call = {.routine = "shmem_finalize"};
    attempt(*world, on_failure, [&] {
        world->world_team().await_streams();
        collective::barrier(world->world_team(), world->default_context());
    });
}

void Process::end(World& world, const OnFailure& on_failure) {
    if (is_stopping(world.bootstrap())) return;
    refuse_on_a_stream();
    refuse_in_session(world);
    if (!attempt(world, on_failure, [&] { world.finish(); })) {
        attempt(world, on_failure, [&] { world.withdraw(); });
    }
    log(LogLevel::info, text(world.bootstrap().name(), " has finalized"));
    worlds_.remove(world);
}

void Process::finalize_at_exit(const OnFailure& on_failure) {
    World* const world = worlds_.of_init();
    if (world == nullptr || world->bootstrap().is_stopping() || world->bootstrap().has_thread_pes())
        return;
    std::fflush(stdout);
    // Before the mutex, which a thread that waits for the stream may hold.
    if (Worker::is_running_a_task()) {
        if (!world->runtime().health.is_broken()) attempt(*world, on_failure, refuse_on_a_stream);
        return;
    }
    const std::lock_guard lock(mutex_);
    if (worlds_.of_init() != world || world->starts().exchange(0) == 0 ||
        world->runtime().health.is_broken())
        return;
    attempt(*world, on_failure, [&] { world->finish(); });
}

void Process::forget_callbacks_of_interpreter() {
    if (!is_loaded_by_dlopen_) return;
    set_logger({});
    Deadline::set_check({});
    error_handler_.set({});
    worlds_.for_each([](World& world) { world.error_handler().set({}); });
}

void Process::refuse_call() {
    if (chosen_world == finalized_choice()) {
        fail(Fault::misuse,
             "another thread has finalized this thread's world; choose a live one with "
             "shmemx_world_set_current");
    }
    if (!worlds_.is_empty()) {
        fail(Fault::misuse,
             "this thread has not chosen a world, and it is not clear which is meant; call "
             "shmemx_world_set_current");
    }
    switch (stage_) {
        case Stage::started:
            fail(Fault::misuse, "called after shmem_finalize; call shmem_init again first");
        case Stage::forked:
            fail(Fault::misuse,
                 "called in a forked child, which is not a PE; leave it to the parent");
        default: fail(Fault::misuse, "called before shmem_init; call that first");
    }
}

void Process::report(Fault fault, const std::string& sentence) {
    if (const ErrorHandler handler = error_handler_.get()) return handler(nullptr, fault, sentence);
    if (World* const world = worlds_.of_init()) world->bootstrap().abort(sentence);
    const std::lock_guard lock(mutex_);
    try {
        // Through the launcher, so that the job prints one line and not one for each PE. Joining
        // torchrun's workers would mean waiting for all of them.
        if (!launcher_ && stage_ != Stage::forked && !started_by_torchrun()) launcher_ = join_job();
    } catch (const Error&) {
        launcher_.reset();
    }
    if (launcher_) launcher_->abort(sentence);
    Alone().abort(sentence);
}

}  // namespace isomem

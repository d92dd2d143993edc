#include "session/sessions.hpp"

#include <pthread.h>

#include <map>

#include "collective/collectives.hpp"
#include "world/current.hpp"
#include "world/process.hpp"

namespace isomem::session {
namespace {

constexpr int most_workers = 4096;

/// Never destroyed, since programs close sessions in their exit handlers.
struct Directory {
    struct Entry {
        std::shared_ptr<Controller> controller;
        const World* job;
    };

    static Directory& get() {
        static auto* const only = new Directory;
        return *only;
    }

    std::mutex mutex;
    std::map<SessionId, Entry> open;
    std::map<SessionId, Entry> inherited;  // by a forked child, which must not end them
    SessionId last = 0;

private:
    Directory() {
        pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                       [] {
                           get().inherited.merge(get().open);
                           get().mutex.unlock();
                       });
    }
};

std::vector<Assignment> assign(const Request& request, int workers) {
    if (workers < 1 || workers > most_workers) {
        fail(Fault::misuse, "a session has from 1 to ", most_workers, " workers, and not ",
             workers);
    }
    if (request.groups < 1 || workers % request.groups != 0) {
        fail(Fault::misuse, workers, " workers do not make ", request.groups,
             " equal groups; give a number that divides theirs");
    }
    std::vector<Assignment> all;
    for (int worker = 0; worker < workers; ++worker) {
        const int device = request.devices != nullptr ? request.devices[worker] : -1;
        if (device < -1)
            fail(Fault::misuse, "worker ", worker, "'s device is ", device, "; count from 0");
        all.push_back({request.groups, device});
    }
    return all;
}

SessionId enter(std::shared_ptr<Controller> controller, const World* job) {
    Directory& directory = Directory::get();
    const std::lock_guard lock(directory.mutex);
    directory.open.emplace(++directory.last, Directory::Entry{std::move(controller), job});
    return directory.last;
}

void spread(World& job, Ticket& ticket) {
    job.world_team().await_streams();
    collective::broadcast(job.world_team(), &ticket, &ticket, sizeof ticket, 0,
                          collective::RootDest::untouched);
}

SessionId control_job(const Request& request, World& job) {
    if (!open_sessions(&job).empty())
        fail(Fault::misuse, "the job's PEs are the workers of another session; close that first");
    const int workers = job.runtime().size - 1;
    Ticket ticket{Workers::job, Link::controller, 0, 0, {}};
    std::vector<Assignment> assignments;
    try {
        if (workers == 0 || (request.workers != 0 && request.workers != workers)) {
            fail(Fault::misuse, "PE 0 controls, so this job has ", workers,
                 workers == 1 ? " worker" : " workers", "; start it with ",
                 request.workers > 0 ? text(request.workers + 1) : "2 or more",
                 " PEs, as by oshrun -n");
        }
        assignments = assign(request, workers);
        ticket.id = make_id_for(Workers::job);
    } catch (...) {
        spread(job, ticket);
        throw;
    }
    ticket.workers = workers;
    spread(job, ticket);
    return enter(
        std::make_shared<Controller>(ticket, std::make_unique<Crew>(), std::move(assignments)),
        &job);
}

SessionId open_in_job(const Request& request, const Bindings& bindings) {
    if (current_world() == nullptr) Process::get().init();
    World& job = *current_world();
    if (job.runtime().rank == 0) return control_job(request, job);
    Ticket ticket{};
    spread(job, ticket);
    if (ticket.workers == 0) fail(Fault::broken, "PE 0 could not start the session");
    serve(ticket.for_worker(job.runtime().rank - 1), bindings);
    return 0;
}

}  // namespace

SessionId open(const Request& request, const Bindings& bindings) {
    if (request.kind == Workers::job) return open_in_job(request, bindings);
    std::vector<Assignment> assignments = assign(request, request.workers);
    auto crew = request.kind == Workers::threads ? make_threads(request.start_thread)
                                                 : make_children(request.command);
    const Ticket ticket{request.kind, Link::controller, request.workers, 0,
                        make_id_for(request.kind)};
    return enter(std::make_shared<Controller>(ticket, std::move(crew), std::move(assignments)),
                 nullptr);
}

std::shared_ptr<Controller> find(SessionId id) {
    Directory& directory = Directory::get();
    const std::lock_guard lock(directory.mutex);
    if (const auto found = directory.open.find(id); found != directory.open.end())
        return found->second.controller;
    fail(Fault::misuse,
         id == 0 ? "the session is SHMEMX_SESSION_NONE; only its controller has one, if it started"
         : directory.inherited.contains(id)
             ? "the session belongs to the parent of this forked child"
         : id <= directory.last ? "the session has been closed"
                                : "the handle is not that of a session");
}

std::shared_ptr<Controller> withdraw(SessionId id) {
    Directory& directory = Directory::get();
    const std::lock_guard lock(directory.mutex);
    if (id > directory.last) fail(Fault::misuse, "the handle is not that of a session");
    auto entry = directory.open.extract(id);
    return entry ? std::move(entry.mapped().controller) : nullptr;
}

std::vector<SessionId> open_sessions(const World* job) {
    Directory& directory = Directory::get();
    const std::lock_guard lock(directory.mutex);
    std::vector<SessionId> ids;
    for (const auto& [id, entry] : directory.open) {
        if (job == nullptr || entry.job == job) ids.push_back(id);
    }
    return ids;
}

}  // namespace isomem::session

#include "capi/boundary.hpp"

#include <new>

#include "base/log.hpp"
#include "world/process.hpp"

namespace isomem::capi {
namespace {

std::string sentence_about(Routine routine, std::string_view reason) {
    return text(Process::get().name_of_pe(), ": ", routine, ": ", reason);
}

}  // namespace

void report_failure(Routine routine, Scope scope) noexcept {
    std::string reason;
    bool nothing_happened = false;
    try {
        throw;
    } catch (const Error& error) {
        reason = error.what();
        nothing_happened = error.fault() == Fault::misuse && scope == Scope::local;
    } catch (const std::bad_alloc&) {
        reason = "out of memory";
    } catch (const std::exception& error) {
        reason = error.what();
    }
    World* const world = current_world();
    if (world == nullptr) Process::get().abort(sentence_about(routine, reason));
    world->report(sentence_about(routine, reason), !nothing_happened);
}

void explain(Routine routine, std::string_view reason) {
    print_line(sentence_about(routine, reason));
}

void refuse_without_world() { Process::get().refuse_call(); }

Context& context_of(World& world, shmem_ctx_t ctx) {
    if (Context* const context = find_context(world, ctx)) return *context;
    if (ctx == SHMEM_CTX_INVALID) {
        fail(Fault::misuse, "the context is SHMEM_CTX_INVALID; check that its creation succeeded");
    }
    fail(Fault::misuse, "context ", static_cast<void*>(ctx), " has been destroyed");
}

void refuse_team(shmem_team_t team) {
    if (team == SHMEM_TEAM_INVALID) {
        fail(Fault::misuse, "the team is SHMEM_TEAM_INVALID; only a team's members may call this");
    }
    fail(Fault::misuse, "team ", static_cast<void*>(team), " has been destroyed");
}

}  // namespace isomem::capi

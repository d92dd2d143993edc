#include "capi/boundary.hpp"

#include <pthread.h>

#include <cstring>

#include "base/log.hpp"
#include "bootstrap/detect.hpp"
#include "world/process.hpp"

namespace isomem::capi {
namespace {

/// The message is kept by a key and not in a thread_local string, which would be destroyed before
/// the exit handlers run.
pthread_key_t message_key() {
    static const pthread_key_t key = [] {
        pthread_key_t created{};
        pthread_key_create(&created, std::free);
        return created;
    }();
    return key;
}

constinit thread_local const char* fixed_message = nullptr;  // it comes before the key's

/// Also makes it the thread's error message.
std::string sentence_about(Routine routine, std::string_view reason, std::optional<int> pe) {
    const std::string number = pe ? text(*pe) : text(announced_rank().value_or("0"));
    std::string sentence = text("PE ", number, ": ", routine, ": ", reason);
    set_error_message(sentence);
    return sentence;
}

std::optional<int> rank_in(World* world) {
    return world != nullptr ? std::optional(world->runtime().rank) : std::nullopt;
}

}  // namespace

int report_failure(Routine routine, Scope scope, World* world) noexcept {
    const Error error = exception_being_handled();
    const std::string sentence = sentence_about(routine, error.what(), rank_in(world));
    if (world == nullptr) {
        Process::get().report(error.fault(), sentence);
    } else {
        const bool nothing_happened =
            (error.fault() == Fault::misuse && scope != Scope::collective) ||
            (error.fault() == Fault::interrupted && scope == Scope::watching);
        world->report(error.fault(), sentence, !nothing_happened);
    }
    return code_of(error.fault());
}

void explain(Routine routine, std::string_view reason, std::optional<int> pe, LogLevel level) {
    log(level, sentence_about(routine, reason, pe));
}

int explain_failure(Routine routine, std::optional<int> pe) noexcept {
    const Error error = exception_being_handled();
    explain(routine, error.what(), pe ? pe : rank_in(current_world()));
    return code_of(error.fault());
}

void set_fixed_error_message(const char* sentence) noexcept { fixed_message = sentence; }

const char* error_message() noexcept {
    if (fixed_message != nullptr) return fixed_message;
    const void* const message = pthread_getspecific(message_key());
    return message != nullptr ? static_cast<const char*>(message) : "";
}

void set_error_message(const std::string& sentence) {
    fixed_message = nullptr;
    void* const earlier = pthread_getspecific(message_key());
    pthread_setspecific(message_key(), strdup(sentence.c_str()));
    std::free(earlier);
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

#include "capi/sessions.hpp"

#include <cstdlib>
#include <thread>

#include "base/helper_thread.hpp"
#include "base/log.hpp"
#include "capi/attributes.hpp"
#include "capi/worker_functions.hpp"

namespace isomem::capi {
namespace {

using session::Controller;

shmemx_ref_t ref_for(session::RefId id) {
    return reinterpret_cast<shmemx_ref_t>(id);  // NOLINT(performance-no-int-to-ptr)
}

int serve_with(Routine routine, const char* ticket) noexcept {
    std::optional<session::Ticket> read;
    const int refusal = in_sessions(routine, [&] { read = session::Ticket::from_text(ticket); });
    if (!read) return refusal;
    try {
        session::serve(*read, worker_bindings());
        return SHMEMX_SUCCESS;
    } catch (...) {
        // The controller says why, and once is enough.
        const Error error = exception_being_handled();
        if (error.fault() != Fault::broken) return report_session_failure(routine);
        set_error_message(text(routine, ": ", error.what()));
        log(LogLevel::info, error_message());
        return SHMEMX_ERROR_BROKEN;
    }
}

/// In a process that a session has started, it never returns.
void serve_if_worker(Routine routine) {
    const auto found = setting::isomem_worker.find();
    if (!found) return;
    const std::string ticket(found->value);
    unsetenv(found->name);  // its own children are no workers
    std::exit(serve_with(routine, ticket.c_str()));
}

session::ThreadStarter thread_starter(const shmemx_session_attr_t& attr) {
    if (attr.start_thread != nullptr) {
        return
            [start = attr.start_thread, context = attr.start_context](const std::string& ticket) {
                if (const int status = start(ticket.c_str(), context); status != 0)
                    fail(Fault::system, "the start_thread function returned ", status);
            };
    }
    return [](const std::string& ticket) {
        start_thread([ticket] {
            pthread_setname_np(pthread_self(), "isomem+worker");
            session_serve("shmemx_session_serve", ticket.c_str());
        }).detach();
    };
}

session::Request session_request(const shmemx_session_attr_t* attr) {
    require_pointer(attr, "attr");
    require_known_size<56>(*attr, "attr", "SHMEMX_SESSION_ATTR_INITIALIZER");
    if (attr->kind < 0 || attr->kind > SHMEMX_WORKERS_JOB)
        fail(Fault::misuse, "kind ", attr->kind, " is none of the SHMEMX_WORKERS_ constants");
    const auto kind = session::Workers(attr->kind != 0 ? attr->kind : SHMEMX_WORKERS_THREADS);
    std::vector<std::string> command;
    for (const char* const* word = attr->command; word != nullptr && *word != nullptr; ++word)
        command.emplace_back(*word);
    if (attr->command != nullptr && (command.empty() || kind != session::Workers::processes))
        fail(Fault::misuse, "a command is for SHMEMX_WORKERS_PROCESSES, and names a program");
    return {kind,          attr->workers,      attr->groups != 0 ? attr->groups : 1,
            attr->devices, std::move(command), thread_starter(*attr)};
}

/// The controller's memory is the host's, and what a worker gets is its own to write.
session::Value sendable(const shmemx_value_t& given) {
    session::Value value = value_from(given);
    require_buffer(given.data, value.form.size, "a value's data");
    if ((std::exchange(value.form.flags, 0) & SHMEMX_SESSION_ON_DEVICE) != 0)
        fail(Fault::misuse, "a controller's tensor must be in host memory; copy it there");
    return value;
}

}  // namespace

int session_create(Routine routine, const shmemx_session_attr_t* attr,
                   shmemx_session_t* session) noexcept {
    return in_sessions(routine, [&] {
        serve_if_worker(routine);
        require_pointer(session, "the place for the session");
        *session = SHMEMX_SESSION_NONE;
        const session::SessionId id = session::open(session_request(attr), worker_bindings());
        *session = reinterpret_cast<shmemx_session_t>(id);  // NOLINT(performance-no-int-to-ptr)
    });
}

int session_serve(Routine routine, const char* ticket) noexcept {
    if (ticket != nullptr) return serve_with(routine, ticket);
    return in_sessions(routine, [&] { serve_if_worker(routine); });
}

int session_close(Routine routine, shmemx_session_t session, double timeout) noexcept {
    return in_sessions(routine, [&] {
        const std::optional<Clock::duration> span = span_of_timeout(timeout);
        if (const auto controller =
                session::withdraw(reinterpret_cast<session::SessionId>(session)))
            controller->close(span);
    });
}

void close_sessions(Routine routine, const World* job, double timeout) noexcept {
    if (session::is_serving()) return;
    for (const session::SessionId id : session::open_sessions(job)) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        session_close(routine, reinterpret_cast<shmemx_session_t>(id), timeout);
    }
}

int session_get_size(Routine routine, shmemx_session_t session, int* workers,
                     int* groups) noexcept {
    return in_session(routine, session, [&](Controller& controller) {
        if (workers != nullptr) *workers = controller.workers();
        if (groups != nullptr) *groups = controller.groups();
    });
}

int session_check(Routine routine, shmemx_session_t session) noexcept {
    return in_session(routine, session, [](Controller& controller) { controller.check(); });
}

int session_load(Routine routine, shmemx_session_t session, const char* path) noexcept {
    return in_session(routine, session, [&](Controller& controller) {
        if (path == nullptr || *path == 0) fail(Fault::misuse, "the path is empty");
        controller.load(path);
    });
}

int session_call_on(Routine routine, shmemx_session_t session, int worker, const char* name,
                    int count, const shmemx_value_t* args, shmemx_ref_t* ref) noexcept {
    session::RefId result = 0;
    const int status = in_session(routine, session, [&](Controller& controller) {
        require_pointer(name, "the name");
        if (count < 0) fail(Fault::misuse, "count is ", count, ", which is negative");
        require_buffer(args, static_cast<std::size_t>(count), "args");
        std::vector<session::Value> values;
        for (const shmemx_value_t& each : std::span(args, static_cast<std::size_t>(count)))
            values.push_back(sendable(each));
        result = controller.call(worker, name, values, ref != nullptr);
    });
    if (ref != nullptr) *ref = ref_for(result);
    return status;
}

int session_release_ref(Routine routine, shmemx_session_t session, shmemx_ref_t ref) noexcept {
    if (ref == SHMEMX_REF_NONE) return SHMEMX_SUCCESS;
    return in_session(routine, session,
                      [&](Controller& controller) { controller.release(id_of(ref)); });
}

int session_empty(Routine routine, shmemx_session_t session, int type, int ndim,
                  const std::size_t* shape, unsigned flags, shmemx_ref_t* ref) noexcept {
    if (ref != nullptr) *ref = SHMEMX_REF_NONE;
    return in_session(routine, session, [&](Controller& controller) {
        require_pointer(ref, "the place for the reference");
        require_flags(flags, session::in_group | session::root_only | session::on_device);
        *ref = ref_for(controller.empty(tensor_form(type, ndim, shape, flags), flags));
    });
}

int session_sync(Routine routine, shmemx_session_t session, int worker) noexcept {
    return in_session(routine, session, [&](Controller& controller) { controller.sync(worker); });
}

int session_copy_to(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                    const void* source, std::size_t size) noexcept {
    return in_session(routine, session, [&](Controller& controller) {
        require_buffer(source, size, "source");
        controller.copy_to(id_of(ref), worker, {static_cast<const std::byte*>(source), size});
    });
}

int session_copy_from(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                      void* dest, std::size_t size) noexcept {
    return in_session(routine, session, [&](Controller& controller) {
        require_buffer(dest, size, "dest");
        controller.copy_from(id_of(ref), worker, {static_cast<std::byte*>(dest), size});
    });
}

int session_describe(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                     shmemx_value_t* value) noexcept {
    if (value != nullptr) *value = {};
    return in_session(routine, session, [&](Controller& controller) {
        require_pointer(value, "the place for the value");
        *value = view_of({controller.describe(id_of(ref), worker)});
    });
}

int session_get(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                shmemx_value_t* value) noexcept {
    if (value != nullptr) *value = {};
    return in_session(routine, session, [&](Controller& controller) {
        require_pointer(value, "the place for the value");
        *value = share_of(controller.get(id_of(ref), worker));
    });
}

int session_set(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                const shmemx_value_t* value) noexcept {
    return in_session(routine, session, [&](Controller& controller) {
        require_pointer(value, "the value");
        controller.set(id_of(ref), worker, sendable(*value));
    });
}

}  // namespace isomem::capi

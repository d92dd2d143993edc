#include "capi/worker_functions.hpp"

#include <unistd.h>

#include <algorithm>

#include "capi/reports.hpp"
#include "session/post.hpp"

namespace isomem::capi {
namespace {

/// A function that the calling thread is running for its worker.
struct Invocation {
    session::Post& post;
    std::span<const session::Value> arguments;
    session::Value result = {};
    std::optional<std::string> reason = {};
};

constinit thread_local Invocation* invocation = nullptr;

Invocation& current_invocation() {
    if (invocation == nullptr)
        fail(Fault::misuse, "this thread is not running a function for a session's worker");
    return *invocation;
}

/// A mistake fails the function, whether or not that looks at the result.
template <typename Body>
int in_function(Routine routine, Body body) noexcept {
    if (invocation == nullptr) return in_sessions(routine, current_invocation);
    try {
        body(*invocation);
        return SHMEMX_SUCCESS;
    } catch (...) {
        const Error error = exception_being_handled();
        set_error_message(text(routine, ": ", error.what()));
        if (!invocation->reason) invocation->reason = error_message();
        return code_of(error.fault());
    }
}

int run_callee(shmemx_function_t callee, std::span<const shmemx_value_t> views, void* context) {
    try {
        return callee(static_cast<int>(views.size()), views.data(), context);
    } catch (const std::exception& error) {
        invocation->reason = error.what();
    } catch (...) {
        // An interpreter that is ending makes its threads exit, which must not unwind a worker.
        while (!std::current_exception()) pause();
        invocation->reason = "it threw an exception";
    }
    return SHMEMX_ERROR_WORKER;
}

session::Function function_of(shmemx_function_t callee, void* context) {
    return [=](session::Post& post, std::span<const session::Value> arguments) {
        std::vector<shmemx_value_t> views;
        views.reserve(arguments.size());
        for (const session::Value& each : arguments) views.push_back(view_of(each));
        Invocation own{post, arguments};
        invocation = &own;
        const int status = run_callee(callee, views, context);
        invocation = nullptr;
        if (own.reason) throw std::runtime_error(*own.reason);
        if (status != 0) throw std::runtime_error(text("it returned ", status));
        return std::move(own.result);
    };
}

/// What keeps the value's memory alive, if that is an argument's.
const session::Value* argument_holding(const Invocation& call, const session::Value& value) {
    const auto found = std::ranges::find_if(call.arguments, [&](const session::Value& each) {
        if (value.form.kind == session::Kind::object) return each.owner == value.owner;
        const auto offset = reinterpret_cast<std::uintptr_t>(value.data.get()) -
                            reinterpret_cast<std::uintptr_t>(each.data.get());
        return each.form.is_tensor() && offset <= each.form.size &&
               value.form.size <= each.form.size - offset;
    });
    return found != call.arguments.end() ? &*found : nullptr;
}

session::Value result_from(const Invocation& call, shmemx_value_t& given) {
    // First, so that it is released even if the value is refused.
    const std::shared_ptr<void> handed_over =
        given.release != nullptr ? std::shared_ptr<void>(given.owner, given.release) : nullptr;
    session::Value value = value_from(given);
    if (given.kind == SHMEMX_VALUE_REF)
        fail(Fault::misuse, "only a controller has references; return the value itself");
    if (given.kind == SHMEMX_VALUE_TENSOR && given.data == nullptr) {
        value = call.post.make_tensor(value.form);
        given.data = value.data.get();
        given.size = value.form.size;
        return value;
    }
    require_buffer(given.data, value.form.size, "the value's data");
    if (given.kind == SHMEMX_VALUE_STRING || given.kind == SHMEMX_VALUE_BYTES)
        return session::Value::copying(value.form, given.data);
    if (given.kind != SHMEMX_VALUE_TENSOR && given.kind != SHMEMX_VALUE_OBJECT) return value;
    if (given.release != nullptr)
        return {value.form, session::Storage(handed_over, value.data.get()), given.owner};
    if (const session::Value* const holder = argument_holding(call, value)) {
        if (value.form.is_like(holder->form)) return *holder;
        value.form.flags = holder->form.flags;
        return {value.form, session::Storage(holder->data, value.data.get())};
    }
    if (given.kind == SHMEMX_VALUE_OBJECT) return value;
    session::Value copy = call.post.make_tensor(value.form);
    call.post.copy(copy.data.get(), given.data, value.form.size);
    return copy;
}

}  // namespace

const session::Bindings& worker_bindings() {
    static const auto* const bindings = new session::Bindings{
        [](void* address) {
            return function_of(reinterpret_cast<shmemx_function_t>(address), nullptr);
        },
        deferring_handler(),
        []() -> std::optional<std::string> {
            if (take_error() == SHMEMX_SUCCESS) return std::nullopt;
            return error_message();
        }};
    return *bindings;
}

int worker_register(Routine routine, const char* name, shmemx_function_t callee,
                    void* context) noexcept {
    return in_sessions(routine, [&] {
        require_pointer(name, "the name");
        if (callee == nullptr) fail(Fault::misuse, "the function is NULL");
        session::register_function(name, function_of(callee, context));
    });
}

int worker_return(Routine routine, shmemx_value_t* value) noexcept {
    return in_function(routine, [&](Invocation& call) {
        require_pointer(value, "the value");
        call.result = result_from(call, *value);
    });
}

int worker_error(Routine routine, const char* message) noexcept {
    in_function(routine, [&](Invocation& call) {
        call.reason = message != nullptr ? message : "it gave no reason";
    });
    return SHMEMX_ERROR_WORKER;
}

int worker_keep(Routine routine, int index, shmemx_value_t* value) noexcept {
    return in_function(routine, [&](const Invocation& call) {
        require_pointer(value, "the place for the value");
        if (index < 0 || index >= std::ssize(call.arguments))
            fail(Fault::misuse, "there is no argument ", index, " among ", call.arguments.size());
        *value = share_of(call.arguments[static_cast<std::size_t>(index)]);
    });
}

shmem_team_t worker_group() noexcept {
    return invocation != nullptr ? reinterpret_cast<shmem_team_t>(&invocation->post.group())
                                 : SHMEM_TEAM_INVALID;
}

}  // namespace isomem::capi

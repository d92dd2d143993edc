#include "capi/session_boundary.hpp"

#include <algorithm>
#include <cstring>

#include "base/log.hpp"
#include "world/process.hpp"

namespace isomem::capi {
namespace {

using session::Form;
using ValueKind = session::Kind;

constinit thread_local int last_failed_worker = -1;

std::span<const std::uint64_t> checked_lengths(int ndim, const std::size_t* shape) {
    if (ndim < 0 || ndim > Form::most_axes)
        fail(Fault::misuse, "ndim is ", ndim, "; it must be from 0 to ", Form::most_axes);
    if (ndim != 0) require_pointer(shape, "shape");
    return {shape, static_cast<std::size_t>(ndim)};
}

}  // namespace

static_assert(ValueKind(SHMEMX_VALUE_STRING) == ValueKind::string &&
              ValueKind(SHMEMX_VALUE_OBJECT) == ValueKind::object &&
              SHMEMX_TENSOR_MAX_DIMS == Form::most_axes &&
              SHMEMX_SESSION_IN_GROUP == session::in_group &&
              SHMEMX_SESSION_ROOT_ONLY == session::root_only &&
              SHMEMX_SESSION_ON_DEVICE == session::on_device &&
              SHMEMX_SESSION_READ_ONLY == session::read_only &&
              SHMEMX_ALL_WORKERS == session::all_workers &&
              session::Workers(SHMEMX_WORKERS_JOB) == session::Workers::job &&
              session::status_when_cut_off == SHMEMX_ERROR_BROKEN);

int report_session_failure(Routine routine) noexcept {
    try {
        throw;
    } catch (const session::Failure& failure) {
        last_failed_worker = failure.worker();
    } catch (...) {
        if (exception_being_handled().fault() == Fault::worker) last_failed_worker = -1;
    }
    const Error error = exception_being_handled();
    const std::string sentence = text(routine, ": ", error.what());
    set_error_message(sentence);
    if (const ErrorHandler handler = Process::get().error_handler().get()) {
        handler(nullptr, error.fault(), sentence);
    } else {
        log(LogLevel::error, sentence);
    }
    return code_of(error.fault());
}

int session_failed_worker() noexcept { return last_failed_worker; }

void require_flags(unsigned flags, unsigned allowed) {
    if ((flags & ~allowed) != 0)
        fail(Fault::misuse, "flags is ", flags, ", which has a bit that means nothing here");
}

Form tensor_form(int type, int ndim, const std::size_t* shape, unsigned flags) {
    return Form::of_tensor(Element(type), checked_lengths(ndim, shape), flags);
}

session::Value value_from(const shmemx_value_t& given) {
    Form form{ValueKind(given.kind)};
    switch (given.kind) {
        case SHMEMX_VALUE_NONE: break;
        case SHMEMX_VALUE_BOOL: form.integer = given.integer != 0 ? 1 : 0; break;
        case SHMEMX_VALUE_INT: form.integer = given.integer; break;
        case SHMEMX_VALUE_FLOAT: form.real = given.real; break;
        case SHMEMX_VALUE_REF: form.integer = static_cast<std::int64_t>(id_of(given.ref)); break;
        case SHMEMX_VALUE_OBJECT: return {form, {}, given.owner};
        case SHMEMX_VALUE_TYPE: size_of(form.type = Element(given.type)); break;
        case SHMEMX_VALUE_SHAPE:
            std::ranges::copy(checked_lengths(given.ndim, given.shape), form.shape.begin());
            form.ndim = given.ndim;
            break;
        case SHMEMX_VALUE_STRING:
            if (given.size == 0 && given.data != nullptr) {
                form.size = std::strlen(static_cast<const char*>(given.data));
                return session::Value::viewing(form, given.data);
            }
            [[fallthrough]];
        case SHMEMX_VALUE_BYTES:
            form.size = bytes_in(given.size, 1);
            return session::Value::viewing(form, given.data);
        case SHMEMX_VALUE_TENSOR:
            require_flags(given.flags, SHMEMX_SESSION_ON_DEVICE | SHMEMX_SESSION_READ_ONLY);
            return session::Value::viewing(
                tensor_form(given.type, given.ndim, given.shape, given.flags), given.data);
        default:
            fail(Fault::misuse, "a value's kind is ", given.kind,
                 ", which is none of the SHMEMX_VALUE_ constants");
    }
    return {form};
}

shmemx_value_t view_of(const session::Value& value) {
    const Form& form = value.form;
    shmemx_value_t view{};
    view.kind = static_cast<int>(form.kind);
    view.type = static_cast<int>(form.type);
    view.ndim = form.ndim;
    view.flags = form.flags;
    view.integer = form.integer;
    view.real = form.real;
    view.data = value.data.get();
    view.size = form.size;
    view.owner = value.owner;
    std::ranges::copy(form.shape, view.shape);
    return view;
}

shmemx_value_t share_of(const session::Value& value) {
    shmemx_value_t share = view_of(value);
    if (value.data.use_count() == 0) return share;
    share.owner = new session::Storage(value.data);
    share.release = [](void* owner) { delete static_cast<session::Storage*>(owner); };
    return share;
}

void value_release(shmemx_value_t* value) noexcept {
    if (value == nullptr) return;
    const shmemx_value_t gone = std::exchange(*value, {});
    if (gone.release != nullptr) gone.release(gone.owner);
}

}  // namespace isomem::capi

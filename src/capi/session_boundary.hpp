// Where C meets sessions: handles, values, and how failures are reported.
#pragma once

#include "capi/boundary.hpp"
#include "session/sessions.hpp"

namespace isomem::capi {

/// For the exception being handled. It goes to the process's error handler, or else to the log, and
/// never ends the program. Gives the code.
int report_session_failure(Routine routine) noexcept;
int session_failed_worker() noexcept;

template <typename Body>
int in_sessions(Routine routine, Body body) noexcept {
    try {
        body();
        return SHMEMX_SUCCESS;
    } catch (...) {
        return report_session_failure(routine);
    }
}

template <typename Body>
int in_session(Routine routine, shmemx_session_t handle, Body body) noexcept {
    return in_sessions(routine,
                       [&] { body(*session::find(reinterpret_cast<session::SessionId>(handle))); });
}

inline session::RefId id_of(shmemx_ref_t ref) { return reinterpret_cast<session::RefId>(ref); }

/// Fails if it has any other.
void require_flags(unsigned flags, unsigned allowed);

session::Form tensor_form(int type, int ndim, const std::size_t* shape, unsigned flags);

/// Fails on what cannot be meant. The result views the program's bytes, which may be NULL.
session::Value value_from(const shmemx_value_t& given);

/// It lasts as long as the value does.
shmemx_value_t view_of(const session::Value& value);
/// It lasts until value_release().
shmemx_value_t share_of(const session::Value& value);

void value_release(shmemx_value_t* value) noexcept;

}  // namespace isomem::capi

// Starting and ending sessions, calls, and the values behind references.
#pragma once

#include "capi/session_boundary.hpp"

namespace isomem::capi {

int session_create(Routine routine, const shmemx_session_attr_t* attr,
                   shmemx_session_t* session) noexcept;
int session_serve(Routine routine, const char* ticket) noexcept;
int session_close(Routine routine, shmemx_session_t session, double timeout) noexcept;

/// Those whose workers are the PEs of that world, which could not otherwise end. Without one, all.
void close_sessions(Routine routine, const World* job, double timeout) noexcept;

int session_get_size(Routine routine, shmemx_session_t session, int* workers, int* groups) noexcept;
int session_check(Routine routine, shmemx_session_t session) noexcept;
int session_load(Routine routine, shmemx_session_t session, const char* path) noexcept;
int session_call_on(Routine routine, shmemx_session_t session, int worker, const char* name,
                    int count, const shmemx_value_t* args, shmemx_ref_t* ref) noexcept;
inline int session_call(Routine routine, shmemx_session_t session, const char* name, int count,
                        const shmemx_value_t* args, shmemx_ref_t* ref) noexcept {
    return session_call_on(routine, session, SHMEMX_ALL_WORKERS, name, count, args, ref);
}
int session_release_ref(Routine routine, shmemx_session_t session, shmemx_ref_t ref) noexcept;
int session_empty(Routine routine, shmemx_session_t session, int type, int ndim,
                  const std::size_t* shape, unsigned flags, shmemx_ref_t* ref) noexcept;
int session_sync(Routine routine, shmemx_session_t session, int worker) noexcept;
int session_copy_to(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                    const void* source, std::size_t size) noexcept;
int session_copy_from(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                      void* dest, std::size_t size) noexcept;
int session_describe(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                     shmemx_value_t* value) noexcept;
int session_get(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                shmemx_value_t* value) noexcept;
int session_set(Routine routine, shmemx_session_t session, shmemx_ref_t ref, int worker,
                const shmemx_value_t* value) noexcept;

}  // namespace isomem::capi

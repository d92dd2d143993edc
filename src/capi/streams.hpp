// Streams and events.
#pragma once

#include "capi/boundary.hpp"
#include "stream/operations.hpp"

namespace isomem::capi {

/// Fails if the world is broken, or the stream is not one of its device's.
stream::Operations operations_on(Routine routine, World& world, shmemx_stream_t stream);

int stream_create(Routine routine, shmemx_stream_t* stream) noexcept;
int stream_get_default(Routine routine, shmemx_stream_t* stream) noexcept;
int stream_destroy(Routine routine, shmemx_stream_t stream) noexcept;
int stream_synchronize(Routine routine, shmemx_stream_t stream) noexcept;
int stream_test(Routine routine, shmemx_stream_t stream) noexcept;
int stream_call(Routine routine, shmemx_stream_t stream, shmemx_stream_function_t function,
                void* context) noexcept;
int stream_call_and_release(Routine routine, shmemx_stream_t stream,
                            shmemx_stream_function_t function, shmemx_stream_function_t release,
                            void* context) noexcept;
int stream_wait_event(Routine routine, shmemx_stream_t stream, shmemx_event_t event) noexcept;

int event_create(Routine routine, shmemx_event_t* event) noexcept;
int event_destroy(Routine routine, shmemx_event_t event) noexcept;
int event_record(Routine routine, shmemx_event_t event, shmemx_stream_t stream) noexcept;
int event_synchronize(Routine routine, shmemx_event_t event) noexcept;
int event_test(Routine routine, shmemx_event_t event) noexcept;

}  // namespace isomem::capi

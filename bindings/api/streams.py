"""Streams and events."""

from .common import extension
from .model import Family, Param, Result, Typedef

STREAM = Param("stream", "shmemx_stream_t", "The stream, or NULL for the default one.")
_EVENT = Param("event", "shmemx_event_t", "The event.")
_INTERRUPTED = " An interrupt check may end the wait, and the work then goes on."

FAMILY = Family(
    "streams",
    "Streams and events",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_stream_t",
            "An ordered queue of work. It is the same type as cudaStream_t.",
            "struct CUstream_st *",
        ),
        Typedef(
            "shmemx_event_t",
            "A point in a stream. It is the same type as cudaEvent_t.",
            "struct CUevent_st *",
        ),
        Typedef("shmemx_stream_function_t", "Work for the CPU.", "void (*)(void *context)"),
    ),
    routines=(
        extension(
            "stream_create",
            "create a stream",
            "It belongs to the device of the current world. On a GPU it is a CUDA stream that does"
            " not synchronise with the default one, and on the host it is a thread.",
            (Param("stream", "shmemx_stream_t *", "Receives the stream."),),
        ),
        extension(
            "stream_get_default",
            "name the default stream for other libraries",
            "On a GPU it gives the CUDA stream that NULL stands for here. CUDA's own NULL is"
            " another where PEs are threads, or in code compiled for per-thread default streams."
            " On the host it gives NULL. The stream lasts as long as the world.",
            (Param("stream", "shmemx_stream_t *", "Receives the stream."),),
        ),
        extension(
            "stream_destroy",
            "destroy a stream",
            "It first waits for the stream's work. Finalizing does this for all streams.",
            (Param("stream", "shmemx_stream_t", "A stream from shmemx_stream_create."),),
        ),
        extension(
            "stream_synchronize",
            "wait for a stream's work",
            "Puts may still be on their way, unless a quiet or a barrier followed them, on the"
            " stream or after this call. It also waits for work that other threads add meanwhile."
            + _INTERRUPTED,
            (STREAM,),
        ),
        extension(
            "stream_test",
            "tell whether a stream's work is done",
            "It does not wait.",
            (STREAM,),
            Result("int", "1 if it is done, and otherwise 0."),
        ),
        extension(
            "stream_call",
            "run a function on the CPU in a stream's order",
            "The function runs on a thread of the library, with this world current, and holds back"
            " only its own stream. It may put, get and wait for words. It must not call a"
            " collective, finalize, or wait for a stream or an event. In a broken world it is not"
            " called.",
            (
                STREAM,
                Param("function", "shmemx_stream_function_t", "The function."),
                Param("context", "void *", "Passed to it.", is_address=True),
            ),
        ),
        extension(
            "stream_call_and_release",
            "run a function in a stream's order, and then free its context",
            "It is shmemx_stream_call with a second function, which runs next on the same thread,"
            " even in a broken world. If this call fails, neither runs.",
            (
                STREAM,
                Param("function", "shmemx_stream_function_t", "The function."),
                Param("release", "shmemx_stream_function_t", "The second function, or NULL."),
                Param("context", "void *", "Passed to both.", is_address=True),
            ),
        ),
        extension(
            "stream_wait_event",
            "order a stream after an event",
            "The stream's later work waits for what the event stands for at the time of this call.",
            (STREAM, _EVENT),
        ),
        extension(
            "event_create",
            "create an event",
            "Until it is recorded, it stands for nothing, and has happened.",
            (Param("event", "shmemx_event_t *", "Receives the event."),),
        ),
        extension(
            "event_destroy",
            "destroy an event",
            "Streams that were told to wait for it still do.",
            (_EVENT,),
        ),
        extension(
            "event_record",
            "make an event stand for a stream's work so far",
            "It replaces what the event stood for.",
            (_EVENT, STREAM),
        ),
        extension(
            "event_synchronize",
            "wait for an event",
            "Returns when the work that it stands for is done." + _INTERRUPTED,
            (_EVENT,),
        ),
        extension(
            "event_test",
            "tell whether an event has happened",
            "It does not wait.",
            (_EVENT,),
            Result("int", "1 if it has, and otherwise 0."),
        ),
    ),
)

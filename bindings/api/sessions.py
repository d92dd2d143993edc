"""Worker sessions, as their controller has them."""

from .common import CODE, extension, receiver
from .model import Constant, Family, Param, Result, Routine, Typedef

SESSION = Param("session", "shmemx_session_t", "The session.")
REF = Param("ref", "shmemx_ref_t", "A reference of that session.")
WORKER = Param("worker", "int", "The worker, from 0.")
LATER = " It returns at once, and a failure is reported by a later wait."
_WAITS = (
    " It first waits until that worker has run all earlier calls, and fails with"
    " SHMEMX_ERROR_WORKER if one of those has failed there."
)
_CALL = (
    Param("name", "const char *", "The function's name."),
    Param("count", "int", "The number of arguments."),
    Param(
        "args", "const shmemx_value_t *", "They are copied. NULL if there are none.", optional=True
    ),
    Param("ref", "shmemx_ref_t *", "Receives the result's, or is NULL to drop it.", optional=True),
)
_KINDS = {
    "NONE": "No value.",
    "BOOL": "False or true, in integer.",
    "INT": "In integer.",
    "FLOAT": "In real.",
    "STRING": "In data. A size of 0 means that it ends in a zero byte, as all that you get do.",
    "BYTES": "In data and size.",
    "TYPE": "An element type, in type.",
    "SHAPE": "In ndim and shape.",
    "REF": "In ref. A function gets the worker's value in its place.",
    "TENSOR": "In data, packed in C order, with type, ndim and shape.",
    "OBJECT": "Whatever owner points to. It stays on its worker.",
}

_VALUE = Typedef(
    "shmemx_value_t",
    "An argument or a result. Set its kind and the members of that kind, and zero the others.",
    members=(
        Param("kind", "int", "A SHMEMX_VALUE_ constant."),
        Param("type", "shmemx_type_t", "A SHMEMX_TYPE_ constant."),
        Param("ndim", "int", "Up to SHMEMX_TENSOR_MAX_DIMS."),
        Param("flags", "unsigned int", "SHMEMX_SESSION_ON_DEVICE and _READ_ONLY, for a tensor."),
        Param("integer", "int64_t", "An integer or a boolean."),
        Param("real", "double", "A float."),
        Param("data", "void *", "The bytes or the elements."),
        Param("size", "size_t", "The number of bytes. The library works out a tensor's."),
        Param("ref", "shmemx_ref_t", "A reference."),
        Param("release", "shmemx_release_t", "NULL, unless the memory is handed over."),
        Param("owner", "void *", "Passed to that."),
        Param("shape", "size_t[8]", "The length of each axis."),
    ),
)
_ATTRIBUTES = Typedef(
    "shmemx_session_attr_t",
    "How to start a session. Begin it as SHMEMX_SESSION_ATTR_INITIALIZER.",
    members=(
        Param("struct_size", "size_t", "Set by the initializer."),
        Param("kind", "int", "A SHMEMX_WORKERS_ constant; 0 is threads."),
        Param("workers", "int", "Their number. In a job, 0 is all PEs but the first."),
        Param("groups", "int", "The number of equal groups of consecutive workers; 0 is 1."),
        Param("devices", "const int *", "Each worker's GPU, or -1 for any; or NULL."),
        Param(
            "command",
            "const char *const *",
            "A process's program and arguments, ending in NULL; or NULL for those of this one.",
        ),
        Param("start_thread", "shmemx_start_worker_t", "NULL, unless the program starts threads."),
        Param("start_context", "void *", "Passed to that."),
    ),
)

FAMILY = Family(
    "sessions",
    "Worker sessions",
    header="shmemx.h",
    typedefs=(
        Typedef("shmemx_session_t", "A controller's workers.", c="struct isomem_session *"),
        Typedef("shmemx_ref_t", "Names one value on each worker.", c="struct isomem_ref *"),
        Typedef("shmemx_release_t", "Frees what a value holds.", c="void (*)(void *owner)"),
        Typedef(
            "shmemx_start_worker_t",
            "Starts a thread that gives a copy of the ticket to shmemx_session_serve, and returns 0"
            " if it could.",
            c="int (*)(const char *ticket, void *context)",
        ),
        _VALUE,
        _ATTRIBUTES,
    ),
    constants=(
        Constant("SHMEMX_SESSION_NONE", 0, "No session.", c="shmemx_session_t"),
        Constant("SHMEMX_REF_NONE", 0, "No reference.", c="shmemx_ref_t"),
        Constant(
            "SHMEMX_SESSION_ATTR_INITIALIZER",
            "{sizeof(shmemx_session_attr_t), 0, 0, 0, NULL, NULL, NULL, NULL}",
            "The default attributes.",
        ),
        Constant("SHMEMX_WORKERS_THREADS", 1, "Threads of the controller's process."),
        Constant("SHMEMX_WORKERS_PROCESSES", 2, "Its child processes."),
        Constant("SHMEMX_WORKERS_JOB", 3, "The other PEs of the job in which it is PE 0."),
        Constant("SHMEMX_ALL_WORKERS", -1, "In place of a worker's number."),
        Constant("SHMEMX_SESSION_IN_GROUP", 1, "In each group, whose first worker is the root."),
        Constant("SHMEMX_SESSION_ROOT_ONLY", 2, "Only the root has the tensor."),
        Constant("SHMEMX_SESSION_ON_DEVICE", 4, "The tensor is in the worker's device memory."),
        Constant("SHMEMX_SESSION_READ_ONLY", 8, "The tensor must not be written."),
        *(
            Constant(f"SHMEMX_VALUE_{name}", number, doc)
            for number, (name, doc) in enumerate(_KINDS.items())
        ),
    ),
    routines=(
        extension(
            "session_create",
            "start workers",
            "They are the PEs of a new world, of which the caller is no member, and it returns when"
            " all are ready. Unless it is given a command, a process runs this program again from"
            " the start, and becomes a worker in its first call of this routine or of"
            " shmemx_session_serve, which never returns. For a job, every PE of the current world"
            " calls it, and it starts the library if there is none. The attributes of PE 0 hold. On"
            " the other PEs it serves, and gives SHMEMX_SESSION_NONE once the session is closed.",
            (
                Param("attr", "const shmemx_session_attr_t *", "Nothing is kept."),
                receiver("session", "shmemx_session_t"),
            ),
        ),
        extension(
            "session_close",
            "end a session",
            "The workers run the calls that they have, and their values are freed. It fails if one"
            " of those calls does, or if an earlier failure has not been reported, but the session"
            " ends whatever it returns. In a broken session, or once the time is up, workers are"
            " not waited for: processes are ended, and a thread is left to finish its function. To"
            " close it again does nothing. A program that exits closes its sessions within 5 s.",
            (SESSION, Param("timeout", "double", "The most seconds to wait, or INFINITY.")),
        ),
        extension(
            "session_get_size",
            "tell the numbers of workers and of groups",
            "It does not wait.",
            (
                SESSION,
                Param(
                    "workers", "int *", "Receives that number, unless it is NULL.", optional=True
                ),
                Param("groups", "int *", "Receives that number, unless it is NULL.", optional=True),
            ),
        ),
        extension(
            "session_check",
            "ask whether a session can go on",
            "It waits for no call, and fails if the session is known to be broken.",
            (SESSION,),
        ),
        extension(
            "session_load",
            "load a shared library on every worker",
            "The functions that it exports can then be called by their names. Each must be a"
            " shmemx_function_t, and gets NULL as its context." + LATER,
            (SESSION, Param("path", "const char *", "As for dlopen, on the worker's machine.")),
        ),
        extension(
            "session_call",
            "call a function on every worker",
            "Each worker runs its calls in order, and keeps its own result. If an argument is the"
            " result of a call that failed, this one fails too. It waits only if the workers are"
            " more than 32,768 calls or 32 MiB of arguments behind, and a failure is reported by a"
            " later wait.",
            (SESSION, *_CALL),
        ),
        extension(
            "session_call_on",
            "call a function on one worker",
            "It is as shmemx_session_call, and on the other workers the result is none.",
            (SESSION, WORKER, *_CALL),
        ),
        extension(
            "session_release_ref",
            "drop a reference",
            "Each worker frees its value after the earlier calls. It never waits.",
            (SESSION, REF),
        ),
        extension(
            "session_empty",
            "make a tensor on every worker",
            "Its elements have no particular values, and it is not symmetric." + LATER,
            (
                SESSION,
                Param("type", "shmemx_type_t", "A SHMEMX_TYPE_ constant."),
                Param("ndim", "int", "The number of axes, from 0 to SHMEMX_TENSOR_MAX_DIMS."),
                Param("shape", "const size_t *", "The length of each axis."),
                Param(
                    "flags",
                    "unsigned int",
                    "Any of SHMEMX_SESSION_ON_DEVICE, _ROOT_ONLY and _IN_GROUP.",
                ),
                receiver("ref", "shmemx_ref_t"),
            ),
        ),
        extension(
            "session_sync",
            "wait for one worker, or for all",
            "It returns when they have run all earlier calls, and their streams and puts are"
            " complete. It fails with SHMEMX_ERROR_WORKER for the first of those calls that has"
            " failed and has not been reported. An interrupt ends the wait and harms nothing.",
            (SESSION, Param("worker", "int", "The worker, or SHMEMX_ALL_WORKERS.")),
        ),
        extension(
            "session_copy_to",
            "copy into a worker's tensor",
            "The buffer is free when it returns." + _WAITS,
            (
                SESSION,
                REF,
                WORKER,
                Param("source", "const void *", "Host memory."),
                Param("size", "size_t", "The bytes, which must be all of the tensor's."),
            ),
        ),
        extension(
            "session_copy_from",
            "copy out of a worker's tensor",
            "The buffer is filled when it returns." + _WAITS,
            (
                SESSION,
                REF,
                WORKER,
                Param("dest", "void *", "Host memory."),
                Param("size", "size_t", "The bytes, which must be all of the tensor's."),
            ),
        ),
        extension(
            "session_describe",
            "tell what one worker's value is",
            "It is as shmemx_session_get, but data is NULL, and the flags are those on the worker.",
            (SESSION, REF, WORKER, receiver("value", "shmemx_value_t")),
        ),
        extension(
            "session_get",
            "read one worker's value",
            "The result is a copy, for shmemx_value_release. Of an object it gives only the kind."
            + _WAITS,
            (SESSION, REF, WORKER, receiver("value", "shmemx_value_t")),
        ),
        extension(
            "session_set",
            "overwrite one worker's value",
            "A tensor is copied into the present one if that has its type and shape. Anything else"
            " replaces the value." + _WAITS,
            (SESSION, REF, WORKER, Param("value", "const shmemx_value_t *", "Copied.")),
        ),
        Routine(
            "shmemx_session_failed_worker",
            "tell which worker has failed",
            "It is about the calling thread's last SHMEMX_ERROR_WORKER.",
            (),
            "session_failed_worker()",
            Result("int", "The worker, or -1 if that is not known."),
        ),
        Routine(
            "shmemx_value_release",
            "free what a value holds",
            "It calls the value's release function if there is one, and makes the value none.",
            (Param("value", "shmemx_value_t *", "The value."),),
            "value_release(value)",
        ),
        Routine(
            "shmemx_session_serve",
            "be a worker",
            "With a ticket, it serves that session on the calling thread until it ends. Without"
            " one, it does nothing unless a session has started this process, which then serves and"
            " exits. So a program calls it once it has registered its functions, and before it does"
            " what only the controller should.",
            (Param("ticket", "const char *", "NULL for that in ISOMEM_WORKER.", optional=True),),
            "session_serve(ROUTINE, ticket)",
            CODE,
        ),
    ),
)

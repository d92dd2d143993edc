"""The functions that a session's workers run."""

from .common import extension, receiver
from .model import Family, Param, Result, Routine, Typedef

_INSIDE = " It is for the thread that is running a worker's function."

FAMILY = Family(
    "worker_functions",
    "Functions for workers",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_function_t",
            "Runs on a worker, with the workers' world as the current one, and returns 0 unless it"
            " has failed. The arguments last until then, and it may write to a tensor's elements.",
            c="int (*)(int count, const shmemx_value_t *args, void *context)",
        ),
    ),
    routines=(
        extension(
            "worker_register",
            "give a function a name that sessions can call",
            "It holds for all workers in this process, and replaces any function of that name."
            " These are built in: isomem.nothing, isomem.identity, isomem.worker_id,"
            " isomem.worker_count, isomem.group_id and isomem.device_index.",
            (
                Param("name", "const char *", "The name."),
                Param("callee", "shmemx_function_t", "The function."),
                Param("context", "void *", "Passed to it.", is_address=True),
            ),
        ),
        extension(
            "worker_return",
            "set the result of a worker's function",
            "Without it the result is none. Bytes and elements are copied at once, unless they are"
            " an argument's, which is shared, or the value has a release function, which is called"
            " on the worker when nothing needs them any more. For a tensor whose data is NULL, it"
            " sets that to new memory, which the function then fills." + _INSIDE,
            (Param("value", "shmemx_value_t *", "Any kind but a reference."),),
        ),
        extension(
            "worker_error",
            "say why a worker's function fails",
            "The function goes on to return what this does." + _INSIDE,
            (Param("message", "const char *", "The reason, which the controller gets."),),
            Result("int", "SHMEMX_ERROR_WORKER."),
        ),
        extension(
            "worker_keep",
            "keep an argument after the function has returned",
            "The result shares the argument's memory, until shmemx_value_release." + _INSIDE,
            (Param("index", "int", "The argument, from 0."), receiver("value", "shmemx_value_t")),
        ),
        Routine(
            "shmemx_worker_group",
            "get the team of a worker's group",
            "The session owns it. The worker's own number is shmem_my_pe." + _INSIDE,
            (),
            "worker_group()",
            Result("shmem_team_t", "The team, or SHMEM_TEAM_INVALID on any other thread."),
        ),
    ),
)

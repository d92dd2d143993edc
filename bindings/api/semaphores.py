"""Semaphores between two PEs."""

from dataclasses import replace

from .common import TIMEOUT, extension, receiver
from .model import Family, Param, Result, Routine, Typedef

SEMAPHORE = Param("semaphore", "shmemx_semaphore_t", "The semaphore.")
TIMED = Result(
    "int",
    "Zero, or a SHMEMX_ERROR_ code. SHMEMX_ERROR_TIMEOUT does not go to the error handler, and"
    " the call may be repeated.",
    is_status=True,
)
CONNECTS = " It waits until the peer has created its end of the semaphore."

_OPERATIONS = (
    extension(
        "semaphore_signal",
        "add one to the peer's count of a semaphore",
        "The wait that takes this signal sees all that the calling thread has stored before, with"
        " its puts through memory channels. Puts through a proxy need shmemx_proxy_signal instead,"
        " and OpenSHMEM's puts a quiet first. It reaches the peer over any transport." + CONNECTS,
        (SEMAPHORE,),
    ),
    extension(
        "semaphore_wait",
        "wait for a signal, and take it",
        "Each signal ends one wait or poll, whichever threads make them, and one that comes early"
        " is kept. An interrupt check may end the wait, and then no signal is taken.",
        (SEMAPHORE,),
    ),
    extension(
        "semaphore_wait_for",
        "wait for a signal for some time, and take it",
        "It is shmemx_semaphore_wait with a deadline. If that passes, no signal is taken.",
        (SEMAPHORE, TIMEOUT),
        TIMED,
    ),
    extension(
        "semaphore_poll",
        "take a signal if one has come",
        "It does not wait.",
        (SEMAPHORE,),
        Result("int", "1 if it has taken one, and otherwise 0."),
    ),
)


def _relaxed(routine: Routine) -> Routine:
    return replace(
        routine,
        name=routine.name.replace("semaphore_", "semaphore_relaxed_"),
        summary=f"{routine.summary}, in no order with data",
        doc=f"It shares the count of {routine.name}, but says only that a thread has come this far."
        " That saves a fence in a GPU's kernel, and nothing on the host.",
    )


FAMILY = Family(
    "semaphores",
    "Semaphores",
    header="shmemx.h",
    typedefs=(
        Typedef("shmemx_semaphore_t", "One PE's end of a semaphore.", "struct isomem_semaphore *"),
        Typedef(
            "shmemx_semaphore_handle_t",
            "A semaphore for a kernel. These 64 bytes are an isomem::device::Semaphore.",
            members=(
                Param("version", "unsigned int", "Of the layout, which a kernel checks."),
                Param("kind", "unsigned int", "SHMEMX_DEVICE_HOST or SHMEMX_DEVICE_CUDA."),
                Param("words", "uint64_t[4]", "Opaque."),
                Param("inbound", "uint64_t *", "The count of signals that have come."),
                Param("consumed", "uint64_t *", "The count of signals that have been taken."),
                Param("remote_inbound", "uint64_t *", "The peer's first count, or NULL."),
            ),
        ),
    ),
    routines=(
        extension(
            "semaphore_create",
            "create this PE's end of a semaphore with one peer",
            "The peer makes the same call with this PE's number and the same tag. Several with one"
            " tag are matched in order. No other PE takes part, and the call does not wait for the"
            " peer, so PEs may create theirs in any order. Each end counts the signals of the"
            " other, in 64 bits that are never reset. The two ends may be of different kinds. With"
            " this PE as the peer, the semaphore signals itself.",
            (
                Param("pe", "int", "The peer, numbered in the world."),
                Param("tag", "int", "Any number."),
                Param(
                    "kind",
                    "int",
                    "SHMEMX_MEM_HOST if threads of the CPU wait at this end, or SHMEMX_MEM_DEVICE"
                    " if the device's kernels do.",
                ),
                receiver("semaphore", "shmemx_semaphore_t"),
            ),
        ),
        extension(
            "semaphore_destroy",
            "give up this PE's end of a semaphore",
            "Channels and proxy services that have it keep it. The peer may go on signalling."
            " Finalizing destroys all semaphores.",
            (SEMAPHORE,),
        ),
        *_OPERATIONS,
        *map(_relaxed, _OPERATIONS),
        extension(
            "semaphore_handle",
            "get the handle through which kernels use a semaphore",
            "A kernel takes it by value. It serves until the semaphore is destroyed, and need not"
            " be released. A kernel can always wait and poll, and can signal if the peer's end is"
            " on this node and on the same side, the host or a GPU." + CONNECTS,
            (SEMAPHORE, receiver("handle", "shmemx_semaphore_handle_t")),
        ),
    ),
)

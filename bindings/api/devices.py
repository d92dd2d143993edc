"""The device and its heap."""

from dataclasses import replace

from . import memory
from .common import CODE, HEAP_KIND
from .model import Constant, Family, Param, Result, Routine, Typedef

_OPENS = " It opens the device if that has not been done."


def _in_a_heap(name: str) -> Routine:
    routine = next(each for each in memory.FAMILY.routines if each.name == f"shmem_{name}")
    return replace(
        routine,
        name=f"shmemx_{name}_in",
        summary=f"{routine.summary}, on the host or the device",
        doc=f"Does as shmem_{name}, in the heap that is named. shmem_realloc and shmem_free take"
        " the blocks of both. The device heap opens with its first allocation, grows as it must,"
        " and keeps its memory until the world ends.",
        params=(HEAP_KIND, *routine.params),
        call=routine.call.removesuffix(")") + ", kind)",
    )


FAMILY = Family(
    "devices",
    "The device and its heap",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_device_handle_t",
            "What a kernel knows of its world. These 64 bytes are an isomem::device::Handle.",
            members=(
                Param("version", "unsigned int", "Of the layout, which a kernel checks."),
                Param("kind", "unsigned int", "SHMEMX_DEVICE_HOST or SHMEMX_DEVICE_CUDA."),
                Param("pe", "int", "This PE's number."),
                Param("n_pes", "int", "The number of PEs."),
                Param("words", "uint64_t[6]", "Opaque."),
            ),
        ),
    ),
    constants=(
        Constant("SHMEMX_DEVICE_HOST", 1, "Threads of the CPU run the streams and kernels."),
        Constant("SHMEMX_DEVICE_CUDA", 2, "An NVIDIA GPU does."),
    ),
    routines=(
        *map(_in_a_heap, ("malloc", "calloc", "align")),
        Routine(
            "shmemx_device_open",
            "open the device and its heap",
            "Every PE calls it, and it ends with a barrier, unless the heap is open already. An"
            " allocation in the device heap does the same. ISOMEM_DEVICE chooses the kind of"
            " device. A PE takes the GPU that is current on the calling thread, or else one by its"
            " rank on the machine, which it makes current.",
            (),
            "device_open(ROUTINE)",
            CODE,
        ),
        Routine(
            "shmemx_device_handle",
            "get the handle through which kernels communicate",
            "A kernel takes it by value, and passes it to the functions of isomem/device.hpp. It"
            " serves this PE until the world ends, however the heap grows, and need not be"
            " released. The call begins as shmemx_device_open, so it is collective unless the"
            " device heap is open.",
            (Param("handle", "shmemx_device_handle_t *", "Receives the handle."),),
            "device_handle(ROUTINE, handle)",
            CODE,
        ),
        Routine(
            "shmemx_device_kind",
            "tell what kind of device this PE has",
            "It is not collective." + _OPENS,
            (),
            "device_kind(ROUTINE)",
            Result("int", "SHMEMX_DEVICE_HOST or SHMEMX_DEVICE_CUDA."),
        ),
        Routine(
            "shmemx_device_index",
            "tell which GPU this PE has",
            "It is not collective." + _OPENS,
            (),
            "device_index(ROUTINE)",
            Result("int", "The number that cudaSetDevice takes, or 0 for the host."),
        ),
    ),
)

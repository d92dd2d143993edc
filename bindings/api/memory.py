"""The symmetric heap."""

from dataclasses import replace

from .model import Constant, Family, Param, Result, Routine

_SIZE = Param("size", "size_t", "The size in bytes.")
_PTR = Param("ptr", "void *", "A block of the symmetric heap, or NULL.", is_address=True)
_BLOCK = Result(
    "void *",
    "The block. If it would take any PE past SHMEM_SYMMETRIC_SIZE, the machine's memory or the"
    " cgroup's limit, every PE gets NULL and one of them prints the reason.",
)
_COLLECTIVE = (
    " Every PE calls it with the same arguments, and it ends with a barrier. A request for 0"
    " bytes gives NULL and does not synchronise."
)

_MALLOC = Routine(
    "shmem_malloc",
    "allocate symmetric memory",
    "The block suits any type, and takes memory only as its pages are used." + _COLLECTIVE,
    (_SIZE,),
    "allocate(ROUTINE, size)",
    _BLOCK,
)
_ALIGN = Routine(
    "shmem_align",
    "allocate aligned symmetric memory",
    "Allocates a block whose address is a multiple of the alignment." + _COLLECTIVE,
    (Param("alignment", "size_t", "A power of two."), _SIZE),
    "allocate_aligned(ROUTINE, alignment, size)",
    _BLOCK,
)
_REALLOC = Routine(
    "shmem_realloc",
    "resize a block of symmetric memory",
    "Keeps the contents up to the smaller size; the block may move. With NULL it allocates, and"
    " with size 0 it frees. On failure the block stays as it was. Every PE calls it with the"
    " same arguments, and it begins and ends with a barrier.",
    (_PTR, _SIZE),
    "reallocate(ROUTINE, ptr, size)",
    _BLOCK,
)
_FREE = Routine(
    "shmem_free",
    "free symmetric memory",
    "Every PE calls it with the same block, and it begins with a barrier. Freeing NULL does"
    " nothing and does not synchronise.",
    (_PTR,),
    "release(ROUTINE, ptr)",
)

FAMILY = Family(
    "memory",
    "Symmetric memory",
    constants=(
        Constant("SHMEM_MALLOC_ATOMICS_REMOTE", "1L", "The block is mostly for atomics."),
        Constant("SHMEM_MALLOC_SIGNAL_REMOTE", "2L", "The block is mostly for signals."),
    ),
    routines=(
        _MALLOC,
        Routine(
            "shmem_malloc_with_hints",
            "allocate symmetric memory for a stated use",
            "The same as shmem_malloc: one kind of memory serves every use." + _COLLECTIVE,
            (_SIZE, Param("hints", "long", "Zero, or SHMEM_MALLOC_ hints joined by |.")),
            "allocate_with_hints(ROUTINE, size, hints)",
            _BLOCK,
        ),
        Routine(
            "shmem_calloc",
            "allocate zeroed symmetric memory",
            "Allocates an array whose bytes are all zero." + _COLLECTIVE,
            (
                Param("count", "size_t", "The number of elements."),
                Param("size", "size_t", "The size of one, in bytes."),
            ),
            "allocate_zeroed(ROUTINE, count, size)",
            _BLOCK,
        ),
        _ALIGN,
        _REALLOC,
        _FREE,
        replace(_MALLOC, name="shmalloc", replacement="shmem_malloc"),
        replace(_ALIGN, name="shmemalign", replacement="shmem_align"),
        replace(_REALLOC, name="shrealloc", replacement="shmem_realloc"),
        replace(_FREE, name="shfree", replacement="shmem_free"),
    ),
)

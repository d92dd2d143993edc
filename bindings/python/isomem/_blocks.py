"""Knows which block of a heap is behind an array, and whether it may still be used.

Every array that the package gives out is a view of a root, which is an array of bytes whose base
is a `Memory`. That holds the bytes in the C library for as long as any view exists.
"""

import ctypes
import os
import threading
import weakref
from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING, Any

import numpy as np

from isomem import capi
from isomem._library import require_success, unchecked
from isomem._types import Array

if TYPE_CHECKING:
    from isomem._enqueued import Mark

# The roots of the blocks that are allocated, by id. They stay, so that garbage collection frees
# no block.
_live: dict[int, Array] = {}
# The ids of the roots whose views may belong to a freed block.
suspect: set[int] = set()

_by_address: "weakref.WeakValueDictionary[int, Block]" = weakref.WeakValueDictionary()
_addresses: list[int] = []  # in order; it may also have some of blocks that have gone
_index_lock = threading.RLock()


class Memory:
    _release = unchecked("shmemx_heap_release")
    _suspect = suspect  # module globals may have gone when __del__ runs

    def __init__(self, address: int, size: int) -> None:
        self.address, self.size = address, size
        self.root_id = 0
        self.marks: dict[tuple[int, int], Mark] = {}  # of its last use on each world's stream
        self.dtype: np.dtype[Any] = np.dtype(np.uint8)  # of the array that was made on it
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "typestr": "|u1",
            "shape": (size,),
        }
        self._held: tuple[ctypes.c_size_t, ...] = ()
        require_success(capi.shmemx_heap_hold(address, size or 1))
        self._held = (ctypes.c_size_t(address), ctypes.c_size_t(size or 1))

    def __del__(self) -> None:
        self._suspect.discard(self.root_id)
        if self._held:
            self._release(*self._held)

    def make_root(self) -> Array:
        root = np.asarray(self)
        self.root_id = id(root)
        return root


class Block(Memory):
    """This PE's copy of a block."""

    is_freed = has_ended = False

    def __init__(self, address: int, size: int) -> None:
        super().__init__(address, size)
        self.world = capi.shmemx_world_get_current()
        self.is_symmetric = True
        self.why_not_symmetric = ""
        self.registrations: set[int] = set()  # the ids of the RegisteredMemory objects in it

    def end(self, why: str) -> None:
        self.has_ended, self.is_symmetric, self.why_not_symmetric = True, False, why
        _live.pop(self.root_id, None)

    def mark_freed(self, why: str = "has been freed") -> None:
        self.is_freed = True
        suspect.add(self.root_id)
        self.end(why)


class AsymmetricBlock(Block):
    """One that is in no heap, and that only channels and local accesses reach."""

    def __init__(self, address: int, size: int, why: str) -> None:
        super().__init__(address, size)
        self.is_symmetric, self.why_not_symmetric = False, why


class PeerMemory(Memory):
    """A part of another PE's copy. It keeps this PE's held, so that no later block lies there."""

    def __init__(self, address: int, size: int, own: Block | None, origin: int, pe: int) -> None:
        super().__init__(address, size)
        self.own = own
        self.origin, self.pe = origin, pe  # the symmetric address, and the PE in the world
        if own is not None:
            self.dtype = own.dtype


def own_block(memory: Memory | None) -> Block | None:
    """The block whose end is also that of the memory."""
    if isinstance(memory, PeerMemory):
        return memory.own
    return memory if isinstance(memory, Block) else None


def live_root(block: Block) -> Array:
    root = block.make_root()
    _live[id(root)] = root
    return root


def new_block(block: Block) -> Array:
    """Gives its root, and makes it known by its address."""
    root, address, size = live_root(block), block.address, block.size
    with _index_lock:
        _by_address[address] = block
        # This drops the addresses of the blocks that lay here before.
        first, last = (
            bisect_left(_addresses, address),
            bisect_left(_addresses, address + (size or 1)),
        )
        _addresses[first:last] = [address]
    return root


def new_peer_view(memory: PeerMemory) -> Array:
    root = memory.make_root()
    suspect.add(id(root))
    return root


def _block_at(address: int) -> Block | None:
    with _index_lock:
        at = bisect_right(_addresses, address)
        block = _by_address.get(_addresses[at - 1]) if at else None
    return block if block is not None and address < block.address + block.size else None


def span_of(array: Array) -> tuple[int, int]:
    """The address of its lowest byte, and that past its highest."""
    start = array.ctypes.data
    if array.size == 0:
        return start, start
    reaches = [(length - 1) * step for length, step in zip(array.shape, array.strides, strict=True)]
    below = sum(reach for reach in reaches if reach < 0)
    return start + below, start + sum(reaches) - below + array.itemsize


def memory_of(array: Array) -> Memory | None:
    base: object = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    if base is None or isinstance(base, Memory):
        return base
    if isinstance(base, memoryview) and isinstance(base.obj, np.ndarray):
        return memory_of(base.obj)
    # It has passed through another library, which may have done anything to its strides.
    start, end = span_of(array)
    block = _block_at(start)
    if block is not None and end > block.address + block.size:
        raise ValueError("the array runs past the end of its block; check its strides")
    return block


def note_dtype(array: Array, dtype: np.dtype[Any]) -> None:
    if dtype.names and (memory := memory_of(array)) is not None:
        memory.dtype = dtype


def first_dtype_of(view: Array) -> np.dtype[Any]:
    """That of the array from which a view was taken."""
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view.base.dtype if isinstance(view.base, Memory) else view.dtype


def end_blocks(why: str, world: int | None = None) -> None:
    for root in _live.copy().values():
        if isinstance(block := root.base, Block) and world in (None, block.world):
            block.end(why)


def _after_fork() -> None:
    global _index_lock  # noqa: PLW0603
    _index_lock = threading.RLock()
    end_blocks("belongs to the parent of this forked process")


os.register_at_fork(after_in_child=_after_fork)

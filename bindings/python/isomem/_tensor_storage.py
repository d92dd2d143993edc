"""The life of a symmetric tensor, which all its views share."""

import ctypes
from typing import Any

import numpy as np

from isomem import _blocks, capi
from isomem._enqueued import await_work_on
from isomem._errors import MisuseError
from isomem._library import require_success
from isomem._operands import address_of, block_of, symmetric
from isomem._resources import current_holdings
from isomem._teams import Team, members_of, with_barrier
from isomem._tensor_views import Lengths, View, sizes
from isomem._threads import collectively
from isomem._types import DTYPES, Array, Buffer, Opaque, memory_kind


def footprint(ranks: int, code: int, shape: Lengths, tile: Lengths | None) -> int:
    size = ctypes.c_size_t()
    capi.shmemx_tensor_footprint(
        ranks, code, len(shape), sizes(shape), sizes(tile), ctypes.byref(size)
    )
    return size.value


class Storage:
    """Peers use it unseen, so garbage collection does not end it."""

    def __init__(self, team: Team | None, code: int, shape: Lengths, tile: Lengths | None) -> None:
        """Checks all that it can, since a mistake in a collective breaks the world."""
        is_outside = isinstance(team, Team) and not team
        self._team, ranks = (0, 1) if is_outside else members_of(team)
        self._size = footprint(ranks, code, shape, tile)
        self._form = code, len(shape), sizes(shape), sizes(tile)
        self.whole, self._holdings = View(), current_holdings()
        self.is_on_device = self.is_destroyed = self._owns_block = False
        self.elements: Array | None = None
        self._block: _blocks.Block | None = None

    def allocate(self, device: bool) -> None:
        arguments: Any = self._team, memory_kind(device), *self._form, ctypes.byref(self.whole)
        require_success(with_barrier(capi.shmemx_tensor_create, *arguments))
        self._owns_block, self.is_on_device = True, bool(device)
        if self.whole.data:
            self._block = _blocks.Block(self.whole.data, self._size)
            self._lay_out(_blocks.new_block(self._block))

    def place(self, memory: Buffer) -> None:
        array = symmetric(memory, "memory", written=True)
        if not self._team:
            raise MisuseError("this PE is not in the team; with memory, only its members call this")
        if not array.flags.c_contiguous or array.nbytes < self._size or address_of(array) % 16:
            raise ValueError(
                f"memory has {array.nbytes} bytes and the strides {array.strides}; the tensor needs"
                f" {self._size} contiguous ones, which begin at a multiple of 16"
            )
        self._block, self.is_on_device = block_of(array, "memory"), isinstance(array, Opaque)
        await_work_on(self._block)
        place = address_of(array), array.nbytes
        collectively(
            self._team,
            capi.shmemx_tensor_create_at,
            self._team,
            *place,
            *self._form,
            ctypes.byref(self.whole),
        )
        if self.whole.data:
            self._lay_out(array.reshape(-1).view(np.uint8))

    def _lay_out(self, root: Array) -> None:
        whole = self.whole
        elements: Array = np.ndarray(whole.shape[: whole.ndim], DTYPES[whole.type], root)
        self.elements = elements.view(Opaque) if self.is_on_device else elements

    @property
    def has_ended(self) -> bool:
        return self._holdings.has_ended

    def require_current(self) -> None:
        self._holdings.require_current("tensor")

    def require_live(self) -> None:
        if self.is_destroyed:
            raise MisuseError("the tensor has been destroyed")
        self.require_current()
        if self._block is not None and self._block.has_ended:
            raise MisuseError(f"the tensor's memory {self._block.why_not_symmetric}")

    def collective(self, routine: Any, *arguments: object) -> None:
        """Of its team."""
        if not self._team:
            raise MisuseError(
                "this PE is not in the tensor's team, so it can only destroy the tensor"
            )
        capi.shmem_team_n_pes(self._team)  # which refuses a destroyed one, and breaks nothing
        collectively(self._team, routine, ctypes.byref(self.whole), *arguments)

    def destroy(self) -> None:
        await_work_on(self._block)
        whole = ctypes.byref(self.whole)
        if not self._owns_block:
            collectively(self._team, capi.shmemx_tensor_destroy, whole)
            return

        def release() -> None:
            if self._block is not None:
                self._block.mark_freed("belongs to a tensor that has been destroyed")
            capi.shmemx_tensor_destroy(whole)

        with_barrier(release)

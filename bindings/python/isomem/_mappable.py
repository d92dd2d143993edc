"""Arrays that one PE allocates by itself, and that memory channels on its node can reach."""

from typing import Any

import numpy.typing as npt

from isomem import _blocks, capi
from isomem._enqueued import await_work_on
from isomem._errors import ExhaustedError
from isomem._library import last_error
from isomem._memory import Order, maker, new_array_by, require_freeable
from isomem._operands import local
from isomem._resources import current_holdings
from isomem._types import Array, Buffer, Shape, memory_kind


class _Mappable(_blocks.AsymmetricBlock):
    """The library gets it back only when no view is left, so that none can write to a later one."""

    def __init__(self, address: int, size: int) -> None:
        self._unreferenced = current_holdings().unreferenced
        super().__init__(address, size, "is from mappable_zeros, and so is not symmetric")

    def __del__(self) -> None:
        super().__del__()
        if self.is_freed:
            self._unreferenced.append(self.address)


def _give_back() -> None:
    unreferenced = current_holdings().unreferenced
    while True:
        try:
            address = unreferenced.pop()
        except IndexError:
            return
        capi.shmemx_mappable_free(address)


@maker
def mappable_zeros(
    shape: Shape, dtype: npt.DTypeLike = float, order: Order = "C", *, device: bool = False
) -> Any:
    """Makes an array of zeros that a `MemoryChannel` of a PE on this node can reach.

    The call is not collective, and the array is not symmetric. It lasts until `mappable_free` or
    `finalize`. With `device` it is a `DeviceArray`.
    """
    kind = memory_kind(device)

    def allocate(size: int) -> Array:
        if size >> 63:
            raise ExhaustedError(f"cannot allocate {size} bytes")
        _give_back()
        if not (address := capi.shmemx_mappable_malloc(kind, size or 1)):
            raise last_error(capi.SHMEMX_ERROR_EXHAUSTED)
        return _blocks.new_block(_Mappable(address, size))

    return new_array_by(allocate, shape, dtype, order, device)


def mappable_free(array: Buffer) -> None:
    """Frees an array from `mappable_zeros`, which must no longer be registered.

    Its views stay harmless to touch. When they have gone, the next call of either function gives
    its memory back.
    """
    whole = local(array, "the array")
    block = _blocks.memory_of(whole)
    if not isinstance(block, _Mappable) or whole.nbytes != block.size:
        raise ValueError("only the whole of an array from mappable_zeros can be freed by this")
    if block.has_ended:
        raise ValueError(f"the array {block.why_not_symmetric}")
    require_freeable(block)
    await_work_on(block)
    block.mark_freed()
    _give_back()

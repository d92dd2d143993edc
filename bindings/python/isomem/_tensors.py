"""Symmetric tensors with tile signals: their making, their operations and their exports."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import numpy.typing as npt

from isomem import _dlpack, capi
from isomem._bfloat16 import converted, guarded
from isomem._blocks import memory_of
from isomem._devices import DeviceArray
from isomem._enqueued import Work, await_work_on
from isomem._errors import MisuseError
from isomem._kernel_handles import TensorDeviceHandle
from isomem._library import refuse_in_callback
from isomem._operands import local
from isomem._signals import SIGNAL
from isomem._streams import AnyStream, Event, work_on
from isomem._teams import Team
from isomem._tensor_geometry import Geometry
from isomem._tensor_storage import Storage, footprint
from isomem._tensor_views import (
    Lengths,
    code_of,
    lengths_of,
    narrowed,
    wrapped,
)
from isomem._threads import require_no_holders
from isomem._types import DTYPES, Array, Buffer, Shape, c_int, scalar
from isomem._waits import Comparison, comparison

if TYPE_CHECKING:
    from typing_extensions import Self

Update: TypeAlias = SIGNAL | str
After: TypeAlias = Event | Iterable[Event]

_UPDATES = {key: each for each in SIGNAL for key in (each, each.name, each.name.lower())}
_SIGNAL_DTYPE = np.dtype(np.int64)


def _update(op: Update, name: str = "op") -> int:
    if op not in _UPDATES:
        raise ValueError(f"{name} is {op!r}; give 'set' or 'add'")
    return _UPDATES[op]


def _signal_value(value: int) -> int:
    return int(scalar(value, _SIGNAL_DTYPE))


def _events(after: After) -> list[Event]:
    events = list(after) if isinstance(after, Iterable) else [after]
    for each in events:
        if not isinstance(each, Event):
            raise TypeError(f"after holds a {type(each).__name__}; give isomem.Event objects")
    return events


class SymmetricTensor(Geometry):
    """An array that each member of a team has, with a signal for each row and tile; or a view.

    It starts as zeros. All PEs create it together, even those outside the `team`, unless `memory`
    gives a symmetric array to place it in. Without `tile` it is one tile. It lasts until
    `destroy`, the end of a `with`, or `finalize`.

    An operation runs at once, or on its `stream`. It follows the events in `after`, and gives one.
    """

    def __init__(
        self,
        shape: Shape,
        dtype: npt.DTypeLike = np.float32,
        *,
        tile: Shape | None = None,
        team: Team | None = None,
        device: bool = False,
        memory: Buffer | None = None,
    ) -> None:
        storage = Storage(team, code_of(dtype), *self._checked(shape, tile))
        if memory is None:
            storage.allocate(device)
        elif device:
            raise ValueError("memory decides which heap it is; give memory or device, not both")
        else:
            storage.place(memory)
        self._become(storage, storage.whole, tuple(range(storage.whole.ndim)))

    @classmethod
    def signal_only(
        cls, shape: Shape = 1, *, team: Team | None = None, device: bool = False
    ) -> Self:
        """One without data, of which each element is a tile."""
        lengths, _ = cls._checked(shape, None)
        storage = Storage(team, capi.SHMEMX_TYPE_NONE, lengths, (1,) * len(lengths))
        storage.allocate(device)
        return cls.__new__(cls)._become(storage, storage.whole, tuple(range(storage.whole.ndim)))

    @classmethod
    def footprint(
        cls,
        shape: Shape,
        dtype: npt.DTypeLike = np.float32,
        *,
        tile: Shape | None = None,
        ranks: int | None = None,
    ) -> int:
        """The bytes that `memory` must have, for a team of that size, or else for all PEs."""
        members = capi.shmem_n_pes() if ranks is None else c_int(ranks, "ranks")
        return footprint(members, code_of(dtype), *cls._checked(shape, tile))

    @staticmethod
    def _checked(shape: Shape, tile: Shape | None) -> tuple[Lengths, Lengths | None]:
        lengths = lengths_of(shape, "shape")
        return lengths, None if tile is None else lengths_of(tile, "tile", len(lengths))

    def __setitem__(self, key: Any, values: Any) -> None:
        raise TypeError(
            "to change this PE's elements, assign to tensor.local[...]; for a peer's, put"
        )

    @property
    def local(self) -> Any:
        """This PE's valid elements, in place: a NumPy array, or on the device a `DeviceArray`."""
        elements = self._elements()
        return DeviceArray._of(elements) if self._storage.is_on_device else guarded(elements)

    def _operand(
        self, given: Any, name: str, work: Work | None, *, written: bool = False
    ) -> tuple[Any, object]:
        """Gives also what must live while it is used."""
        is_view = isinstance(given, SymmetricTensor)
        array = local(given._elements() if is_view else given, name, written=written, work=work)
        shape = given.shape if is_view else array.shape
        if shape != self.shape and array.shape != self.valid_shape:
            valid = (
                "" if self.valid_shape == self.shape else f" and the valid shape {self.valid_shape}"
            )
            raise MisuseError(
                f"the {name} has the shape {shape}, and the view the shape {self.shape}{valid};"
                " slice one to the shape of the other"
            )
        operand = wrapped(array, name, self._axes, self._view.ndim)
        if shape != array.shape:
            operand = narrowed(operand, self._spread(shape, 1), (), self._spread(array.shape, 1))
        return ctypes.byref(operand), array

    def _used(self, work: Work | None) -> Any:
        self._storage.require_live()
        if work is not None and self._storage.elements is not None:
            work.uses(self._storage.elements)
        return ctypes.byref(self._view)

    def _run(
        self,
        call: Callable[[Any, Work | None, Any], object],
        stream: AnyStream | None,
        after: After,
    ) -> Event:
        """`call` takes the view, the work and the order."""
        events, done = _events(after) if after != () else [], Event()
        with work_on(stream) as work:
            order = None
            if work is not None:
                order = capi.SHMEMX_ORDER_INITIALIZER
                order.stream, order.on_default_stream = work.stream, 1
            for event in events:
                if work is None:
                    event.synchronize()
                elif (mark := event._current_mark()) is not None:
                    mark.precede(work.stream)
            call(self._used(work), work, order and ctypes.byref(order))
        if work is not None:
            done._mark = work.mark
        return done

    def _call(
        self,
        routine: Callable[..., int],
        arguments: tuple[int, ...],
        stream: AnyStream | None,
        after: After,
    ) -> Event:
        return self._run(lambda view, _, order: routine(view, *arguments, order), stream, after)

    def _send(
        self,
        routine: Callable[..., int],
        source: Any,
        arguments: tuple[int, ...],
        stream: AnyStream | None,
        after: After,
    ) -> Event:
        def call(view: Any, work: Work | None, order: Any) -> None:
            operand, _kept = self._operand(source, "source", work)
            routine(view, operand, *arguments, order)

        return self._run(call, stream, after)

    def put(
        self,
        source: Buffer,
        rank: int,
        op: Update = "set",
        *,
        stream: AnyStream | None = None,
        after: After = (),
    ) -> Event:
        """Copies an array of this shape to that rank's elements, or with "add" adds it to them.

        The types are equal, or a 16-bit float goes into float32. Concurrent sums are never lost.
        """
        return self._send(
            capi.shmemx_tensor_put, source, (_update(op), c_int(rank, "rank")), stream, after
        )

    def put_signal(
        self,
        source: Buffer,
        rank: int,
        op: Update = "set",
        *,
        row: int = 0,
        value: int = 1,
        sigop: Update = "add",
        stream: AnyStream | None = None,
        after: After = (),
    ) -> Event:
        """A `put`, and then a `signal` to that rank which waits for no put to another."""
        signal = c_int(row, "row"), _signal_value(value), _update(sigop, "sigop")
        arguments = (_update(op), *signal, c_int(rank, "rank"))
        return self._send(capi.shmemx_tensor_put_signal, source, arguments, stream, after)

    def get_into(
        self, target: Buffer, rank: int, *, stream: AnyStream | None = None, after: After = ()
    ) -> Event:
        """Copies that rank's elements to an array of this shape, rounding them to its type."""

        def call(view: Any, work: Work | None, order: Any) -> None:
            operand, _kept = self._operand(target, "target", work, written=True)
            capi.shmemx_tensor_get(operand, view, c_int(rank, "rank"), order)

        return self._run(call, stream, after)

    def get(self, rank: int, dtype: npt.DTypeLike | None = None, *, after: After = ()) -> Array:
        """As `get_into`, at once, for a new NumPy array of the valid shape."""
        code = self._view.type if dtype is None else code_of(dtype)
        made = np.empty(self.valid_shape, DTYPES.get(code, np.uint8))
        self.get_into(made, rank, after=after)
        return guarded(made)

    def signal(
        self,
        rank: int,
        value: int = 1,
        op: Update = "add",
        *,
        row: int = 0,
        stream: AnyStream | None = None,
        after: After = (),
    ) -> Event:
        """Updates that row of each of its tiles on a rank, once this PE's puts are complete."""
        arguments = c_int(row, "row"), _signal_value(value), _update(op), c_int(rank, "rank")
        return self._call(capi.shmemx_tensor_signal, arguments, stream, after)

    def signal_all(
        self,
        value: int = 1,
        op: Update = "add",
        *,
        row: int = 0,
        stream: AnyStream | None = None,
        after: After = (),
    ) -> Event:
        """As `signal`, on every rank. It is not collective."""
        arguments = c_int(row, "row"), _signal_value(value), _update(op)
        return self._call(capi.shmemx_tensor_signal_all, arguments, stream, after)

    def wait(
        self,
        cmp: Comparison,
        value: int,
        *,
        row: int = 0,
        stream: AnyStream | None = None,
        after: After = (),
    ) -> Event:
        """Waits until this PE's signal of each of its tiles has compared so with the value."""
        arguments = c_int(row, "row"), comparison(cmp), _signal_value(value)
        return self._call(capi.shmemx_tensor_wait_until, arguments, stream, after)

    def consume(
        self, count: int = 1, *, row: int = 0, stream: AnyStream | None = None, after: After = ()
    ) -> Event:
        """Waits until each is at least the count, and subtracts that atomically."""
        return self._call(
            capi.shmemx_tensor_consume, (c_int(row, "row"), _signal_value(count)), stream, after
        )

    def signal_fetch(self, row: int = 0) -> npt.NDArray[np.int64]:
        """A copy of this PE's signals in that row, with an element for each of its tiles."""
        shape = self._by_axis([len(starts) for starts in self._covered()])
        values = np.empty(shape, np.int64)
        capi.shmemx_tensor_signal_fetch(
            self._used(None), c_int(row, "row"), values.ctypes.data, math.prod(shape)
        )
        return values

    def clear_data(self, *, stream: AnyStream | None = None, after: After = ()) -> Event:
        """Zeroes this PE's valid elements."""
        return self._call(capi.shmemx_tensor_clear_data, (), stream, after)

    def clear_signals(self, *, stream: AnyStream | None = None, after: After = ()) -> Event:
        """Zeroes this PE's signals of its tiles, in every row."""
        return self._call(capi.shmemx_tensor_clear_signals, (), stream, after)

    def barrier(self, *, stream: AnyStream | None = None, after: After = ()) -> Event:
        """Completes earlier operations, and waits for the whole team."""
        return self._run(
            lambda _view, _work, order: self._storage.collective(capi.shmemx_tensor_barrier, order),
            stream,
            after,
        )

    def device_handle(self) -> TensorDeviceHandle:
        """What a kernel takes by value. It has all axes of the tensor, which is on the device."""
        made = TensorDeviceHandle()
        capi.shmemx_tensor_handle(self._used(None), ctypes.byref(made))
        return made

    def destroy(self) -> None:
        """It is collective as the creation was. Arrays of it stay harmless to touch."""
        storage = self._storage
        if self._view is not storage.whole:
            raise MisuseError(
                "this is a view, which needs no destroying; destroy the tensor itself"
            )
        if storage.is_destroyed or storage.has_ended:
            return
        refuse_in_callback()
        storage.require_current()
        storage.is_destroyed = True  # first, so that no call begins after the check
        try:
            require_no_holders(
                "tensor",
                lambda each: (
                    isinstance(each, SymmetricTensor) and getattr(each, "_storage", None) is storage
                ),
            )
        except MisuseError:
            storage.is_destroyed = False
            raise
        storage.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:  # or else the other PEs might never come
            self.destroy()

    def __bool__(self) -> bool:
        """Whether this PE is in its team."""
        return self.rank >= 0

    def __repr__(self) -> str:
        kind = "signals" if self.dtype is None else (self.dtype.names or [self.dtype])[0]
        return f"<isomem.SymmetricTensor of {kind}, shape {self.shape}, tile {self.tile}>"

    def __reduce__(self) -> str:
        raise TypeError("a SymmetricTensor means nothing to another process; use the result of get")

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self._storage.is_on_device:
            return DeviceArray.__array__(self.local, dtype, copy)
        elements = self._elements()
        await_work_on(memory_of(elements))
        if dtype is None or np.dtype(dtype) == elements.dtype:
            return elements.copy() if copy else elements
        if copy is False:
            raise ValueError(
                f"the tensor is of {elements.dtype}, so {np.dtype(dtype)} needs a copy"
            )
        return converted(elements, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (
            DeviceArray.__dlpack_device__(self.local)
            if self._storage.is_on_device
            else _dlpack.HOST
        )

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if self._storage.is_on_device:
            return self.local.__dlpack__(
                stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
            )
        if stream is not None or (dl_device is not None and tuple(dl_device) != _dlpack.HOST):
            raise BufferError(
                "the tensor is in the host heap, so it takes no stream and no other device"
            )
        return _dlpack.capsule_of(
            self.__array__(copy=copy), _dlpack.HOST, max_version, is_copy=bool(copy)
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._storage.elements is None or not self._storage.is_on_device:
            raise AttributeError("the tensor has no data on a GPU; use DLPack")
        return self.local.__cuda_array_interface__  # type: ignore[no-any-return]

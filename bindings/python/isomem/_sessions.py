"""One controller that drives many PEs."""

from __future__ import annotations

import copy
import ctypes
import os
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from isomem import _session_start, _session_worker, _worlds, capi
from isomem._errors import MisuseError, keeping_cause
from isomem._library import require_success
from isomem._operands import address_of, local
from isomem._reductions import OP
from isomem._session_pickling import Parcel
from isomem._session_refs import DRef
from isomem._session_values import Value, fill, fill_tensor, shape_of
from isomem._types import (
    DTYPES,
    Array,
    Buffer,
    Opaque,
    Shape,
    c_int,
    lengths_in,
    seconds,
    type_code,
    unsigned,
)

if TYPE_CHECKING:
    from typing_extensions import Self

Callee: TypeAlias = Callable[..., Any] | str | DRef

_EVERYONE = capi.SHMEMX_ALL_WORKERS


def _op_code(op: OP | str) -> int:
    name = {"product": "prod", "average": "avg", "mean": "avg"}.get(str(op).lower(), op)
    return int(getattr(capi, f"SHMEMX_OP_{OP(name).name}"))


def _flags(in_group: bool) -> int:
    return capi.SHMEMX_SESSION_IN_GROUP if in_group else 0


def _worker(number: int) -> int:
    """C takes -1 for all, and Python's indices take it for the last."""
    if c_int(number, "worker") < 0:
        raise MisuseError(f"there is no worker {number}; count from 0")
    return number


def _as_c_takes_it(given: Any) -> Any:
    if isinstance(given, np.generic):
        return given.item()
    if isinstance(given, type) and issubclass(given, np.generic | int | float | complex):
        return np.dtype(given)
    if isinstance(given, list | tuple):
        return tuple(each.item() if isinstance(each, np.integer) else each for each in given)
    return bytes(given) if isinstance(given, bytearray | memoryview) else given


def _on_host(given: Buffer, name: str, *, written: bool = False) -> Array:
    array = local(given, name, written=written)
    if type(array) is Opaque:
        raise TypeError(f"{name} is in a device's memory; a controller's arrays are on the host")
    return array


class Session:
    """Workers that run this program's calls in order, as the PEs of a world of their own.

    kind: "process" for child processes, "thread" for threads of this process, or "job" for the
        other PEs of a launcher's job. There, PE 0 gets the session, and the others serve it and
        then exit.
    groups: the number of equal groups of consecutive workers.
    devices: each worker's GPU.

    Only `sync`, `close`, the copies, and a `DRef`'s `get` and `set` wait. They raise `WorkerError`
    for a call that has failed.
    """

    handle = 0

    def __init__(
        self,
        workers: int | None = None,
        kind: Literal["thread", "process", "job"] = "process",
        *,
        groups: int = 1,
        devices: Sequence[int | None] | None = None,
    ) -> None:
        self.kind = _session_start.kind_named(kind)
        self.handle = _session_start.start(self.kind, workers, groups, devices)
        if not self.handle:
            raise SystemExit(0)
        count = ctypes.c_int()
        capi.shmemx_session_get_size(self.handle, ctypes.byref(count), None)
        self.workers, self.groups = count.value, groups
        weakref.finalize(self, _session_start.close_dropped, self.handle).atexit = False

    @staticmethod
    def serve_job() -> None:
        """On a PE other than 0, serves one session of the kind "job", and returns when it ends."""
        if not capi.shmemx_world_get_current():
            _worlds.init()
        if _worlds.my_pe() == 0:
            raise MisuseError("PE 0 controls; give it Session(kind='job')")
        _session_start.start("job", None, 1, None)

    def _open_handle(self) -> int:
        if not self.handle:
            raise MisuseError("the session has been closed")
        return self.handle

    def _handle_of(self, ref: DRef, name: str) -> int:
        if not isinstance(ref, DRef):
            raise TypeError(f"{name} is of type {type(ref).__name__}; give a DRef, as from put")
        return ref._handle_in(self)

    def _fill_for_c(self, value: Value, given: Any) -> object:
        if isinstance(given, DRef):
            value.kind, value.ref = capi.SHMEMX_VALUE_REF, given._handle_in(self)
            return None
        if (needed := fill(value, _as_c_takes_it(given))) is NotImplemented:
            raise TypeError(
                f"a function in C cannot take this {type(given).__name__}; give None, a bool, an"
                " int of 64 bits, a float, a str, bytes, a dtype, a shape, an array or a DRef"
            )
        return needed

    def _post(self, worker: int, name: bytes, values: ctypes.Array[Value]) -> DRef:
        made = ctypes.c_size_t()
        require_success(
            capi.shmemx_session_call_on(
                self._open_handle(), worker, name, len(values), values, ctypes.byref(made)
            )
        )
        return DRef._of(self, made.value)

    def _call_c(self, worker: int, name: str, args: Sequence[Any]) -> DRef:
        if "\0" in name:
            raise ValueError(f"no function is named {name!r}")
        values = (Value * len(args))()
        _needed = [self._fill_for_c(value, each) for value, each in zip(values, args, strict=True)]
        return self._post(worker, name.encode(), values)

    def _call(self, worker: int, function: Callee, args: Any, kwargs: dict[str, Any]) -> DRef:
        if isinstance(function, str) and ":" not in function:
            if kwargs:
                raise TypeError(f"{function} is a function in C, which takes no keywords")
            return self._call_c(worker, function, args)
        if not (callable(function) or isinstance(function, str | DRef)):
            raise TypeError(f"cannot call a {type(function).__name__}; give a function or its name")
        borrowers = (self.workers if worker == _EVERYONE else 1) * (self.kind == "thread")
        parcel = Parcel((function, args, kwargs), self._open_handle(), borrowers)
        at = len(parcel.buffers)
        values = (Value * (at + 1 + len(parcel.references)))()
        for index, buffer in enumerate(parcel.buffers):
            fill_tensor(values[index], np.frombuffer(buffer.raw(), np.uint8))
        fill(values[at], parcel.pickle)
        for index, ref in enumerate(parcel.references, at + 1):
            self._fill_for_c(values[index], ref)
        return self._post(worker, _session_worker.ENTRY, values)

    def call(self, function: Callee, /, *args: Any, **kwargs: Any) -> DRef:
        """Has every worker call the function, and gives a reference to their results at once.

        It is a Python function, a name such as "package.module:function", a `DRef` to one, or the
        name of a function in C. Each worker gets a copy of the arguments as they are now.
        """
        return self._call(_EVERYONE, function, args, kwargs)

    def call_on(self, worker: int, function: Callee, /, *args: Any, **kwargs: Any) -> DRef:
        """Likewise for one worker. On the others the result is None."""
        return self._call(_worker(worker), function, args, kwargs)

    def put(self, value: Any, worker: int | None = None) -> DRef:
        """Gives a copy of the value to every worker, or to that one and None to the others."""
        chosen = _EVERYONE if worker is None else _worker(worker)
        values = (Value * 1)()
        if (_needed := fill(values[0], value)) is NotImplemented:
            keep = copy.deepcopy if isinstance(value, DRef) else _session_worker.identity
            return self._call(chosen, keep, (value,), {})
        return self._post(chosen, b"isomem.identity", values)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Has every worker load a shared library, whose functions can then be called by name."""
        name = os.fsencode(path)
        if b"\0" in name:
            raise ValueError(f"no file is named {path!r}")
        is_here = self.kind != "job" and os.path.exists(name)  # noqa: PTH110
        whole = os.path.abspath(name) if is_here else name  # noqa: PTH100
        require_success(capi.shmemx_session_load(self._open_handle(), whole))

    def empty(
        self,
        shape: Shape,
        dtype: npt.DTypeLike = float,
        *,
        device: bool = False,
        root_only: bool = False,
        in_group: bool = False,
    ) -> DRef:
        """Makes an array on every worker, which is not symmetric and has no particular contents.

        With `root_only`, only worker 0 has one, or with `in_group` the first of each group.
        """
        if not (code := type_code(np.dtype(dtype))):
            raise TypeError(
                f"a worker's tensor cannot be of {np.dtype(dtype)}; give a numeric type"
            )
        lengths = [unsigned(each, "a length") for each in lengths_in(shape)]
        flags = _flags(in_group) | capi.SHMEMX_SESSION_ROOT_ONLY * bool(root_only)
        flags |= capi.SHMEMX_SESSION_ON_DEVICE * bool(device)
        made = ctypes.c_size_t()
        listed = (ctypes.c_size_t * len(lengths))(*lengths)
        require_success(
            capi.shmemx_session_empty(
                self._open_handle(), code, len(lengths), listed, flags, ctypes.byref(made)
            )
        )
        return DRef._of(self, made.value)

    def _copy(self, routine: Any, ref: DRef, array: Array, worker: int) -> None:
        place = (self._open_handle(), self._handle_of(ref, "ref"), c_int(worker, "worker"))
        there = Value()
        require_success(capi.shmemx_session_describe(*place, ctypes.byref(there)))
        if there.kind != capi.SHMEMX_VALUE_TENSOR:
            raise TypeError(f"the reference is no numeric array on worker {worker}; use get or set")
        if there.type != type_code(array.dtype):
            raise TypeError(
                f"the array is of {array.dtype}, and worker {worker}'s of {DTYPES[there.type]};"
                " convert it with astype"
            )
        if shape_of(there) != array.shape:
            raise ValueError(
                f"the array has the shape {array.shape}, and worker {worker}'s {shape_of(there)}"
            )
        require_success(routine(*place, address_of(array), array.nbytes))

    def copy_to(self, ref: DRef, source: Buffer, worker: int = 0) -> None:
        """Waits for that worker, and copies into its array, which has the same dtype and shape."""
        array = np.asarray(_on_host(source, "source"), order="C")
        self._copy(capi.shmemx_session_copy_to, ref, array, worker)

    def copy_from(self, ref: DRef, out: Buffer | None = None, worker: int = 0) -> Any:
        """Likewise out of the worker's array, into `out` or a new one, which it gives."""
        if out is None:
            self._handle_of(ref, "ref")
            return ref.get(worker)
        array = _on_host(out, "out", written=True)
        packed = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
        self._copy(capi.shmemx_session_copy_from, ref, packed, worker)
        if packed is not array:
            array[...] = packed
        return out

    def _exchange(self, routine: Any, source: DRef, out: DRef | None, *rest: int) -> DRef:
        given = self._handle_of(source, "source")
        dest = self._call_c(_EVERYONE, "isomem.nothing", ()) if out is None else out
        require_success(routine(self._open_handle(), self._handle_of(dest, "out"), given, *rest))
        return dest

    def allreduce(
        self, source: DRef, op: OP | str = "sum", *, out: DRef | None = None, in_group: bool = False
    ) -> DRef:
        """Combines the workers' arrays by "sum", "prod", "min", "max" or "avg", for all of them.

        Like each collective, it writes to `out`, which may be the source, or else to new arrays.
        With `in_group`, each group does it by itself, with its first worker as the root.
        """
        routine = capi.shmemx_session_allreduce
        return self._exchange(routine, source, out, _op_code(op), _flags(in_group))

    def reduce_scatter(
        self, source: DRef, op: OP | str = "sum", *, out: DRef | None = None, in_group: bool = False
    ) -> DRef:
        """Combines the workers' arrays, and gives each its part of the first axis."""
        routine = capi.shmemx_session_reducescatter
        return self._exchange(routine, source, out, _op_code(op), _flags(in_group))

    def allgather(self, source: DRef, *, out: DRef | None = None, in_group: bool = False) -> DRef:
        """Gives every worker the arrays of all, joined along the first axis."""
        return self._exchange(capi.shmemx_session_allgather, source, out, _flags(in_group))

    def broadcast(self, source: DRef, *, out: DRef | None = None, in_group: bool = False) -> DRef:
        """Gives every worker the array of worker 0."""
        return self._exchange(capi.shmemx_session_broadcast, source, out, _flags(in_group))

    def scatter(self, source: DRef, *, out: DRef | None = None, in_group: bool = False) -> DRef:
        """Gives each worker its part of the first axis of worker 0's array."""
        return self._exchange(capi.shmemx_session_scatter, source, out, _flags(in_group))

    def gather(self, source: DRef, *, out: DRef | None = None, in_group: bool = False) -> DRef:
        """Gives worker 0 the arrays of all, joined along the first axis."""
        return self._exchange(capi.shmemx_session_gather, source, out, _flags(in_group))

    def send(self, source: DRef, sender: int, receiver: int, *, out: DRef | None = None) -> DRef:
        """Has one worker send its array, and another receive it."""
        pair = (c_int(sender, "sender"), c_int(receiver, "receiver"))
        return self._exchange(capi.shmemx_session_send, source, out, *pair)

    def send_to_next_group(self, source: DRef, *, out: DRef | None = None) -> DRef:
        """Passes each array to the worker at the same place in the next group, if there is one."""
        return self._exchange(capi.shmemx_session_send_to_next_group, source, out)

    def sync(self, worker: int | None = None) -> None:
        """Waits until that worker, or all, have run the earlier calls and their streams' work."""
        chosen = _EVERYONE if worker is None else _worker(worker)
        require_success(capi.shmemx_session_sync(self._open_handle(), chosen))

    def check(self) -> None:
        """Raises if the session is known to be broken. It waits for no call."""
        require_success(capi.shmemx_session_check(self._open_handle()))

    def close(self, timeout: float | None = None) -> None:
        """Lets the workers run the calls that they have, and ends them. It may be repeated.

        It raises a failure that nothing else has, and `DeadlineError` if it has had to cut calls
        short after `timeout` seconds. The session is closed either way.
        """
        if not (limit := seconds(timeout)) >= 0:
            raise ValueError(f"the timeout is {timeout}; give seconds, or None")
        handle, self.handle = self.handle, 0
        _session_start.close(handle, limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with keeping_cause(failure):
            self.close(None if failure is None else _session_start.PATIENCE)

    def __reduce__(self) -> str:
        raise TypeError("a Session stays with its controller; give a call its references instead")

    def __repr__(self) -> str:
        state = "" if self.handle else ", closed"
        return f"<isomem.Session of {getattr(self, 'workers', 0)} {self.kind} workers{state}>"

"""Signals, and puts that carry one."""

import enum
from typing import Any, overload

import numpy as np
import numpy.typing as npt

from isomem import _strided, capi
from isomem._contexts import Ctx, handle_of
from isomem._enqueued import Work, routine
from isomem._memory import free, maker, zeros
from isomem._operands import address_of, single, symmetric
from isomem._pending import Loan
from isomem._streams import AnyStream, work_on
from isomem._transfers import are_contiguous, put_operands
from isomem._types import Array, Buffer, c_int, scalar
from isomem._waits import Comparison, comparison


class SIGNAL(enum.IntEnum):
    """What a put does to its signal."""

    SET = capi.SHMEM_SIGNAL_SET
    ADD = capi.SHMEM_SIGNAL_ADD


SIGNAL_SET = SIGNAL.SET
SIGNAL_ADD = SIGNAL.ADD


@maker
def new_signal(dtype: npt.DTypeLike = np.uint64, *, device: bool = False) -> Any:
    """Makes a signal: a symmetric array of one zero, of 64 or 32 bits. It is collective."""
    return zeros(1, _signal_dtype(np.dtype(dtype)), device=device)


def del_signal(signal: Buffer) -> None:
    """Frees a signal. It is collective."""
    free(signal)


def _signal_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "iu" or dtype.itemsize not in (4, 8) or not dtype.isnative:
        raise TypeError(f"a signal is an integer of 64 or 32 bits, and not of {dtype}")
    return np.dtype(f"u{dtype.itemsize}")


def _word(signal: Buffer, work: Work | None = None, *, written: bool = False) -> Array:
    word = single(symmetric(signal, "signal", written=written, work=work), "signal")
    if not word.flags.aligned:
        raise ValueError("signal is not aligned to its size")
    return word.view(_signal_dtype(word.dtype))


def _function(word: Array, name: str, work: Work | None = None) -> Any:
    """The C function of that name, or its twin for 32 bits."""
    return routine(
        f"shmem_{name}" if word.itemsize == 8 else f"shmemx_{name.replace('signal', 'signal32')}",
        work,
    )


def signal_fetch(signal: Buffer) -> int:
    """Reads this PE's signal atomically."""
    word = _word(signal)
    return int(_function(word, "signal_fetch")(address_of(word)))


@overload
def signal_wait_until(signal: Buffer, cmp: Comparison, value: int, stream: None = None) -> int: ...
@overload
def signal_wait_until(
    signal: Buffer, cmp: Comparison, value: int, stream: object
) -> int | None: ...
def signal_wait_until(
    signal: Buffer, cmp: Comparison, value: int, stream: AnyStream | None = None
) -> int | None:
    """Waits until this PE's signal meets a condition, and gives the value that did.

    With a `stream` it holds back only that stream, and gives None.
    """
    with work_on(stream) as work:
        word = _word(signal, work)
        wait = _function(word, "signal_wait_until", work)
        seen: int | None = wait(address_of(word), comparison(cmp), scalar(value, word.dtype))
    return seen


def _update(
    verb: str, signal: Buffer, value: int, pe: int, ctx: Ctx | None, stream: AnyStream
) -> None:
    with work_on(stream) as work:
        word = _word(signal, work, written=True)
        _function(word, f"ctx_signal_{verb}", work)(
            handle_of(ctx), address_of(word), scalar(value, word.dtype), c_int(pe, "PE")
        )


def signal_set(
    signal: Buffer, value: int, pe: int, ctx: Ctx | None = None, stream: AnyStream | None = None
) -> None:
    """Stores a value in a PE's signal, atomically."""
    _update("set", signal, value, pe, ctx, stream)


def signal_add(
    signal: Buffer, value: int, pe: int, ctx: Ctx | None = None, stream: AnyStream | None = None
) -> None:
    """Adds a value to a PE's signal, atomically."""
    _update("add", signal, value, pe, ctx, stream)


def _put_signal(
    target: Buffer,
    source: Buffer,
    pe: int,
    trailer: tuple[Buffer, int, int],
    size: int | None,
    ctx: Ctx | None,
    stream: AnyStream,
    *,
    blocking: bool,
) -> None:
    (signal, value, sigop), handle, pe = trailer, handle_of(ctx), c_int(pe, "PE")
    with work_on(stream) as work:
        remote, own, count = put_operands(target, source, size, pe, work)
        word = _word(signal, work, written=True)
        update = (address_of(word), scalar(value, word.dtype), SIGNAL(sigop), pe)
        if not are_contiguous(remote, own):
            _strided.put(handle, remote, own, count, pe, work)
            if work is None:  # on a stream, a signal follows the puts by itself
                capi.shmem_ctx_fence(handle)
            count = 0
        arguments = (handle, address_of(remote), address_of(own), count * own.itemsize, *update)
        if blocking or work is not None:
            _function(word, "ctx_putmem_signal", work)(*arguments)
        else:
            with Loan(handle, own, remote):
                _function(word, "ctx_putmem_signal_nbi")(*arguments)


def put_signal(
    target: Buffer,
    source: Buffer,
    pe: int,
    signal: Buffer,
    value: int,
    sigop: SIGNAL,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Puts, and then updates the PE's signal. Whoever sees the update also sees the data."""
    _put_signal(target, source, pe, (signal, value, sigop), size, ctx, stream, blocking=True)


def put_signal_nbi(
    target: Buffer,
    source: Buffer,
    pe: int,
    signal: Buffer,
    value: int,
    sigop: SIGNAL,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Starts a `put_signal`. `source` is kept alive, and must not be changed, until a quiet."""
    _put_signal(target, source, pe, (signal, value, sigop), size, ctx, stream, blocking=False)

"""Signals, and puts that carry one."""

import enum
from typing import Any

import numpy as np
import numpy.typing as npt

from isomem import _strided, capi
from isomem._memory import free, zeros
from isomem._operands import address_of, single, symmetric
from isomem._pending import Loan
from isomem._teams import Ctx, handle_of
from isomem._transfers import put_operands
from isomem._types import Array, Buffer, c_int, scalar
from isomem._waits import Comparison, comparison


class SIGNAL(enum.IntEnum):
    """What a put does to its signal."""

    SET = capi.SHMEM_SIGNAL_SET
    ADD = capi.SHMEM_SIGNAL_ADD


SIGNAL_SET = SIGNAL.SET
SIGNAL_ADD = SIGNAL.ADD


def new_signal(dtype: npt.DTypeLike = np.uint64) -> Array:
    """Makes a signal: a symmetric array of one zero, of 64 or 32 bits. It is collective."""
    return zeros(1, _signal_dtype(np.dtype(dtype)))


def del_signal(signal: Array) -> None:
    """Frees a signal. It is collective."""
    free(signal)


def _signal_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "iu" or dtype.itemsize not in (4, 8) or not dtype.isnative:
        raise TypeError(f"a signal is an integer of 64 or 32 bits, and not of {dtype}")
    return np.dtype(f"u{dtype.itemsize}")


def _word(signal: Buffer, *, written: bool = False) -> Array:
    word = single(symmetric(signal, "signal", written=written), "signal")
    if not word.flags.aligned:
        raise ValueError("signal is not aligned to its size")
    return word.view(_signal_dtype(word.dtype))


def _function(word: Array, name: str) -> Any:
    """The C function of that name, or its twin for 32 bits."""
    return getattr(
        capi,
        f"shmem_{name}" if word.itemsize == 8 else f"shmemx_{name.replace('signal', 'signal32')}",
    )


def signal_fetch(signal: Buffer) -> int:
    """Reads this PE's signal atomically."""
    word = _word(signal)
    return int(_function(word, "signal_fetch")(address_of(word)))


def signal_wait_until(signal: Buffer, cmp: Comparison, value: int) -> int:
    """Waits until this PE's signal meets a condition, and gives the value that did."""
    word = _word(signal)
    wait = _function(word, "signal_wait_until")
    return int(wait(address_of(word), comparison(cmp), scalar(value, word.dtype)))


def _update(verb: str, signal: Buffer, value: int, pe: int, ctx: Ctx | None) -> None:
    word = _word(signal, written=True)
    _function(word, f"ctx_signal_{verb}")(
        handle_of(ctx), address_of(word), scalar(value, word.dtype), c_int(pe, "PE")
    )


def signal_set(signal: Buffer, value: int, pe: int, ctx: Ctx | None = None) -> None:
    """Stores a value in a PE's signal, atomically."""
    _update("set", signal, value, pe, ctx)


def signal_add(signal: Buffer, value: int, pe: int, ctx: Ctx | None = None) -> None:
    """Adds a value to a PE's signal, atomically."""
    _update("add", signal, value, pe, ctx)


def _put_signal(
    operands: tuple[Array, Array, int],
    pe: int,
    signal: Buffer,
    value: int,
    sigop: int,
    ctx: Ctx | None,
    *,
    blocking: bool,
) -> None:
    remote, own, count = operands
    word, handle, pe = _word(signal, written=True), handle_of(ctx), c_int(pe, "PE")
    update = (address_of(word), scalar(value, word.dtype), SIGNAL(sigop), pe)
    if not remote.flags.c_contiguous:
        _strided.put(handle, remote, own, count, pe)
        capi.shmem_ctx_fence(handle)
        count = 0
    arguments = (handle, address_of(remote), address_of(own), count * own.itemsize, *update)
    if blocking:
        _function(word, "ctx_putmem_signal")(*arguments)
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
) -> None:
    """Puts, and then updates the PE's signal. Whoever sees the update also sees the data."""
    _put_signal(put_operands(target, source, size), pe, signal, value, sigop, ctx, blocking=True)


def put_signal_nbi(
    target: Buffer,
    source: Buffer,
    pe: int,
    signal: Buffer,
    value: int,
    sigop: SIGNAL,
    size: int | None = None,
    ctx: Ctx | None = None,
) -> None:
    """Starts a `put_signal`. `source` is kept alive, and must not be changed, until a quiet."""
    _put_signal(put_operands(target, source, size), pe, signal, value, sigop, ctx, blocking=False)

"""Puts, gets and signals."""

from . import types
from .common import PE
from .model import Constant, Family, Param, Result, Routine

_PUT = (
    Param("dest", "TYPE *", "The symmetric address to write."),
    Param("source", "const TYPE *", "The local data."),
)
_GET = (
    Param("dest", "TYPE *", "The local buffer."),
    Param("source", "const TYPE *", "The symmetric address to read."),
)
_NELEMS = Param("nelems", "size_t", "The number of elements. With 0, the buffers may be NULL.")
_STRIDES = (
    Param("dst", "ptrdiff_t", "The step in dest, in elements."),
    Param("sst", "ptrdiff_t", "The step in source, in elements."),
)
_BLOCKS = (
    Param("bsize", "size_t", "The elements in a block."),
    Param("nblocks", "size_t", "The number of blocks."),
)
_SIG_ADDR = Param("sig_addr", "uint64_t *", "The symmetric signal word.")
_SIGNAL = Param("signal", "uint64_t", "The value to store or add.")
_SIG_OP = Param("sig_op", "int", "SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.")

_PUT_RETURNS = " It returns when source may be reused; shmem_quiet waits for the delivery."
_GET_RETURNS = " It returns when the data is in dest."
_NBI_RETURNS = " The buffers are in use until the context's next quiet."
_SIGNALS = "Whoever sees the update of the signal word also sees the data."


def _contiguous(verb: str, suffix: str, summary: str, doc: str) -> Routine:
    completion = "deferred" if suffix.endswith("_nbi") else "blocking"
    params: tuple[Param, ...] = (*(_PUT if verb == "put" else _GET), _NELEMS)
    call = f"{verb}<SIZE, Returns::{completion}>(ROUTINE, CTX, dest, source, nelems, pe)"
    if suffix.startswith("_signal"):
        params = (*params, _SIG_ADDR, _SIGNAL, _SIG_OP)
        call = (
            "put_signal(ROUTINE, CTX, dest, source, nelems, SIZE,"
            f" SignalArguments(sig_addr, signal, sig_op), pe, Returns::{completion})"
        )
    return Routine(
        f"shmem_{verb}{suffix}",
        summary,
        doc,
        (*params, PE),
        call,
        forms={
            f"shmem_{{}}_{verb}{suffix}": types.RMA,
            f"shmem_{verb}{{}}{suffix}": types.SIZED + types.BYTES,
        },
        context=True,
        generic=True,
    )


def _strided(verb: str, summary: str, returns: str, *, blocks: bool) -> Routine:
    stem = f"ib{verb}" if blocks else f"i{verb}"
    unit = "block" if blocks else "element"
    shape = "bsize, nblocks" if blocks else "1, nelems"
    return Routine(
        f"shmem_{stem}",
        summary,
        f"Copies the {unit} at source[i * sst] to dest[i * dst], for each i.{returns}",
        (*(_PUT if verb == "put" else _GET), *_STRIDES, *(_BLOCKS if blocks else (_NELEMS,)), PE),
        f"{verb}_strided(ROUTINE, CTX, dest, source, {{SIZE, {shape}, dst, sst}}, pe)",
        forms={f"shmem_{{}}_{stem}": types.RMA, f"shmem_{stem}{{}}": types.SIZED},
        context=True,
        generic=True,
        shmemx_alias=blocks,
    )


def _signal_update(verb: str, summary: str) -> Routine:
    return Routine(
        f"shmem_signal_{verb}",
        summary,
        "The update is atomic, and carries no data.",
        (_SIG_ADDR, _SIGNAL, PE),
        f"atomic<AtomicOp::{verb}>(ROUTINE, CTX, sig_addr, pe, signal)",
        context=True,
        generic=True,
        shmemx_alias=True,
    )


FAMILY = Family(
    "rma",
    "Puts, gets and signals",
    constants=(
        Constant("SHMEM_SIGNAL_SET", 0, "Store the value in the signal word."),
        Constant("SHMEM_SIGNAL_ADD", 1, "Add the value to the signal word."),
    ),
    routines=(
        _contiguous("put", "", "copy data to a PE", "Writes a PE's memory." + _PUT_RETURNS),
        _contiguous("get", "", "copy data from a PE", "Reads a PE's memory." + _GET_RETURNS),
        _contiguous("put", "_nbi", "start to copy data to a PE", "Starts a put." + _NBI_RETURNS),
        _contiguous("get", "_nbi", "start to copy data from a PE", "Starts a get." + _NBI_RETURNS),
        Routine(
            "shmem_p",
            "write one element on a PE",
            "The cheapest put. shmem_quiet waits for the delivery.",
            (_PUT[0], Param("value", "TYPE", "The value to write."), PE),
            "put_value(ROUTINE, CTX, dest, value, pe)",
            forms={"shmem_{}_p": types.RMA},
            context=True,
            generic=True,
        ),
        Routine(
            "shmem_g",
            "read one element on a PE",
            "The cheapest get.",
            (_GET[1], PE),
            "get_value(ROUTINE, CTX, source, pe)",
            Result("TYPE", "The element."),
            forms={"shmem_{}_g": types.RMA},
            context=True,
            generic=True,
        ),
        _strided("put", "copy evenly spaced elements to a PE", _PUT_RETURNS, blocks=False),
        _strided("get", "copy evenly spaced elements from a PE", _GET_RETURNS, blocks=False),
        _strided("put", "copy evenly spaced blocks to a PE", _PUT_RETURNS, blocks=True),
        _strided("get", "copy evenly spaced blocks from a PE", _GET_RETURNS, blocks=True),
        _contiguous("put", "_signal", "copy data to a PE, then signal it", _SIGNALS + _PUT_RETURNS),
        _contiguous("put", "_signal_nbi", "start a put with a signal", _SIGNALS + _NBI_RETURNS),
        _signal_update("set", "store a value in a signal word"),
        _signal_update("add", "add a value to a signal word"),
        Routine(
            "shmem_signal_fetch",
            "read a local signal word",
            "The read is atomic.",
            (Param("sig_addr", "const uint64_t *", "The signal word."),),
            "signal_fetch(ROUTINE, sig_addr)",
            Result("uint64_t", "Its value."),
        ),
    ),
)

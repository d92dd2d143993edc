"""Communication on a stream. Each routine is the twin of one that runs at once."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from . import collectives, extended_collectives, reductions, rma, small_words, types, waits
from .common import PE, TEAM, ZERO
from .model import NOTHING, Family, Param, Result, Routine, Type
from .streams import STREAM

_KNOWN = {
    routine.name: routine
    for module in (rma, waits, collectives, reductions, extended_collectives, small_words)
    for routine in module.FAMILY.routines
}
_IN_ORDER = (
    " The call checks its arguments and returns. The operation runs when the stream's earlier work"
    " is done, and its buffers are in use until then."
)
_AFTER_PUTS = " The update reaches the PE after the stream's earlier puts to it."
_TURNS = " A team's collectives run in the order of their calls, whatever their streams."
_CONTIGUOUS = "{SIZE, nelems, 1, 0, 0}"


def _name(name: str) -> str:
    return f"shmemx_{name.partition('_')[2]}_on_stream"


def _call(function: str, arguments: str = "") -> str:
    return f"on_stream::{function}({{ROUTINE, stream}}{arguments and ', '}{arguments})"


def _twin(
    name: str, call: str, doc: str = "", forms: Mapping[str, tuple[Type, ...]] | None = None
) -> Routine:
    routine = _KNOWN[name]
    return Routine(
        _name(name),
        f"{routine.summary}, on a stream",
        f"Does as {name}.{_IN_ORDER}{doc}",
        (*routine.params, STREAM),
        call,
        routine.result if routine.result == ZERO else NOTHING,
        {_name(form): each for form, each in (routine.forms if forms is None else forms).items()},
    )


def _own(
    stem: str, summary: str, doc: str, params: tuple[Param, ...], call: str, result: Result
) -> Routine:
    name = f"shmemx_{stem}_on_stream"
    return Routine(
        name, f"{summary}, on a stream", doc + _IN_ORDER, (*params, STREAM), call, result
    )


def _transfers(verb: str) -> Iterator[Routine]:
    def call(shape: str) -> str:
        return _call(verb, f"dest, source, {shape}, pe")

    yield _twin(f"shmem_{verb}", call(_CONTIGUOUS))
    yield _twin(
        f"shmem_{verb}_nbi",
        call(_CONTIGUOUS),
        " It is the same as the form without _nbi, and is there for programs from NVSHMEM.",
        {f"shmem_{verb}{{}}_nbi": types.BYTES},
    )
    yield _twin(f"shmem_i{verb}", call("{SIZE, 1, nelems, dst, sst}"))
    yield _twin(
        f"shmem_ib{verb}",
        call("{SIZE, bsize, nblocks, dst, sst}"),
        forms={f"shmem_ib{verb}{{}}": types.SIZED},
    )


def _signals(prefix: str, signal: str, bits: int) -> Iterator[Routine]:
    def arguments(op: str) -> str:
        return f"SignalArguments(sig_addr, signal, {op}), pe"

    put = _KNOWN[f"{prefix}_put_{signal}"]
    put_call = _call("put_signal", f"dest, source, {_CONTIGUOUS}, {arguments('sig_op')}")
    bytes_only = {f"{prefix}_put{{}}_{signal}": types.BYTES}
    yield _twin(put.name, put_call, _AFTER_PUTS, None if bits == 64 else bytes_only)
    yield _twin(
        f"{put.name}_nbi",
        put_call,
        _AFTER_PUTS,
        {f"{form}_nbi": listed for form, listed in bytes_only.items()},
    )
    for verb in ("set", "add"):
        call = _call("signal", arguments(f"SHMEM_SIGNAL_{verb.upper()}"))
        yield _twin(f"{prefix}_{signal}_{verb}", call, _AFTER_PUTS)
    yield _own(
        f"{signal}_op",
        f"set or add to a signal word of {bits} bits",
        "The update is atomic, and carries no data." + _AFTER_PUTS,
        (*put.params[3:6], PE),
        _call("signal", arguments("sig_op")),
        NOTHING,
    )
    yield _twin(
        f"{prefix}_{signal}_wait_until",
        _call("wait_until", "sig_addr, sizeof *sig_addr, cmp, cmp_value"),
        " It holds back only its own stream.",
    )


def _synchronisation() -> Iterator[Routine]:
    yield _own(
        "quiet",
        "complete earlier operations",
        "Completes the puts and updates of the stream's earlier work, its kernels included.",
        (),
        _call("quiet"),
        NOTHING,
    )
    for stem, function, summary, doc in (
        ("barrier", "barrier", "complete earlier operations and wait for", "A quiet, then a sync."),
        ("sync", "sync", "wait for", "It completes nothing."),
    ):
        call = _call(function, "SHMEM_TEAM_WORLD")
        yield _own(f"{stem}_all", f"{summary} all PEs", doc + _TURNS, (), call, NOTHING)
        name = "barrier" if stem == "barrier" else "team_sync"
        yield _own(name, f"{summary} a team", doc + _TURNS, (TEAM,), _call(function, "team"), ZERO)


def _collectives() -> Iterator[Routine]:
    buffers = "team, dest, source, nelems, SIZE"
    yield _twin("shmem_broadcast", _call("broadcast", f"{buffers}, PE_root"), _TURNS)
    for stem in ("fcollect", "alltoall"):
        yield _twin(f"shmem_{stem}", _call(stem, buffers), _TURNS)
    for operation in reductions.OPERATIONS:
        name = f"shmem_{operation.name}_reduce"
        halves = types.HALVES if f"shmemx_half_{operation.name}_reduce" in _KNOWN else ()
        operands = reductions.operands(operation).removeprefix("Operands")
        forms = {form: listed + halves for form, listed in _KNOWN[name].forms.items()}
        yield _twin(name, _call("reduce", f"team, {operands}"), _TURNS, forms)
    by_value = "team, {dest, source, nreduce, Element(type), ReduceOp(op)}"
    for stem, function in (("reduce", "reduce"), ("reducescatter", "reduce_scatter")):
        twin = _twin(f"shmemx_{stem}", _call(function, by_value), _TURNS)
        yield replace(twin, summary=f"{stem} with the type and operation as values, on a stream")


FAMILY = Family(
    "on_stream",
    "Communication on a stream",
    (
        *_transfers("put"),
        *_transfers("get"),
        *_signals("shmem", "signal", 64),
        *_signals("shmemx", "signal32", 32),
        *_synchronisation(),
        *_collectives(),
    ),
    header="shmemx.h",
)

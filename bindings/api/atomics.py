"""Atomic operations."""

from dataclasses import replace

from . import types
from .common import PE
from .model import NOTHING, Family, Param, Result, Routine, Type

_DEST = Param("dest", "TYPE *", "The symmetric word, aligned to its size.")
_SOURCE = replace(_DEST, name="source", c="const TYPE *")
_VALUE = Param("value", "TYPE", "The operand.")
_COND = Param("cond", "TYPE", "The value that the word must have.")
_FETCH = Param("fetch", "TYPE *", "Receives the word's earlier value.")
_ATOMIC = "It is atomic with every other atomic operation on that word, from any PE and context."


def _atomic(
    stem: str, summary: str, type_list: tuple[Type, ...], params: tuple[Param, ...], call: str
) -> Routine:
    return Routine(
        f"shmem_atomic_{stem}",
        summary,
        f"{_ATOMIC} shmem_quiet waits for its completion.",
        (*params, PE),
        call,
        forms={f"shmem_{{}}_atomic_{stem}": type_list},
        context=True,
        generic=True,
    )


def _fetching(routine: Routine) -> tuple[Routine, Routine]:
    """The blocking and the non-blocking form of an operation that gives the earlier value."""
    call = routine.call.replace("atomic<", "atomic_fetch<")
    return (
        replace(routine, doc=_ATOMIC, call=call, result=Result("TYPE", "The earlier value.")),
        replace(
            routine,
            name=f"{routine.name}_nbi",
            summary=f"start to {routine.summary}",
            doc=f"{_ATOMIC} The value is in fetch after the context's next quiet.",
            params=(_FETCH, *routine.params),
            call=call.replace("atomic_fetch<", "atomic_fetch_nbi<").replace("CTX", "CTX, fetch"),
            result=NOTHING,
            forms={f"{pattern}_nbi": type_list for pattern, type_list in routine.forms.items()},
        ),
    )


def _update(stem: str, op: str, summary: str, type_list: tuple[Type, ...]) -> tuple[Routine, ...]:
    params, operand = ((_DEST,), "TYPE{1}") if stem == "inc" else ((_DEST, _VALUE), "value")
    call = f"atomic<AtomicOp::{op}>(ROUTINE, CTX, dest, pe, {operand})"
    return (
        _atomic(stem, summary, type_list, params, call),
        *_fetching(_atomic(f"fetch_{stem}", f"{summary}, and fetch it", type_list, params, call)),
    )


_CURRENT = (
    *_fetching(
        _atomic(
            "fetch",
            "read a word on a PE",
            types.EXTENDED_AMO,
            (_SOURCE,),
            "atomic<AtomicOp::load>(ROUTINE, CTX, source, pe, TYPE{})",
        )
    ),
    _atomic(
        "set",
        "write a word on a PE",
        types.EXTENDED_AMO,
        (_DEST, _VALUE),
        "atomic<AtomicOp::set>(ROUTINE, CTX, dest, pe, value)",
    ),
    *_fetching(
        _atomic(
            "swap",
            "exchange a word on a PE",
            types.EXTENDED_AMO,
            (_DEST, _VALUE),
            "atomic<AtomicOp::swap>(ROUTINE, CTX, dest, pe, value)",
        )
    ),
    *_fetching(
        _atomic(
            "compare_swap",
            "exchange a word on a PE if it has a given value",
            types.AMO,
            (_DEST, _COND, _VALUE),
            "atomic<AtomicOp::compare_swap>(ROUTINE, CTX, dest, pe, value, cond)",
        )
    ),
    *_update("inc", "add", "add one to a word on a PE", types.AMO),
    *_update("add", "add", "add to a word on a PE", types.AMO),
    *_update("and", "bit_and", "apply a bitwise and to a word on a PE", types.BITWISE_AMO),
    *_update("or", "bit_or", "apply a bitwise or to a word on a PE", types.BITWISE_AMO),
    *_update("xor", "bit_xor", "apply an exclusive or to a word on a PE", types.BITWISE_AMO),
)


def _old_name(old: str, stem: str, *, long_form: bool = False) -> Routine:
    """The standard has these for a few types; Sandia OpenSHMEM, and so programs, for all."""
    current = next(routine for routine in _CURRENT if routine.name == f"shmem_atomic_{stem}")
    forms = {f"shmem_{{}}_{old}": current.forms[f"shmem_{{}}_atomic_{stem}"]}
    if long_form:
        forms[f"shmem_{old}"] = types.pick("long")
    return replace(
        current, name=f"shmem_{old}", forms=forms, context=False, replacement=current.name
    )


FAMILY = Family(
    "atomics",
    "Atomic operations",
    routines=(
        *_CURRENT,
        _old_name("fetch", "fetch"),
        _old_name("set", "set"),
        _old_name("swap", "swap", long_form=True),
        _old_name("cswap", "compare_swap"),
        _old_name("finc", "fetch_inc"),
        _old_name("inc", "inc"),
        _old_name("fadd", "fetch_add"),
        _old_name("add", "add"),
    ),
)

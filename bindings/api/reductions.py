"""Reductions and scans."""

from typing import NamedTuple

from . import types
from .collectives import ACTIVE_SET, ON_ACTIVE_SET, PSYNC
from .common import ANY_MEMORY, COLLECTIVE_DEST, COLLECTIVE_SOURCE, TEAM, ZERO
from .model import Family, Param, Routine, Type


class Operation(NamedTuple):
    name: str
    core: str  # the isomem::ReduceOp
    result: str
    types: tuple[Type, ...]
    active_set_types: tuple[Type, ...] = ()


_INTEGERS = types.pick("short int long longlong")
_REALS = _INTEGERS + types.pick("float double longdouble")

OPERATIONS = (
    Operation("and", "bit_and", "bitwise and", types.BITWISE_REDUCE, _INTEGERS),
    Operation("or", "bit_or", "bitwise or", types.BITWISE_REDUCE, _INTEGERS),
    Operation("xor", "bit_xor", "exclusive or", types.BITWISE_REDUCE, _INTEGERS),
    Operation("max", "max", "maximum", types.RMA, _REALS),
    Operation("min", "min", "minimum", types.RMA, _REALS),
    Operation("sum", "sum", "sum", types.RMA + types.COMPLEX, _REALS + types.COMPLEX),
    Operation("prod", "product", "product", types.RMA + types.COMPLEX, _REALS + types.COMPLEX),
)
BUFFERS = (TEAM, COLLECTIVE_DEST, COLLECTIVE_SOURCE)
NREDUCE = Param("nreduce", "size_t", "The number of elements.")
_ARITHMETIC = (
    " A floating-point result has the same bits on every member, and on every run with as many"
    " members and elements."
)
_NOTES = {
    "max": " A NaN on any member gives NaN.",
    "min": " A NaN on any member gives NaN.",
    "sum": " Integers wrap around." + _ARITHMETIC,
    "prod": " Integers wrap around." + _ARITHMETIC,
    "avg": " Integers are summed without overflow, and rounded towards zero." + _ARITHMETIC,
}


def operands(operation: Operation, count: str = "nreduce") -> str:
    return f"Operands{{dest, source, {count}, ELEMENT, ReduceOp::{operation.core}}}"


def reduce_doc(operation: Operation) -> str:
    return (
        f"On every member, dest[i] becomes the {operation.result} of source[i] over all members."
        f" The two may be the same array.{_NOTES.get(operation.name, '')}{ANY_MEMORY}"
    )


def reduction(operation: Operation, prefix: str = "shmem") -> Routine:
    return Routine(
        f"{prefix}_{operation.name}_reduce",
        f"compute the {operation.result} over a team",
        reduce_doc(operation),
        (*BUFFERS, NREDUCE),
        f"reduce(ROUTINE, team, {operands(operation)})",
        ZERO,
        forms={f"{prefix}_{{}}_{operation.name}_reduce": operation.types},
        generic=True,
    )


def _to_all(operation: Operation) -> Routine:
    return Routine(
        f"shmem_{operation.name}_to_all",
        f"compute the {operation.result} over an active set",
        reduce_doc(operation),
        (
            *BUFFERS[1:],
            Param("nreduce", "int", NREDUCE.doc),
            *ACTIVE_SET,
            Param("pWrk", "TYPE *", "A work array, which Isomem does not use."),
            PSYNC,
        ),
        f"reduce(ROUTINE, {ON_ACTIVE_SET}, {operands(operation, 'count_of(nreduce, pWrk)')})",
        forms={f"shmem_{{}}_{operation.name}_to_all": operation.active_set_types},
        replacement=f"shmem_{operation.name}_reduce",
    )


def _scan(stem: str, kind: str, over: str) -> Routine:
    return Routine(
        f"shmem_sum_{stem}",
        f"compute an {kind} prefix sum over a team",
        f"On each member, dest[i] becomes the sum of source[i] over {over}. The two may be the"
        f" same array.{ANY_MEMORY}",
        (*BUFFERS, Param("nelems", "size_t", NREDUCE.doc)),
        "scan(ROUTINE, team, Operands{dest, source, nelems, ELEMENT, ReduceOp::sum},"
        f" Scan::{kind})",
        ZERO,
        forms={f"shmem_{{}}_sum_{stem}": types.RMA + types.COMPLEX},
        generic=True,
        shmemx_alias=True,
    )


FAMILY = Family(
    "reductions",
    "Reductions and scans",
    routines=(
        *(reduction(operation) for operation in OPERATIONS),
        _scan("inscan", "inclusive", "that member and those before it"),
        _scan("exscan", "exclusive", "the members before it, which is 0 on the first"),
        *(_to_all(operation) for operation in OPERATIONS),
    ),
)

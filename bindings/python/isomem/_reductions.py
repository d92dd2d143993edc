"""Reductions and scans over a team. Buffers may be in any memory, and may be the same."""

from typing import Any

import numpy as np

from isomem import capi
from isomem._collectives import blocks_of, operands
from isomem._enqueued import routine
from isomem._operands import (
    address_of,
    paired_count,
    require_room,
)
from isomem._packing import deliver, room_in
from isomem._streams import AnyStream, work_on
from isomem._teams import Team, members_of
from isomem._types import Buffer, Named, name_of, typed


class OP(Named):
    """The operation of a reduction."""

    AND = "and"
    OR = "or"
    XOR = "xor"
    MAX = "max"
    MIN = "min"
    SUM = "sum"
    PROD = "prod"
    AVG = "avg"


OP_AND = OP.AND
OP_OR = OP.OR
OP_XOR = OP.XOR
OP_MAX = OP.MAX
OP_MIN = OP.MIN
OP_SUM = OP.SUM
OP_PROD = OP.PROD
OP_AVG = OP.AVG

_BITWISE = (OP.AND, OP.OR, OP.XOR)
_ORDERING = (OP.MAX, OP.MIN)


def _codes(dtype: np.dtype[Any], op: OP | str) -> tuple[int, int]:
    """The type and the operation. The library's own check of them would break the world."""
    chosen = OP(op)
    name = "uint8" if dtype.kind == "b" and chosen in _BITWISE + _ORDERING else name_of(dtype)
    if (
        not name
        or (chosen in _BITWISE and "int" not in name)
        or (chosen in _ORDERING and dtype.kind == "c")
    ):
        raise TypeError(f"there is no {chosen} reduction of {dtype}")
    return getattr(capi, f"SHMEMX_TYPE_{name.upper()}"), getattr(capi, f"SHMEMX_OP_{chosen.name}")


def reduce(
    target: Buffer,
    source: Buffer,
    op: OP | str = OP.SUM,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Combines the members' sources element by element, and gives each member the result."""
    with work_on(stream) as work:
        result, own = operands(target, source, work)
        count, codes = paired_count(result, own, size), _codes(own.dtype, op)
        room = room_in(result, count, work)
        members_of(team).call(
            routine("shmemx_reduce", work), address_of(room), address_of(own), count, *codes
        )
        deliver(result, room)


def reduce_scatter(
    target: Buffer,
    source: Buffer,
    op: OP | str = OP.SUM,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Reduces sources that hold a block of `size` for each member, and gives each its block."""
    with work_on(stream) as work:
        result, own = operands(target, source, work)
        members = members_of(team)
        count, codes = blocks_of(own, "source", size, members), _codes(own.dtype, op)
        require_room(result, "target", count)
        room = room_in(result, count, work)
        members.call(
            routine("shmemx_reducescatter", work), address_of(room), address_of(own), count, *codes
        )
        deliver(result, room)


def _scan(stem: str, target: Buffer, source: Buffer, size: int | None, team: Team | None) -> None:
    result, own = operands(target, source)
    count = paired_count(result, own, size)
    room = room_in(result, count)
    members_of(team).call(typed(stem, own.dtype), address_of(room), address_of(own), count)
    deliver(result, room)


def sum_inscan(
    target: Buffer, source: Buffer, size: int | None = None, team: Team | None = None
) -> None:
    """Gives each member the sum of its source and those of the members before it."""
    _scan("sum_inscan", target, source, size, team)


def sum_exscan(
    target: Buffer, source: Buffer, size: int | None = None, team: Team | None = None
) -> None:
    """Gives each member the sum of the sources of the members before it."""
    _scan("sum_exscan", target, source, size, team)


def and_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the bitwise and of all sources."""
    reduce(target, source, OP.AND, size, team, stream)


def or_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the bitwise or of all sources."""
    reduce(target, source, OP.OR, size, team, stream)


def xor_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the exclusive or of all sources."""
    reduce(target, source, OP.XOR, size, team, stream)


def max_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the maximum of all sources."""
    reduce(target, source, OP.MAX, size, team, stream)


def min_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the minimum of all sources."""
    reduce(target, source, OP.MIN, size, team, stream)


def sum_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the sum of all sources."""
    reduce(target, source, OP.SUM, size, team, stream)


def prod_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the product of all sources."""
    reduce(target, source, OP.PROD, size, team, stream)


def avg_reduce(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives each member the average of all sources."""
    reduce(target, source, OP.AVG, size, team, stream)

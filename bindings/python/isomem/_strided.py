"""Copies between any view of a symmetric array and a local one, in as few calls as it can."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from isomem import capi
from isomem._operands import address_of
from isomem._types import Array


class Run(NamedTuple):
    """Evenly spaced blocks of a symmetric array, in bytes."""

    address: int
    step: int
    size: int
    blocks: int


def alike(remote: Array, own: Array) -> tuple[Array, Array]:
    """Puts the axes of two arrays of one shape in the order of the first one's memory."""
    axes = sorted(range(remote.ndim), key=lambda axis: -abs(remote.strides[axis]))
    return remote.transpose(axes), own.transpose(axes)


def _leading(array: Array, count: int) -> Iterator[Array]:
    """Views that together hold the first elements."""
    while 0 < count < array.size:
        rows, count = divmod(count, array.size // len(array))
        if rows:
            yield array[:rows]
        array = array[rows, ...]
    if count:
        yield array


def _runs(array: Array) -> Iterator[Run]:
    axes = [(array.itemsize, 1)]  # lengths and steps, merged where they can be, innermost first
    for length, step in zip(array.shape[::-1], array.strides[::-1], strict=True):
        if step == math.prod(axes[-1]):
            axes[-1] = (axes[-1][0] * length, axes[-1][1])
        elif length > 1:
            axes.append((length, step))
    (size, _), (blocks, step), *outer = axes if len(axes) > 1 else [*axes, (1, 0)]
    start = address_of(array)
    lengths, steps = [each[0] for each in outer[::-1]], [each[1] for each in outer[::-1]]
    for index in np.ndindex(*lengths) if outer else [()]:
        offset = sum(at * each for at, each in zip(index, steps, strict=True))
        yield Run(start + offset, step, size, blocks)


def _each_run(remote: Array, own: Array, count: int, copy: Callable[[Run, int], None]) -> None:
    address = address_of(own)
    for part in _leading(remote, count):
        for run in _runs(part):
            copy(run, address)
            address += run.size * run.blocks


def put(ctx: int, target: Array, packed: Array, count: int, pe: int) -> None:
    def copy(run: Run, own: int) -> None:
        capi.shmem_ctx_ibput8(ctx, run.address, own, run.step, run.size, run.size, run.blocks, pe)

    _each_run(target, packed, count, copy)


def get(ctx: int, packed: Array, source: Array, count: int, pe: int) -> None:
    def copy(run: Run, own: int) -> None:
        capi.shmem_ctx_ibget8(ctx, own, run.address, run.size, run.step, run.size, run.blocks, pe)

    _each_run(source, packed, count, copy)

"""Copies between any view of a symmetric array and a local one, in as few calls as it can."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from isomem._enqueued import Work, routine
from isomem._operands import address_of
from isomem._types import Array


class Run(NamedTuple):
    """Evenly spaced blocks of an array, in bytes."""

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


def _all_runs(array: Array, count: int) -> Iterator[Run]:
    for part in _leading(array, count):
        yield from _runs(part)


class _Cursor:
    """Hands out an array's bytes in order, as runs of any block size that divides its own."""

    def __init__(self, array: Array, count: int) -> None:
        self._runs = _all_runs(array, count)
        self._begun: list[Run] = []  # the next one is last

    def peek(self) -> Run | None:
        if not self._begun:
            self._begun.extend(itertools.islice(self._runs, 1))
        return self._begun[-1] if self._begun else None

    def take(self, blocks: int) -> Run:
        run = self._begun.pop()
        if blocks < run.blocks:
            rest = run.address + blocks * run.step
            self._begun.append(run._replace(address=rest, blocks=run.blocks - blocks))
        return run._replace(blocks=blocks)

    def cut(self, size: int) -> int:
        """Makes the next run one of blocks of that size, and gives their number."""
        if self._begun[-1].size != size:
            block = self.take(1)
            self._begun.append(Run(block.address, size, size, block.size // size))
        return self._begun[-1].blocks


def _pairs(remote: Array, own: Array, count: int) -> Iterator[tuple[Run, int, int]]:
    """The runs of the remote array, each with the address and the step of its local blocks."""
    if own.flags.c_contiguous:
        address = address_of(own)
        for run in _all_runs(remote, count):
            yield run, address, run.size
            address += run.size * run.blocks
        return
    far, near = _Cursor(remote, count), _Cursor(own, count)
    while (first := far.peek()) and (second := near.peek()):
        size = math.gcd(first.size, second.size)
        blocks = min(far.cut(size), near.cut(size))
        yield far.take(blocks), *near.take(blocks)[:2]


def put(
    ctx: int, target: Array, source: Array, count: int, pe: int, work: Work | None = None
) -> None:
    copy = routine("shmem_ctx_ibput8", work)
    for run, address, step in _pairs(target, source, count):
        copy(ctx, run.address, address, run.step, step, run.size, run.blocks, pe)


def get(
    ctx: int, target: Array, source: Array, count: int, pe: int, work: Work | None = None
) -> None:
    copy = routine("shmem_ctx_ibget8", work)
    for run, address, step in _pairs(source, target, count):
        copy(ctx, address, run.address, step, run.step, run.size, run.blocks, pe)

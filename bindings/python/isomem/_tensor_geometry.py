"""The shapes, views and tiles of a symmetric tensor. Nothing here communicates."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from isomem._errors import MisuseError
from isomem._teams import Team
from isomem._tensor_storage import Storage
from isomem._tensor_views import (
    Lengths,
    View,
    lengths_of,
    narrowed,
    selected,
    spread,
)
from isomem._types import DTYPES, Array, Shape

if TYPE_CHECKING:
    from typing_extensions import Self


class Geometry:
    """A view of a storage, with the axes that no integer has indexed."""

    def _become(self, storage: Storage, view: View, axes: Lengths) -> Self:
        self._storage, self._view, self._axes = storage, view, axes
        return self

    def _of(self, view: View, axes: Lengths) -> Self:
        return object.__new__(type(self))._become(self._storage, view, axes)

    def _by_axis(self, values: Any) -> Lengths:
        return tuple([values[axis] for axis in self._axes])

    def _spread(self, values: Sequence[int], fill: int) -> Lengths:
        return spread(values, self._axes, self._view.ndim, fill)

    @property
    def shape(self) -> Lengths:
        """At a ragged edge it passes the tensor's."""
        return self._by_axis(self._view.shape)

    @property
    def valid_shape(self) -> Lengths:
        """The part of the shape that holds elements."""
        return self._by_axis(self._view.valid)

    @property
    def offsets(self) -> Lengths:
        """Where it begins in the whole tensor."""
        return self._by_axis(self._view.offsets)

    @property
    def tile(self) -> Lengths:
        """The shape of the tensor's tiles."""
        return self._by_axis(self._view.tile)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._axes)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """None if there are only signals."""
        return DTYPES.get(self._view.type)

    @property
    def team(self) -> Team:
        """The team on which it was made. It is false on a PE that is not a member."""
        return Team.from_handle(self._view.team or 0)

    @property
    def rank(self) -> int:
        """This PE's in the tensor's team, or -1."""
        return self._view.rank

    @property
    def ranks(self) -> int:
        """The size of that team."""
        return self._view.ranks

    def view(self, shape: Shape, offsets: Shape, valid_shape: Shape | None = None) -> Self:
        """A part of it. With `valid_shape`, which transfers move, the shape may pass the edge."""
        self._storage.require_live()
        lengths = self._spread(lengths_of(shape, "shape", self.ndim), 1)
        starts = self._spread(lengths_of(offsets, "offsets", self.ndim), 0)
        valid = None
        if valid_shape is not None:
            valid = self._spread(lengths_of(valid_shape, "valid_shape", self.ndim), 1)
        return self._of(narrowed(self._view, lengths, starts, valid), self._axes)

    def __getitem__(self, key: Any) -> Self:
        self._storage.require_live()
        lengths, offsets, stays = selected(key, self.shape)
        view = narrowed(self._view, self._spread(lengths, 1), self._spread(offsets, 0))
        axes = tuple(itertools.compress(self._axes, stays))
        if any(view.valid[axis] == 0 for axis in self._axes if axis not in axes):
            raise IndexError(f"the index {key!r} is outside the valid shape {self.valid_shape}")
        return self._of(view, axes)

    def _covered(self) -> list[range]:
        """The first element of each tile that it covers, along each axis of the whole tensor."""
        view, whole = self._view, self._storage.whole
        starts = []
        for axis in range(view.ndim):
            start, tile = view.offsets[axis], view.tile[axis]
            end = min(start + view.shape[axis], whole.shape[axis])
            starts.append(range(start // tile * tile, end if end > start else 0, tile))
        return starts

    def _part_in(self, axis: int, tile_start: int) -> tuple[int, int, int]:
        """Its length, offset and valid length within a tile."""
        view, end = self._view, tile_start + self._view.tile[axis]
        start, own_end = max(tile_start, view.offsets[axis]), view.offsets[axis] + view.shape[axis]
        is_ragged = axis in self._axes and own_end >= self._storage.whole.shape[axis]
        valid = min(end, view.offsets[axis] + view.valid[axis]) - start
        return (end if is_ragged else min(end, own_end)) - start, start, max(valid, 0)

    def tiles(self) -> Iterator[Self]:
        """Its parts in the tiles that it covers, in C order. Those at an edge are ragged."""
        self._storage.require_live()
        parts = [
            [self._part_in(axis, start) for start in starts]
            for axis, starts in enumerate(self._covered())
        ]
        for part in itertools.product(*parts):
            yield self._of(narrowed(self._storage.whole, *zip(*part, strict=True)), self._axes)

    def _elements(self) -> Array:
        self._storage.require_live()
        if (elements := self._storage.elements) is None:
            raise MisuseError(
                "the tensor has only signals, and no data"
                if self.rank >= 0
                else "this PE is not in the tensor's team"
            )
        offsets, valid = self._view.offsets, self._view.valid
        keys = [
            slice(offsets[axis], offsets[axis] + valid[axis])
            if axis in self._axes
            else offsets[axis]
            for axis in range(elements.ndim)
        ]
        index: Any = (*keys, ...)
        return elements[index]  # type: ignore[no-any-return]

    def __len__(self) -> int:
        if not self._axes:
            raise TypeError("a view of one element has no length")
        return self.shape[0]

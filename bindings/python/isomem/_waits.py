"""Waiting for this PE's symmetric words to meet a condition, and testing whether they do."""

import enum
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from isomem import capi
from isomem._operands import address_of, single, symmetric
from isomem._types import Array, Buffer, Number, scalar, typed


class CMP(enum.IntEnum):
    """A comparison, with the word on its left. Its name or its operator, as text, also does."""

    EQ = capi.SHMEM_CMP_EQ
    NE = capi.SHMEM_CMP_NE
    GT = capi.SHMEM_CMP_GT
    GE = capi.SHMEM_CMP_GE
    LT = capi.SHMEM_CMP_LT
    LE = capi.SHMEM_CMP_LE


CMP_EQ = CMP.EQ
CMP_NE = CMP.NE
CMP_GT = CMP.GT
CMP_GE = CMP.GE
CMP_LT = CMP.LT
CMP_LE = CMP.LE

Comparison: TypeAlias = CMP | str
Status: TypeAlias = Sequence[int] | Array | None  # nonzero for each word to leave out
Values: TypeAlias = Sequence[Number] | Array

_COMPARISONS: dict[object, CMP] = {
    **dict(zip(("==", "!=", ">", ">=", "<", "<="), CMP, strict=True)),
    **{key: each for each in CMP for key in (each, each.name, each.name.lower())},
}


def comparison(cmp: Comparison) -> int:
    if cmp not in _COMPARISONS:
        raise ValueError(f"cmp is {cmp!r}; give a CMP constant, or text such as '>=' or 'ge'")
    return _COMPARISONS[cmp]


def _on_word(stem: str, ivar: Buffer, cmp: Comparison, value: Number) -> Any:
    word = single(symmetric(ivar, "ivar"), "ivar")
    return typed(stem, word.dtype)(address_of(word), comparison(cmp), scalar(value, word.dtype))


def _for_each(given: Any, name: str, count: int) -> Array:
    listed = np.asarray(given, dtype=object).reshape(-1)
    if listed.size < count:
        raise ValueError(f"{name} has {listed.size} elements, and ivars {count}")
    return listed[:count]


def _on_set(stem: str, ivars: Buffer, cmp: Comparison, value: Any, status: Status) -> Any:
    words = symmetric(ivars, "ivars")
    if not words.flags.c_contiguous:
        raise ValueError("ivars must be contiguous, in C order")
    function, count = typed(stem, words.dtype), words.size
    omitted = None if status is None else (_for_each(status, "status", count) != 0).astype(np.intc)
    if stem.endswith("_vector"):
        listed = _for_each(value, "values", count)
        values = np.array([scalar(each, words.dtype) for each in listed], words.dtype)
        operand: int | float = address_of(values)
    else:
        operand = scalar(value, words.dtype)
    condition = (None if omitted is None else address_of(omitted), comparison(cmp), operand)

    if "_some" in stem:
        indices = np.empty(count, np.uintp)
        return indices[
            : function(address_of(words), count, address_of(indices), *condition)
        ].tolist()
    return function(address_of(words), count, *condition)


def _index(found: int) -> int | None:
    return None if found == 2**64 - 1 else found


def wait_until(ivar: Buffer, cmp: Comparison, value: Number) -> None:
    """Waits until an array of one element meets a condition."""
    _on_word("wait_until", ivar, cmp, value)


def test(ivar: Buffer, cmp: Comparison, value: Number) -> bool:
    """Whether an array of one element meets a condition."""
    return bool(_on_word("test", ivar, cmp, value))


def wait_until_all(ivars: Buffer, cmp: Comparison, value: Number, status: Status = None) -> None:
    """Waits until all words that `status` leaves in have met a condition."""
    _on_set("wait_until_all", ivars, cmp, value, status)


def wait_until_all_vector(
    ivars: Buffer, cmp: Comparison, values: Values, status: Status = None
) -> None:
    """Waits until all words that `status` leaves in have met their own conditions."""
    _on_set("wait_until_all_vector", ivars, cmp, values, status)


def wait_until_any(
    ivars: Buffer, cmp: Comparison, value: Number, status: Status = None
) -> int | None:
    """Waits until a word meets a condition, and gives its index; None if all are left out."""
    return _index(_on_set("wait_until_any", ivars, cmp, value, status))


def wait_until_any_vector(
    ivars: Buffer, cmp: Comparison, values: Values, status: Status = None
) -> int | None:
    """Waits until a word meets its own condition, and gives its index; None if all are left out."""
    return _index(_on_set("wait_until_any_vector", ivars, cmp, values, status))


def wait_until_some(
    ivars: Buffer, cmp: Comparison, value: Number, status: Status = None
) -> list[int]:
    """Waits until some words meet a condition, and gives their indices."""
    return list(_on_set("wait_until_some", ivars, cmp, value, status))


def wait_until_some_vector(
    ivars: Buffer, cmp: Comparison, values: Values, status: Status = None
) -> list[int]:
    """Waits until some words meet their own conditions, and gives their indices."""
    return list(_on_set("wait_until_some_vector", ivars, cmp, values, status))


def test_all(ivars: Buffer, cmp: Comparison, value: Number, status: Status = None) -> bool:
    """Whether all words that `status` leaves in meet a condition."""
    return bool(_on_set("test_all", ivars, cmp, value, status))


def test_all_vector(ivars: Buffer, cmp: Comparison, values: Values, status: Status = None) -> bool:
    """Whether all words that `status` leaves in meet their own conditions."""
    return bool(_on_set("test_all_vector", ivars, cmp, values, status))


def test_any(ivars: Buffer, cmp: Comparison, value: Number, status: Status = None) -> int | None:
    """The index of a word that meets a condition, or None."""
    return _index(_on_set("test_any", ivars, cmp, value, status))


def test_any_vector(
    ivars: Buffer, cmp: Comparison, values: Values, status: Status = None
) -> int | None:
    """The index of a word that meets its own condition, or None."""
    return _index(_on_set("test_any_vector", ivars, cmp, values, status))


def test_some(ivars: Buffer, cmp: Comparison, value: Number, status: Status = None) -> list[int]:
    """The indices of the words that meet a condition."""
    return list(_on_set("test_some", ivars, cmp, value, status))


def test_some_vector(
    ivars: Buffer, cmp: Comparison, values: Values, status: Status = None
) -> list[int]:
    """The indices of the words that meet their own conditions."""
    return list(_on_set("test_some_vector", ivars, cmp, values, status))

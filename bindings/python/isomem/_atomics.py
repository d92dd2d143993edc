"""Atomic operations on an array of one element, of 32 or 64 bits."""

from typing import Any

from isomem._contexts import Ctx, handle_of
from isomem._operands import address_of, local, single, symmetric
from isomem._pending import Loan
from isomem._types import Array, Buffer, Named, Number, c_int, scalar, typed


class AMO(Named):
    """An operation for `atomic_op` and its relatives."""

    SET = "set"
    INC = "inc"
    ADD = "add"
    AND = "and"
    OR = "or"
    XOR = "xor"


AMO_SET = AMO.SET
AMO_INC = AMO.INC
AMO_ADD = AMO.ADD
AMO_AND = AMO.AND
AMO_OR = AMO.OR
AMO_XOR = AMO.XOR


def _word(target: Buffer, stem: str) -> Array:
    name = "source" if stem == "fetch" else "target"
    return single(symmetric(target, name, written=stem != "fetch"), name)


def _apply(stem: str, target: Buffer, values: tuple[Number, ...], pe: int, ctx: Ctx | None) -> Any:
    word = _word(target, stem)
    function = typed(f"atomic_{stem}", word.dtype, "ctx_")
    operands = [scalar(value, word.dtype) for value in values]
    return function(handle_of(ctx), address_of(word), *operands, c_int(pe, "PE"))


def _start(
    stem: str, fetch: Buffer, target: Buffer, values: tuple[Number, ...], pe: int, ctx: Ctx | None
) -> None:
    word, result = _word(target, stem), single(local(fetch, "fetch", written=True), "fetch")
    if result.dtype != word.dtype:
        raise TypeError(f"fetch is of {result.dtype}, and the symmetric array of {word.dtype}")
    function, handle = typed(f"atomic_{stem}_nbi", word.dtype, "ctx_"), handle_of(ctx)
    operands = [scalar(value, word.dtype) for value in values]
    with Loan(handle, result, word):
        function(handle, address_of(result), address_of(word), *operands, c_int(pe, "PE"))


def _fetching(op: AMO | str) -> str:
    return "swap" if AMO(op) is AMO.SET else f"fetch_{AMO(op)}"


def _operands(op: AMO | str, value: Number) -> tuple[Number, ...]:
    return () if AMO(op) is AMO.INC else (value,)


def atomic_set(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> None:
    """Stores a value in `target` on a PE."""
    _apply("set", target, (value,), pe, ctx)


def atomic_inc(target: Buffer, pe: int, ctx: Ctx | None = None) -> None:
    """Adds one to `target` on a PE."""
    _apply("inc", target, (), pe, ctx)


def atomic_add(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> None:
    """Adds a value to `target` on a PE."""
    _apply("add", target, (value,), pe, ctx)


def atomic_and(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> None:
    """Applies a bitwise and to `target` on a PE."""
    _apply("and", target, (value,), pe, ctx)


def atomic_or(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> None:
    """Applies a bitwise or to `target` on a PE."""
    _apply("or", target, (value,), pe, ctx)


def atomic_xor(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> None:
    """Applies an exclusive or to `target` on a PE."""
    _apply("xor", target, (value,), pe, ctx)


def atomic_fetch(source: Buffer, pe: int, ctx: Ctx | None = None) -> Any:
    """Reads `source` on a PE."""
    return _apply("fetch", source, (), pe, ctx)


def atomic_swap(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> Any:
    """Stores a value in `target` on a PE, and gives the earlier one."""
    return _apply("swap", target, (value,), pe, ctx)


def atomic_compare_swap(
    target: Buffer, cond: Number, value: Number, pe: int, ctx: Ctx | None = None
) -> Any:
    """Stores `value` in `target` on a PE if that equals `cond`, and gives the earlier value."""
    return _apply("compare_swap", target, (cond, value), pe, ctx)


def atomic_fetch_inc(target: Buffer, pe: int, ctx: Ctx | None = None) -> Any:
    """Adds one to `target` on a PE, and gives the earlier value."""
    return _apply("fetch_inc", target, (), pe, ctx)


def atomic_fetch_add(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> Any:
    """Adds a value to `target` on a PE, and gives the earlier value."""
    return _apply("fetch_add", target, (value,), pe, ctx)


def atomic_fetch_and(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> Any:
    """Applies a bitwise and to `target` on a PE, and gives the earlier value."""
    return _apply("fetch_and", target, (value,), pe, ctx)


def atomic_fetch_or(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> Any:
    """Applies a bitwise or to `target` on a PE, and gives the earlier value."""
    return _apply("fetch_or", target, (value,), pe, ctx)


def atomic_fetch_xor(target: Buffer, value: Number, pe: int, ctx: Ctx | None = None) -> Any:
    """Applies an exclusive or to `target` on a PE, and gives the earlier value."""
    return _apply("fetch_xor", target, (value,), pe, ctx)


def atomic_fetch_nbi(fetch: Buffer, source: Buffer, pe: int, ctx: Ctx | None = None) -> None:
    """Starts an `atomic_fetch`, whose result is in `fetch` after the next quiet."""
    _start("fetch", fetch, source, (), pe, ctx)


def atomic_swap_nbi(
    fetch: Buffer, target: Buffer, value: Number, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_swap`, whose result is in `fetch` after the next quiet."""
    _start("swap", fetch, target, (value,), pe, ctx)


def atomic_compare_swap_nbi(
    fetch: Buffer, target: Buffer, cond: Number, value: Number, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_compare_swap`, whose result is in `fetch` after the next quiet."""
    _start("compare_swap", fetch, target, (cond, value), pe, ctx)


def atomic_fetch_inc_nbi(fetch: Buffer, target: Buffer, pe: int, ctx: Ctx | None = None) -> None:
    """Starts an `atomic_fetch_inc`, whose result is in `fetch` after the next quiet."""
    _start("fetch_inc", fetch, target, (), pe, ctx)


def atomic_fetch_add_nbi(
    fetch: Buffer, target: Buffer, value: Number, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_fetch_add`, whose result is in `fetch` after the next quiet."""
    _start("fetch_add", fetch, target, (value,), pe, ctx)


def atomic_fetch_and_nbi(
    fetch: Buffer, target: Buffer, value: Number, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_fetch_and`, whose result is in `fetch` after the next quiet."""
    _start("fetch_and", fetch, target, (value,), pe, ctx)


def atomic_fetch_or_nbi(
    fetch: Buffer, target: Buffer, value: Number, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_fetch_or`, whose result is in `fetch` after the next quiet."""
    _start("fetch_or", fetch, target, (value,), pe, ctx)


def atomic_fetch_xor_nbi(
    fetch: Buffer, target: Buffer, value: Number, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_fetch_xor`, whose result is in `fetch` after the next quiet."""
    _start("fetch_xor", fetch, target, (value,), pe, ctx)


def atomic_op(
    target: Buffer, value: Number, op: AMO | str, pe: int, ctx: Ctx | None = None
) -> None:
    """Applies an operation to `target` on a PE. AMO.INC ignores the value."""
    _apply(AMO(op).value, target, _operands(op, value), pe, ctx)


def atomic_fetch_op(
    target: Buffer, value: Number, op: AMO | str, pe: int, ctx: Ctx | None = None
) -> Any:
    """Applies an operation to `target` on a PE, and gives the earlier value."""
    return _apply(_fetching(op), target, _operands(op, value), pe, ctx)


def atomic_fetch_op_nbi(
    fetch: Buffer, target: Buffer, value: Number, op: AMO | str, pe: int, ctx: Ctx | None = None
) -> None:
    """Starts an `atomic_fetch_op`, whose result is in `fetch` after the next quiet."""
    _start(_fetching(op), fetch, target, _operands(op, value), pe, ctx)

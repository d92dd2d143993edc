"""The Fortran API of OpenSHMEM 1.4, as C functions that take every argument by reference.

Most are a routine of the C API under another name. These symbols are in the library but in no C
header, so the family is not one of FAMILIES.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from . import FAMILIES, types
from .model import NOTHING, UNTYPED, Constant, Family, Param, Result, Routine, Type

_C_ROUTINES = {routine.name: routine for family in FAMILIES for routine in family.routines}
_C_CONSTANTS = {constant.name: constant for family in FAMILIES for constant in family.constants}


def _named(names: str, listed: tuple[Type, ...]) -> tuple[Type, ...]:
    return tuple(replace(each, name=name) for name, each in zip(names.split(), listed, strict=True))


_INTEGERS = _named("int4 int8", types.pick("int long"))
_NUMBERS = _INTEGERS + _named("real4 real8", types.pick("float double"))
_COMPLEX = _named("comp4 comp8", types.COMPLEX)
_DEFAULT_INTEGER = types.pick("int")

# In a name, 4 and 8 count bytes, and the larger numbers bits.
_WORDS = _named("4 8", types.sized(32, 64)) + types.sized(32, 64)
_SIZES = _WORDS + types.sized(128)
_KINDS = _named("integer logical real double complex", types.sized(32, 32, 32, 64, 64))
_CHARACTERS = _named("character", types.BYTES)

_SYNC_WORDS = Param("pSync", "int *", "Default integers, among which the longs lie.")
_OWN = Routine("", "", "", (), "")


def _by_reference(routine: Routine, forms: dict[str, tuple[Type, ...]]) -> Routine:
    """Whatever C takes by value is a default INTEGER, unless it has the element's type."""
    params, call = [], routine.call
    for param in routine.params:
        if param.name == "pSync":
            passed, used = _SYNC_WORDS, "longs_in(pSync)"
        elif param.c.endswith("*"):
            passed, used = param, param.name
        elif param.c == "TYPE":
            passed, used = replace(param, c="const TYPE *"), f"*{param.name}"
        else:
            passed = replace(param, c="const int *")
            used = f"static_cast<{param.c}>(*{param.name})"
        params.append(passed)
        call = re.sub(rf"\b{param.name}\b", used, call)
    return replace(
        routine,
        params=tuple(params),
        call=call,
        forms={f"{pattern}_": listed for pattern, listed in forms.items()},
        context=False,
    )


def _like(name: str, forms: dict[str, tuple[Type, ...]] | None = None) -> Routine:
    return _by_reference(_C_ROUTINES[name], forms or {name.lstrip("_"): (UNTYPED,)})


def _own(name: str, params: str, call: str, result: Result = NOTHING) -> Routine:
    declared = (re.split(r"(?<=[ *])(?=\w+$)", each) for each in params.split(", "))
    listed = tuple(Param(each, c_type.strip(), "") for c_type, each in declared)
    return replace(_OWN, name=f"{name}_", params=listed, call=call, result=result)


def _transfers(verb: str, buffer: str) -> Iterator[Routine]:
    blocking, deferred = (_C_ROUTINES[f"shmem_{verb}{suffix}"] for suffix in ("", "_nbi"))
    either = f"outlasts_call({buffer}) ? {deferred.call} : {blocking.call}"
    for suffix, routine in (("", blocking), ("_nbi", replace(deferred, call=either))):
        yield _by_reference(
            routine,
            {
                f"shmem_{{}}_{verb}{suffix}": _KINDS + _CHARACTERS,
                f"shmem_{verb}{{}}{suffix}": _SIZES + types.BYTES,
            },
        )
    yield _like(f"shmem_i{verb}", {f"shmem_{{}}_i{verb}": _KINDS, f"shmem_i{verb}{{}}": _SIZES})


def _reductions(stem: str, core: str, listed: tuple[Type, ...]) -> Iterator[Routine]:
    routine = _C_ROUTINES[f"shmem_{stem}_to_all"]
    yield _like(routine.name, {f"shmem_{{}}_{stem}_to_all": listed})
    if core:
        call = (
            "reduce_real16(ROUTINE, ActiveSet{PE_start, logPE_stride, PE_size, pSync}, dest,"
            f" source, count_of(nreduce, pWrk), ReduceOp::{core})"
        )
        yield _by_reference(
            replace(routine, call=call), {f"shmem_real16_{stem}_to_all": (UNTYPED,)}
        )


def _routines() -> Iterator[Routine]:
    unchanged = (
        "shmem_init shmem_finalize shmem_global_exit shmem_my_pe shmem_n_pes shmem_pe_accessible"
        " shmem_addr_accessible shmem_ptr shmem_info_get_version start_pes _my_pe _num_pes"
        " shmem_barrier_all shmem_barrier shmem_fence shmem_quiet shmem_clear_cache_inv"
        " shmem_set_cache_inv shmem_clear_cache_line_inv shmem_set_cache_line_inv shmem_udcflush"
        " shmem_udcflush_line"
    )
    yield from map(_like, unchanged.split())
    yield from (*_transfers("put", "source"), *_transfers("get", "dest"))
    yield _like("shmem_put", {"shmem_put": types.sized(64)})

    for stem in ("fetch", "set", "swap"):
        yield _like(f"shmem_{stem}", {f"shmem_{{}}_{stem}": _NUMBERS})
    for stem in ("cswap", "finc", "inc", "fadd", "add", "wait", "wait_until"):
        yield _like(f"shmem_{stem}", {f"shmem_{{}}_{stem}": _INTEGERS})
    for name in ("shmem_swap", "shmem_wait", "shmem_wait_until"):
        yield _like(name, {name: _DEFAULT_INTEGER})

    for stem in ("broadcast", "collect", "fcollect"):
        yield _like(f"shmem_{stem}64", {f"shmem_{stem}{{}}": _WORDS})
    for stem in ("alltoall", "alltoalls"):
        yield _like(f"shmem_{stem}64", {f"shmem_{stem}{{}}": types.sized(32, 64)})
    for stem in ("and", "or", "xor"):
        yield from _reductions(stem, "", _INTEGERS)
    for stem in ("max", "min"):
        yield from _reductions(stem, stem, _NUMBERS)
    for stem, core in (("sum", "sum"), ("prod", "product")):
        yield from _reductions(stem, core, _NUMBERS + _COMPLEX)

    yield _own("shmem_set_lock", "int *lock", "set_short_lock(ROUTINE, lock)")
    yield _own("shmem_test_lock", "int *lock", "test_short_lock(ROUTINE, lock)", Result("int"))
    yield _own("shmem_clear_lock", "int *lock", "clear_short_lock(ROUTINE, lock)")
    # The compiler passes a string's length after the other arguments.
    yield _own("shmem_info_get_name", "char *name, size_t length", "padded_name(name, length)")
    for name, length, call in (
        ("shpalloc", "const int *length, ", "allocate_words(ROUTINE, addr, *length,"),
        ("shpclmove", "const int *length, ", "reallocate_words(ROUTINE, addr, *length,"),
        ("shpdeallc", "", "release_words(ROUTINE, *addr,"),
    ):
        params = f"void **addr, {length}int *status, const int *aborts"
        yield _own(name, params, f"{call} status, *aborts != 0)")


def _constants() -> Iterator[Constant]:
    kept = r"SHMEM_(M..OR_VERSION|MAX_NAME_LEN|VENDOR_STRING|CMP_..|SYNC_VALUE|REDUCE_MIN_\w+)"
    for name, constant in _C_CONSTANTS.items():
        if re.fullmatch(r"SHMEM_\w*SYNC_SIZE", name):
            # Two default integers for each long, and room to reach a multiple of 8 bytes.
            yield replace(constant, value=2 * int(constant.value) + 2)
        elif re.fullmatch(kept, name):
            yield constant


FAMILY = Family("fortran", "The Fortran API of 1.4", tuple(_routines()), tuple(_constants()))

# Programs declare the other functions themselves, and may not find them declared already.
DECLARED_FUNCTIONS = {
    "shmem_pe_accessible": "logical",
    "shmem_addr_accessible": "logical",
    "shmem_ptr": "integer(kind=8)",
}

"""shmem.fh, the include file of the Fortran API of 1.4.

Each statement lies on one line, in columns 7 to 72, so the file suits both source forms.
"""

from collections.abc import Iterator

from bindings.api import fortran14


def _constants() -> Iterator[str]:
    for constant in fortran14.FAMILY.constants:
        value = str(constant.value).removesuffix("L")
        kind = "character(len=SHMEM_MAX_NAME_LEN)" if value.startswith('"') else "integer"
        yield f"{kind} {constant.name}"
        yield f"parameter ({constant.name} = {value})"


def _functions() -> Iterator[str]:
    for name, kind in fortran14.DECLARED_FUNCTIONS.items():
        yield f"{kind} {name}"
        yield f"external {name}"


def _guard() -> Iterator[str]:
    """A wrong shape if default integers are too wide. gfortran's error then names the component."""
    yield "type shmem_fh_kinds"
    yield "  integer needs_32_bit_integers(32/bit_size(0))"
    yield "end type"
    yield "type shmem_fh_check"  # a constant would draw a warning where it is unused
    yield "  type(shmem_fh_kinds) :: kinds = shmem_fh_kinds((/0/))"
    yield "end type"


def _text(*statements: str) -> str:
    return (
        "! The Fortran API of OpenSHMEM 1.4, as Isomem provides it.\n"
        "! Generated from bindings/api. Do not edit.\n"
    ) + "".join(f"      {statement}\n" for statement in statements)


def files() -> Iterator[tuple[str, str]]:
    for name in ("shmem.fh", "mpp/shmem.fh"):
        yield f"include/{name}", _text(*_guard(), *_constants(), *_functions())
    # BLOCK DATA may not declare a function.
    yield "include/shmem_constants.fh", _text(*_constants())

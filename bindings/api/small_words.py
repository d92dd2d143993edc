"""Signals of 32 bits, and waits on words that the standard leaves out."""

from collections.abc import Iterator
from dataclasses import replace

from . import rma, types, waits
from .model import Family, Routine

_WORDS = types.pick("char schar uchar int8 uint8 int16 uint16 float")


def _extended(name: str) -> str:
    return name.replace("shmem_", "shmemx_", 1)


def _with_32_bits(routine: Routine) -> Routine:
    def rename(name: str) -> str:
        return _extended(name).replace("signal", "signal32")

    def narrow(c_type: str) -> str:
        return c_type.replace("uint64_t", "uint32_t")

    return replace(
        routine,
        name=rename(routine.name),
        summary=f"{routine.summary}, with a word of 32 bits",
        params=tuple(replace(each, c=narrow(each.c)) for each in routine.params),
        result=replace(routine.result, c=narrow(routine.result.c)),
        forms={rename(form): listed for form, listed in routine.forms.items()},
        shmemx_alias=False,
    )


def _on_other_words(routine: Routine) -> Routine:
    return replace(
        routine,
        name=_extended(routine.name),
        doc=f"{routine.doc} Floats compare as in C, so a NaN meets only SHMEM_CMP_NE.",
        forms={_extended(form): _WORDS for form in routine.forms if "{}" in form},
        generic=False,
        replacement="",
    )


def _routines() -> Iterator[Routine]:
    standard = (*rma.FAMILY.routines, *waits.FAMILY.routines)
    yield from (_with_32_bits(routine) for routine in standard if "signal" in routine.name)
    yield from (_on_other_words(routine) for routine in waits.FAMILY.routines if routine.forms)


FAMILY = Family(
    "small_words", "Signals and waits on small words", tuple(_routines()), header="shmemx.h"
)

"""The vocabulary in which the other modules of this package describe the interface."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Type:
    """One member of a type list: `name` goes into the routine's name, `c` into its prototype."""

    name: str
    c: str
    element: str = ""  # the isomem::Element that holds it, for reductions
    same_as: str = ""  # the built-in C type behind a typedef; overloads list that type once
    size: int = 0  # bytes per element, where `c` is void

    @property
    def sizeof(self) -> str:
        return str(self.size) if self.size else f"sizeof({self.c})"


@dataclass(frozen=True)
class Param:
    """A parameter. In `c`, TYPE stands for the element type."""

    name: str
    c: str
    doc: str
    optional: bool = False  # a binding lets the caller omit it, and passes NULL
    is_address: bool = False  # a pointer that a binding takes as a value, and not as an array


@dataclass(frozen=True)
class Result:
    c: str
    doc: str = ""
    is_status: bool = False  # zero for success, so a call that a binding refuses gives a code


NOTHING = Result("void")
UNTYPED = Type("", "void")
CONTEXT = Param("ctx", "shmem_ctx_t", "The context. The forms without one use the default.")


@dataclass(frozen=True)
class Routine:
    """A routine with all its typed forms; it has one manual page.

    `call` is the expression in `isomem::capi` that implements it. There, ROUTINE is the
    function's name, CTX its context, and TYPE, SIZE and ELEMENT describe its element type.
    `forms` maps a name, with {} for the type's, to a type list. `generic` adds a C11 macro
    and C++ overloads under the routine's own name.
    """

    name: str
    summary: str
    doc: str
    params: tuple[Param, ...]
    call: str
    result: Result = NOTHING
    forms: Mapping[str, tuple[Type, ...]] = field(default_factory=dict)
    context: bool = False
    generic: bool = False
    replacement: str = ""  # what to use instead; marks the routine as deprecated
    shmemx_alias: bool = False  # Sandia OpenSHMEM had it as shmemx_* before 1.6
    noreturn: bool = False

    def functions(self) -> Iterator["Function"]:
        for pattern, types in (self.forms or {self.name: (UNTYPED,)}).items():
            for element_type in types:
                yield Function(self, pattern, element_type, with_context=False)
                if self.context:
                    yield Function(self, pattern, element_type, with_context=True)


@dataclass(frozen=True)
class Function:
    """One exported C function."""

    routine: Routine
    pattern: str
    type: Type
    with_context: bool

    @property
    def name(self) -> str:
        name = self.pattern.format(self.type.name)
        return name.replace("_", "_ctx_", 1) if self.with_context else name

    @property
    def params(self) -> tuple[Param, ...]:
        return ((CONTEXT,) if self.with_context else ()) + self.routine.params


@dataclass(frozen=True)
class Constant:
    name: str
    value: int | str
    doc: str
    c: str = ""  # the handle type, for a constant that is a handle
    underscore_alias: bool = False  # also has the deprecated _SHMEM_ spelling


@dataclass(frozen=True)
class Typedef:
    """A public type: an alias of `c`, or a structure of `members`."""

    name: str
    doc: str
    c: str = ""
    members: tuple[Param, ...] = ()


@dataclass(frozen=True)
class Family:
    """Routines that belong together: one section of a header and one source file."""

    name: str
    title: str
    routines: tuple[Routine, ...]
    constants: tuple[Constant, ...] = ()
    typedefs: tuple[Typedef, ...] = ()
    header: str = "shmem.h"

    def functions(self) -> Iterator[Function]:
        for routine in self.routines:
            yield from routine.functions()


@dataclass(frozen=True)
class Setting:
    """An environment variable. `aliases` are read, in order, when `name` is unset."""

    name: str
    values: str
    default: str
    doc: str
    aliases: tuple[str, ...] = ()
    secret: bool = False

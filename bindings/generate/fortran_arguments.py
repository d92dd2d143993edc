"""How the types, parameters and results of the description cross between Fortran and C."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product

from bindings.api import FAMILIES
from bindings.api.common import ZERO
from bindings.api.model import Function, Param

from .c_syntax import resolve
from .fortran_room import bytes_for, room_for

TYPEDEFS = {typedef.name: typedef for family in FAMILIES for typedef in family.typedefs}
_CONSTANTS = {constant.name.lower() for family in FAMILIES for constant in family.constants}

CHARACTER = "character(kind=c_char)"
STRING = "character(kind=c_char, len=*)"
ADDRESS = "type(c_ptr)"
WIDE, NARROW = "integer(c_int64_t)", "integer(c_int)"
STAT = "integer(c_int), intent(out), optional :: stat"

# Fortran has no unsigned integers, so they are the signed ones of the same size.
_INTRINSIC = {
    c_type: fortran
    for fortran, c_types in {
        CHARACTER: ("char",),
        "integer(c_int8_t)": ("signed char", "unsigned char", "int8_t", "uint8_t"),
        "integer(c_int16_t)": ("short", "unsigned short", "int16_t", "uint16_t"),
        NARROW: ("int", "unsigned int", "int32_t", "uint32_t"),
        WIDE: (
            *("long", "unsigned long", "long long", "unsigned long long", "int64_t", "uint64_t"),
            *("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"),
        ),
        "real(c_float)": ("float",),
        "real(c_double)": ("double",),
        "real(c_long_double)": ("long double",),
        "complex(c_float_complex)": ("isomem_complexf_t",),
        "complex(c_double_complex)": ("isomem_complexd_t",),
        "logical(c_bool)": ("bool",),
    }.items()
    for c_type in c_types
}
# In one call, the parameters of each group are all WIDE or all NARROW.
_INTEGER_GROUPS = {"size_t": "n", "ptrdiff_t": "n", "long": "v", "uint64_t": "v"}


def is_handle(name: str) -> bool:
    return name in TYPEDEFS and bool(re.fullmatch(r"struct \w+ \*", TYPEDEFS[name].c))


def fortran_type(c_type: str) -> str:
    """The type of a value, in which a pointer is only an address."""
    c_type = c_type.removeprefix("const ")
    if "(*)" in c_type:
        return "type(c_funptr)"
    if c_type.endswith("*"):
        return ADDRESS
    if c_type in TYPEDEFS:
        is_derived = is_handle(c_type) or TYPEDEFS[c_type].members
        return f"type({c_type})" if is_derived else fortran_type(TYPEDEFS[c_type].c)
    if c_type not in _INTRINSIC:
        raise SystemExit(f"the C type {c_type} has no Fortran twin; add one in {__file__}")
    return _INTRINSIC[c_type]


def fortran_name(c_name: str) -> str:
    """Fortran ignores case, so a routine gives way to a constant of its name."""
    return c_name.lstrip("_") + ("_f" if c_name.lower() in _CONSTANTS else "")


class Passing(Enum):
    VALUE = auto()
    OPTIONAL_HANDLE = auto()  # by reference, since bind(c) has no optional values
    WORD = auto()  # one element, by reference
    INTEGER = auto()  # a value that is WIDE in C, and may be NARROW in Fortran
    ARRAY = auto()  # of any rank, by descriptor
    STRING = auto()


CONVERTED = (Passing.OPTIONAL_HANDLE, Passing.ARRAY, Passing.STRING)  # by the glue, in this order


@dataclass(frozen=True)
class Argument:
    name: str
    c: str
    passing: Passing
    type: str  # in Fortran
    optional: bool = False
    count: str = ""  # in C, how many elements it must have at least
    is_used_later: bool = False

    @property
    def is_written(self) -> bool:
        return not self.c.startswith("const ")

    @property
    def declaration(self) -> str:
        # Without `target`, the optimiser may assume that the routine does not keep the address.
        # With intent(out), it may drop the caller's stores to a dest that changes only on a peer.
        # With intent(in), a stream could be given an expression, whose value is gone by then.
        intent = "inout" if self.is_written or self.is_used_later else "in"
        memory = f"intent({intent}), target, asynchronous"
        attributes = {
            Passing.VALUE: "value",
            Passing.OPTIONAL_HANDLE: "intent(in)",
            Passing.WORD: memory,
            Passing.INTEGER: "value",
            Passing.ARRAY: memory,
            Passing.STRING: f"intent({'out' if self.is_written else 'in'})",
        }[self.passing] + (", optional" if self.optional else "")
        rank = "(..)" if self.passing is Passing.ARRAY else ""
        return f"{self.type}, {attributes} :: {self.name}{rank}"


def _is_on_one_word(function: Function) -> bool:
    return all(
        param.c in ("TYPE", "TYPE *", "const TYPE *", "shmem_ctx_t") or param.name in ("pe", "cmp")
        for param in function.params
    )


def _argument(function: Function, param: Param) -> Argument:
    name, c_type = param.name, resolve(param.c, function.type)
    if param.c in _INTEGER_GROUPS:
        return Argument(name, c_type, Passing.INTEGER, WIDE)
    if c_type == "shmemx_memory_t" and param.optional:
        return Argument(name, c_type, Passing.OPTIONAL_HANDLE, fortran_type(c_type), optional=True)
    if not c_type.endswith("*") or param.is_address:
        return Argument(name, c_type, Passing.VALUE, fortran_type(c_type))
    optional = param.optional
    if param.c in ("char *", "const char *"):
        return Argument(name, c_type, Passing.STRING, STRING, optional)
    element = c_type.removeprefix("const ").removesuffix("*").strip().removesuffix("const")
    if element == "void":
        count = room_for(function, name) if function.type.size else bytes_for(function)
        return Argument(name, c_type, Passing.ARRAY, "type(*)", optional, count)
    is_structure = element in TYPEDEFS and TYPEDEFS[element].members and name != "args"
    if is_structure or ("TYPE" in param.c and _is_on_one_word(function)):
        return Argument(name, c_type, Passing.WORD, fortran_type(element), optional)
    spelt = STRING if element == "char" else fortran_type(element)
    return Argument(name, c_type, Passing.ARRAY, spelt, optional, room_for(function, name))


@dataclass(frozen=True)
class Binding:
    """A C function as Fortran calls it."""

    function: Function
    arguments: tuple[Argument, ...]
    suffix: str = ""  # tells the variants of a function apart

    @staticmethod
    def of(function: Function) -> "Binding":
        params = (param for param in function.params if param.name != "...")
        is_later = function.name.endswith("_on_stream")
        arguments = (replace(_argument(function, each), is_used_later=is_later) for each in params)
        return Binding(function, tuple(arguments))

    def variants(self) -> Iterator["Binding"]:
        """Itself, and then the forms in which default integers stand for those of 64 bits."""
        group_of = {
            each.name: _INTEGER_GROUPS[each.c]
            for each in self.arguments
            if each.passing is Passing.INTEGER
        }
        for narrow in map("".join, product(*(("", each) for each in sorted({*group_of.values()})))):
            arguments = tuple(
                replace(each, type=NARROW) if group_of.get(each.name, "-") in narrow else each
                for each in self.arguments
            )
            yield Binding(self.function, arguments, narrow and f"_{narrow}32")

    @property
    def has_stat(self) -> bool:
        """A status that is zero unless an error handler returns is not worth a function."""
        return self.function.routine.result == ZERO

    @property
    def c_result(self) -> str:
        return (
            "void" if self.has_stat else resolve(self.function.routine.result.c, self.function.type)
        )

    @property
    def needs_glue(self) -> bool:
        return (
            self.has_stat
            or bool(self.suffix)
            or len(self.arguments) != len(self.function.params)
            or any(each.passing in CONVERTED for each in self.arguments)
        )

    @property
    def label(self) -> str:
        name = self.function.name
        return f"isomem_f_{name}{self.suffix}" if self.needs_glue else name

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.arguments] + ["stat"] * self.has_stat

    @property
    def declarations(self) -> list[str]:
        return [each.declaration for each in self.arguments] + [STAT] * self.has_stat

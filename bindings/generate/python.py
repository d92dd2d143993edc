"""The raw Python layer: isomem/capi.py, and the stub that gives its types."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bindings.api import FAMILIES
from bindings.api.model import Constant, Function, Param, Typedef

from .c_syntax import resolve, sentence

_HEAD = '''"""Every routine, constant and type of shmem.h and shmemx.h, under its name in C.

Addresses and handles are integers. A pointer argument may also be None, bytes, or a ctypes array,
pointer or function. Generated from bindings/api. Do not edit.
"""
'''
_LAZY_NAMES = """

def __getattr__(name):
    if name in _INITIALIZERS:
        return _INITIALIZERS[name]()
    symbol = _ALIASES.get(name, name)
    entry = _FUNCTIONS.get(symbol) or _FUNCTIONS.get(symbol.removeprefix("p"))
    if entry is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    routine, result, *arguments = entry.split()
    kinds = [None if kind == "None" else getattr(_c, kind) for kind in (result, *arguments)]
    globals()[name] = function = _bind(symbol, kinds[0], kinds[1:], _DOCS[routine])
    return function


def __dir__():
    return sorted({*globals(), *_FUNCTIONS, *_ALIASES, *_INITIALIZERS})
"""
_STUB_IMPORTS = """
import ctypes as _c
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

_Pointer: TypeAlias = int | bytes | _c._CData | _c._CArgObject | _c.Array[Any] | None
"""


class Kind(NamedTuple):
    """How a C type is spelt in ctypes, and what Python sees of it."""

    ctypes: str
    python: str


_ADDRESS = Kind("c_size_t", "int")  # so that NULL is 0, as in the constants, and not None
_POINTER = Kind("c_void_p", "_Pointer")
_TEXT = Kind("c_char_p", "bytes | None")
_SCALARS = {
    "void": Kind("None", "None"),
    "char": Kind("c_char", "bytes"),
    "signed char": Kind("c_byte", "int"),
    "unsigned char": Kind("c_ubyte", "int"),
    "size_t": Kind("c_size_t", "int"),
    "ptrdiff_t": Kind("c_ssize_t", "int"),
    **{c: Kind(f"c_{c.replace(' ', '')}", "float") for c in ("float", "double", "long double")},
    **{
        f"{sign}{c}": Kind(f"c_{sign[:1]}{c.replace(' ', '')}", "int")
        for c in ("short", "int", "long", "long long")
        for sign in ("", "unsigned ")
    },
    **{
        f"{sign}int{bits}_t": Kind(f"c_{sign}int{bits}", "int")
        for bits in (8, 16, 32, 64)
        for sign in ("", "u")
    },
}
_TYPEDEFS = {typedef.name: typedef for family in FAMILIES for typedef in family.typedefs}
_CONSTANTS = [constant for family in FAMILIES for constant in family.constants]
_FUNCTIONS = [function for family in FAMILIES for function in family.functions()]


def _kind(c_type: str, pointer: Kind = _POINTER) -> Kind:
    """Of a type that is passed by value."""
    if c_type in _TYPEDEFS and _TYPEDEFS[c_type].c:
        return _kind(_TYPEDEFS[c_type].c, pointer)
    if "*" in c_type:
        return pointer
    if c_type not in _SCALARS:
        raise SystemExit(f"{__file__} cannot pass a {c_type} by value; pass a pointer to it")
    return _SCALARS[c_type]


def _result(c_type: str) -> Kind:
    return _TEXT if c_type == "const char *" else _kind(c_type, _ADDRESS)


def _spelt(kind: Kind) -> str:
    return "None" if kind.ctypes == "None" else f"_c.{kind.ctypes}"


def _callback(c_type: str) -> str:
    result, _, listed = c_type.partition(" (*)(")
    types = [re.sub(r" ?\w+$", "", param) for param in listed.removesuffix(")").split(", ")]
    types = [each for each in types if each]
    # Characters that come with a length may hold zeros.
    kinds = [
        _ADDRESS if (each, following) == ("const char *", "size_t") else _result(each)
        for each, following in zip(types, [*types[1:], ""], strict=False)
    ]
    return f"_c.CFUNCTYPE({', '.join(map(_spelt, (_result(result), *kinds)))})"


def _member(c_type: str) -> Kind:
    if c_type.endswith("]"):
        element, _, length = c_type.removesuffix("]").partition("[")
        return Kind(f"{_member(element).ctypes} * {length}", "Any")
    if c_type in _TYPEDEFS and (_TYPEDEFS[c_type].members or "(*)" in _TYPEDEFS[c_type].c):
        return Kind(c_type, c_type if _TYPEDEFS[c_type].members else "Any")
    kind = _TEXT if c_type == "const char *" else _kind(c_type, Kind("c_void_p", "int | None"))
    return Kind(_spelt(kind), kind.python)


def _typedef(typedef: Typedef) -> tuple[str, str]:
    """The code and the stub."""
    name = typedef.name
    if "(*)" in typedef.c:
        return f"{name} = {_callback(typedef.c)}", f"{name}: Callable[..., _c._CData]"
    if typedef.c:
        return (f"{name} = {_spelt(_kind(typedef.c))}",) * 2
    head = f"\nclass {name}(_c.Structure):\n    {typedef.doc!r}\n"
    kinds = {member.name: _member(member.c) for member in typedef.members}
    fields = "".join(f"        ({each!r}, {kind.ctypes}),\n" for each, kind in kinds.items())
    types = "".join(f"    {each}: {kind.python}\n" for each, kind in kinds.items())
    return f"{head}    _fields_ = [\n{fields}    ]\n", head + types


def _is_initializer(constant: Constant) -> bool:
    return str(constant.value).startswith("{")


def _structure_of(initializer: Constant) -> Typedef:
    return _TYPEDEFS[f"{initializer.name.removesuffix('INITIALIZER').lower()}t"]


def _value(c_value: int | str) -> str:
    text = str(c_value)
    if text.startswith('"'):
        return f"b{text}"
    if text.endswith("_INITIALIZER"):
        return f"_INITIALIZERS[{text!r}]()"
    return re.sub(r"(?<=\d)U?L*$", "", text).replace("sizeof(", "_c.sizeof(")


def _initial_value(initializer: Constant) -> str:
    """ctypes zeroes a new structure, so only the other members are named."""
    structure = _structure_of(initializer)
    values = str(initializer.value)[1:-1].split(", ")
    given = [
        f"{member.name}={_value(value)}"
        for member, value in zip(structure.members, values, strict=False)
        if value not in ("0", "{0}", "NULL")
    ]
    return f"{structure.name}({', '.join(given)})"


def _constants() -> Iterator[tuple[str, str]]:
    for constant in _CONSTANTS:
        if not _is_initializer(constant):
            for prefix in ("", "_")[: 1 + constant.underscore_alias]:
                yield prefix + constant.name, _value(constant.value)


def _fixed(function: Function) -> list[tuple[Param, Kind]]:
    return [(param, _kind(resolve(param.c, function.type))) for param in function.params if param.c]


def _result_of(function: Function) -> Kind:
    return _result(resolve(function.routine.result.c, function.type))


def _entry(function: Function) -> str:
    kinds = (_result_of(function), *(kind for _, kind in _fixed(function)))
    return " ".join([function.routine.name, *(kind.ctypes for kind in kinds)])


def _stub(function: Function) -> str:
    params = [f"{param.name}_: {kind.python}" for param, kind in _fixed(function)]
    params += ["/"] * bool(params) + ["*rest: Any"] * (len(params) < len(function.params))
    result = "NoReturn" if function.routine.noreturn else _result_of(function).python
    return f"def {function.name}({', '.join(params)}) -> {result}: ..."


def _aliases() -> dict[str, str]:
    return {
        function.name.replace("shmem_", "shmemx_", 1): function.name
        for function in _FUNCTIONS
        if function.routine.shmemx_alias
    }


def _docs() -> dict[str, str]:
    return {
        routine.name: "\n".join(
            [
                f"{sentence(routine.summary)} {routine.doc}\n",
                *(f"{param.name}: {param.doc}" for param in routine.params),
                routine.result.doc,
            ]
        )
        for family in FAMILIES
        for routine in family.routines
    }


def _table(name: str, entries: dict[str, str]) -> str:
    rows = "".join(f"    {key!r}: {value},\n" for key, value in entries.items())
    return f"\n{name} = {{\n{rows}}}"


def _table_of_texts(name: str, entries: dict[str, str]) -> str:
    return _table(name, {key: repr(value) for key, value in entries.items()})


def files() -> Iterator[tuple[str, str]]:
    typedefs = [_typedef(typedef) for typedef in _TYPEDEFS.values()]
    initializers = list(filter(_is_initializer, _CONSTANTS))
    module = [
        f"{_HEAD}\nimport ctypes as _c\n\nfrom isomem._library import bind as _bind\n",
        *(f"{name} = {value}" for name, value in _constants()),
        *(code for code, _ in typedefs),
        _table(
            "_INITIALIZERS", {each.name: f"lambda: {_initial_value(each)}" for each in initializers}
        ),
        _table_of_texts("_FUNCTIONS", {each.name: _entry(each) for each in _FUNCTIONS}),
        _table_of_texts("_ALIASES", _aliases()),
        _table_of_texts("_DOCS", _docs()),
        _LAZY_NAMES,
    ]
    stub = [
        _HEAD + _STUB_IMPORTS,
        *(f"{name}: {'bytes' if value[0] == 'b' else 'int'}" for name, value in _constants()),
        *(types for _, types in typedefs),
        *(f"{each.name}: {_structure_of(each).name}" for each in initializers),
        *map(_stub, _FUNCTIONS),
        *(f"p{function.name} = {function.name}" for function in _FUNCTIONS),
        *(f"{alias} = {name}" for alias, name in _aliases().items()),
    ]
    yield "python/isomem/capi.py", "\n".join(module)
    yield "python/isomem/capi.pyi", "\n".join(stub) + "\n"

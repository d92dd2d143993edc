"""The Fortran module's types and constants."""

import re

from bindings.api.model import Constant, Param, Typedef

from .fortran_arguments import ADDRESS, TYPEDEFS, fortran_type, is_handle
from .fortran_module import Module, indented, procedure


def _zero(spelt: str) -> str:
    known = {ADDRESS: "c_null_ptr", "type(c_funptr)": "c_null_funptr"}
    if spelt.startswith("type("):
        return known.get(spelt, f"{spelt[5:-1]}()")
    return {"character": "c_null_char", "logical": ".false."}.get(spelt.partition("(")[0], "0")


def _component(member: Param) -> str:
    element, *extents = re.split(r"[][]+", member.c.removesuffix("]"))
    spelt = fortran_type(element.strip())
    shape = f"({', '.join(reversed(extents))})" if extents else ""
    return f"{spelt} :: {member.name}{shape} = {_zero(spelt)}"


def _add_structure(module: Module, name: str, components: list[str]) -> None:
    module.declarations += [f"type, bind(c) :: {name}", *indented(components), "end type"]


def _add_handle(module: Module, name: str) -> None:
    _add_structure(module, name, ["integer(c_intptr_t) :: handle = 0"])
    for operator, word in (("==", "equal"), ("/=", "unequal")):
        specific = f"{word}_{name}"
        body = [f"type({name}), intent(in) :: a, b", f"{specific} = a%handle {operator} b%handle"]
        head, *rest = procedure(specific, "ab", body, "logical")
        module.procedures += [f"elemental {head}", *rest]
        module.overload(f"operator({operator})", specific)


def _add_callback(module: Module, typedef: Typedef) -> None:
    """An abstract interface, in which every argument is a value, and a pointer an address."""
    result, listed = typedef.c.removesuffix(")").split("(*)(")
    params = re.findall(r"\s*([^,]+?[ *])(\w+)(?:,|$)", listed)
    body = [f"{fortran_type(c_type.strip())}, value :: {name}" for c_type, name in params]
    spelt = "" if result.strip() == "void" else fortran_type(result.strip())
    head, *rest = procedure(typedef.name, (name for _, name in params), body, spelt)
    interface = [f"{head} bind(c)", "  import", *rest]
    module.declarations += ["abstract interface", *indented(interface), "end interface"]


def add_type(module: Module, typedef: Typedef) -> None:
    if typedef.members:
        _add_structure(module, typedef.name, [_component(each) for each in typedef.members])
    elif is_handle(typedef.name):
        _add_handle(module, typedef.name)
    elif "(*)" in typedef.c:
        _add_callback(module, typedef)
    elif kind := re.fullmatch(r"(?:integer|real)\((\w+)\)", fortran_type(typedef.c)):
        module.declarations.append(f"integer, parameter :: {typedef.name} = {kind[1]}")
    else:
        return
    module.publish(typedef.name)


def _initializer(constant: Constant) -> tuple[str, str]:
    """X_INITIALIZER begins an x_t, whose components are zero unless they are given."""
    name = f"{constant.name.removesuffix('_INITIALIZER').lower()}_t"
    values = [each.strip() for each in str(constant.value)[1:-1].split(",")]
    given = [
        f"{member.name}=" + re.sub(r"sizeof\((\w+)\)", r"storage_size(\1()) / 8", value)
        for member, value in zip(TYPEDEFS[name].members, values, strict=False)
        if value not in ("0", "{0}", "NULL")
    ]
    return f"type({name})", f"{name}({', '.join(given)})"


def _typed_value(constant: Constant) -> tuple[str, str]:
    value = str(constant.value)
    if constant.c:
        return f"type({constant.c})", f"{constant.c}({value})"
    if value.startswith('"'):
        return "character(len=*)", value
    if value.startswith("{"):
        return _initializer(constant)
    digits = value.rstrip("UL")
    if "L" in value:
        return "integer(c_int64_t)", f"{int(digits, 0)}_c_int64_t"
    if "." in value:
        return "real(c_double)", f"{value}_c_double"
    return "integer(c_int)", str(int(digits, 0))


def add_constant(module: Module, constant: Constant) -> None:
    spelt, value = _typed_value(constant)
    module.declarations.append(f"{spelt}, parameter :: {constant.name} = {value}")
    module.publish(constant.name)

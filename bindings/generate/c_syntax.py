"""How the description is spelt in C."""

import re

from bindings.api.model import Function, Param, Type


def declare(c_type: str, name: str) -> str:
    if "(*)" in c_type:
        return c_type.replace("(*)", f"(*{name})")
    if c_type.endswith("]"):
        return c_type.replace("[", f" {name}[")
    return f"{c_type}{name}" if c_type.endswith("*") or not c_type else f"{c_type} {name}"


def resolve(text: str, element_type: Type) -> str:
    return re.sub(r"\bTYPE\b", element_type.c, text)


def parameters(function: Function) -> list[str]:
    declared = [declare(resolve(param.c, function.type), param.name) for param in function.params]
    return declared or ["void"]


def prototype(function: Function, name: str = "") -> str:
    result = resolve(function.routine.result.c, function.type)
    return f"{declare(result, name or function.name)}({', '.join(parameters(function))})"


def arguments(params: tuple[Param, ...]) -> str:
    return ", ".join(param.name for param in params)


def sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."

"""Prints the package's public names, with their parameters and values, for abi/python.txt."""

import enum
import inspect
import re

import isomem
from isomem._meeting import Options

UNPROMISED = ("__repr__", "__reduce__")


def parameters(function):
    words = []
    for each in inspect.signature(function).parameters.values():
        is_keyword = each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)
        if is_keyword and "*" not in words:
            words.append("*")
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            words.append("...=" if each.kind == each.VAR_POSITIONAL else "**")
        else:
            name = each.name + "/" * (each.kind == each.POSITIONAL_ONLY)
            words.append(name if each.default is each.empty else f"{name}={literal(each.default)}")
    return f"({', '.join(words)})"


def literal(value):
    if isinstance(value, enum.Enum):
        return value.name
    if inspect.isclass(value):
        return value.__name__
    if isinstance(value, tuple) and not value:
        return "()"
    return repr(value) if value is None or type(value) in (bool, int, float, str) else ""


def promise_of(name, value):
    value = getattr(value, "__func__", value)
    if inspect.isfunction(value):
        return parameters(value)
    return f"= {literal(value)}" if literal(value) and "version" not in name.lower() else ""


def members_of(public_class):
    """With those of the package's own base classes, and the attributes that methods set."""
    for base in reversed(public_class.__mro__):
        if not base.__module__.startswith("isomem") or issubclass(base, enum.Enum):
            continue
        source = inspect.getsource(base)
        names = [*re.findall(r"self\.([a-z]\w*)(?::[^=\n]+)? = ", source), *base.__annotations__]
        yield from ((name, "") for name in names if name[0] != "_")
        for name, value in vars(base).items():
            if name[0] != "_" or (name in ("__init__", "__call__") and inspect.isfunction(value)):
                yield name, promise_of(name, value)
            elif name.endswith("__") and name not in UNPROMISED and f"def {name}(" in source:
                yield name, ""  # the interpreter calls it, so its parameters are nobody's concern


for name in Options.__annotations__:
    print(f"init:{name}")

for name in isomem.__all__:
    value = getattr(isomem, name)
    if not inspect.isclass(value):
        print(name, promise_of(name, value))
        continue
    print(name)
    for base in value.__mro__[1:]:
        if issubclass(base, Exception) and base is not Exception:
            print(f"{name}:{base.__name__}")
    if issubclass(value, enum.Enum):
        for member, each in value.__members__.items():
            print(f"{name}.{member} = {each.value!r}")
    for member, promise in dict(members_of(value)).items():
        print(f"{name}.{member}", promise)

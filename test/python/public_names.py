"""Prints the package's public names, with their parameters and values, as abi/python.txt has them."""

import enum
import inspect
import re

import isomem
from isomem._meeting import Options


def parameters(function):
    words = []
    for each in inspect.signature(function).parameters.values():
        is_keyword = each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)
        if is_keyword and "*" not in words:
            words.append("*")
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            words.append("...=" if each.kind == each.VAR_POSITIONAL else "**")
        elif each.default is each.empty:
            words.append(each.name)
        else:
            words.append(f"{each.name}={literal(each.default)}")
    return f"({', '.join(words)})"


def literal(value):
    if isinstance(value, enum.Enum):
        return value.name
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
            # The interpreter adds special methods of its own, which differ between its versions.
            if name[0] != "_" or (name.endswith("__") and f"def {name}(" in source):
                yield name, promise_of(name, value)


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
    for member, promise in members_of(value):
        print(f"{name}.{member}", promise)

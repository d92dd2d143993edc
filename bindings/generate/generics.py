"""The type-generic names: _Generic macros for C11 and overloads for C++."""

from bindings.api.model import UNTYPED, Function, Routine

from .c_syntax import arguments, prototype, resolve


def _distinct(routine: Routine, *, with_context: bool) -> list[Function]:
    """One function for each C type: a typedef such as int64_t must not repeat long."""
    chosen: dict[str, Function] = {}
    for function in routine.functions():
        if function.with_context == with_context and not function.type.size:
            chosen.setdefault(function.type.same_as or function.type.c, function)
    return list(chosen.values())


def _associations(functions: list[Function], position: int) -> list[str]:
    cases = []
    for function in functions:
        if function.type is UNTYPED:
            cases.append(f"default: {function.name}")
            continue
        pointer = resolve(function.routine.params[position].c, function.type)
        for spelling in dict.fromkeys((pointer.removeprefix("const "), pointer)):
            cases.append(f"{spelling}: {function.name}")
    return cases


def macro(routine: Routine) -> str:
    """Selects on the first typed pointer, which a context or a team moves to second place."""
    position = 1 if routine.params[0].c == "shmem_team_t" else 0
    cases = _associations(_distinct(routine, with_context=False), position)
    if routine.context:
        inner = _associations(_distinct(routine, with_context=True), position)
        if routine.forms:
            # The inner selection must also compile when the first argument is no context.
            inner.append("default: isomem_unsupported_type")
        second = ", \\\n        ".join(inner)
        cases.insert(0, f"shmem_ctx_t: _Generic(ISOMEM_SECOND(__VA_ARGS__), \\\n        {second})")
    selector = "ISOMEM_SECOND" if position else "ISOMEM_FIRST"
    lines = ", \\\n    ".join(cases)
    return (
        f"#define {routine.name}(...) _Generic({selector}(__VA_ARGS__), \\\n"
        f"    {lines})(__VA_ARGS__)"
    )


def overloads(routine: Routine) -> str:
    functions = _distinct(routine, with_context=False) + _distinct(routine, with_context=True)
    in_c = {prototype(each) for each in routine.functions() if each.name == routine.name}
    return "\n".join(
        f"inline {prototype(function, routine.name)}"
        f" {{ return {function.name}({arguments(function.params)}); }}"
        for function in functions
        if prototype(function, routine.name) not in in_c
    )

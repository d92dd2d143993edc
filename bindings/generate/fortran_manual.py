"""How a routine's manual page shows its Fortran form."""

import textwrap

from bindings.api.model import Routine

from .fortran import overloads
from .fortran_arguments import STAT, Argument, Binding, Passing, fortran_name, fortran_type


def _declaration(argument: Argument, *, is_element: bool) -> str:
    spelt = "TYPE" if is_element else argument.type
    if argument.passing is Passing.INTEGER:
        spelt = "integer(c_int or c_int64_t)"
    optional = ", optional" * argument.optional
    return f"{spelt}{optional} :: {argument.name}{'(..)' * (argument.passing is Passing.ARRAY)}"


def synopsis(routine: Routine) -> list[str]:
    """The generic name if there is one, and else the first specific name."""
    generic = overloads(routine)
    function = (generic or list(routine.functions()))[0]
    binding = Binding.of(function)
    has_types = bool(generic and routine.forms)
    elements = {param.name for param in function.params if has_types and "TYPE" in param.c}

    listed = "[ctx,] " * routine.context + ", ".join(each.name for each in binding.arguments)
    listed = "[ctx]" if listed == "[ctx,] " else listed + " [, stat]" * binding.has_stat
    call = f"\\fB{fortran_name(routine.name if generic else function.name)}\\fP({listed})"
    declarations = [_declaration(a, is_element=a.name in elements) for a in binding.arguments]
    declarations += [STAT] * binding.has_stat
    if binding.c_result == "void":
        call = f"call {call}"
    else:
        call = f"result = {call}"
        spelt = (
            "TYPE" if has_types and routine.result.c == "TYPE" else fortran_type(binding.c_result)
        )
        is_text = binding.c_result == "const char *"
        declarations.append(f"{'character(len=:)' if is_text else spelt} :: result")
    return [
        "use shmem",
        *textwrap.wrap(call, 74, subsequent_indent="    "),
        *(f"  {each}" for each in declarations),
    ]

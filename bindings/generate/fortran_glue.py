"""The C functions between the Fortran module and the routines whose arguments need converting."""

from collections.abc import Iterator

from .c_syntax import declare
from .fortran_arguments import CONVERTED, NARROW, Argument, Binding, Passing


def _conversion(binding: Binding, argument: Argument) -> str:
    given = f"&call, {argument.name}_"
    if argument.passing is Passing.STRING:
        return f"char* {argument.name} = isomem_string({given});"
    if argument.passing is Passing.OPTIONAL_HANDLE:
        return f"{argument.c} {argument.name} = {argument.name}_ ? *{argument.name}_ : NULL;"
    if argument.optional:
        given = f"&call, isomem_if_present({argument.name}_)"
    is_untyped = argument.c.endswith("void *")
    size = binding.function.type.size or (1 if is_untyped else f"sizeof *{argument.name}")
    least = f"{argument.count}, {size}" if argument.count else "0, 1"
    address = f'isomem_address({given}, "{argument.name}", {least})'
    return f"{declare(argument.c, argument.name)} = {address};"


def _body(binding: Binding) -> Iterator[str]:
    function = binding.function
    is_collective = any(
        each.c == "shmem_team_t" or each.name == "pSync" for each in function.params
    )
    is_collective |= function.routine.call.startswith(("allocate", "reallocate"))
    yield f'Call call = {{"{function.name}", {str(is_collective).lower()}, false}};'
    for each in binding.arguments:
        if each.passing is Passing.INTEGER and each.c == "size_t":
            yield f'isomem_check_count(&call, {each.name}, "{each.name}");'
    for passing in CONVERTED:
        yield from (_conversion(binding, a) for a in binding.arguments if a.passing is passing)

    call = f"({function.name})({', '.join(each.name for each in binding.arguments)})"
    result = function.routine.result
    if result.c == "void":
        yield f"if (!call.refused) {call};"
    else:
        c_type = "int" if binding.has_stat else binding.c_result
        refused = "SHMEMX_ERROR_MISUSE" if result.is_status else "{0}"
        yield f"{declare(c_type, 'result')} = {refused};"
        yield f"if (!call.refused) result = {call};"
    for each in binding.arguments:
        if each.passing is Passing.STRING:
            written = f"{each.name}_" if each.is_written else "NULL"
            yield f"isomem_end_string({each.name}, {written});"
    if binding.has_stat:
        yield "if (stat != NULL) *stat = result;"
    elif result.c != "void":
        yield "return result;"


def _parameters(binding: Binding) -> dict[str, str]:
    """The C type of each."""
    parameters = {}
    for each in binding.arguments:
        if each.passing in (Passing.ARRAY, Passing.STRING):
            parameters[f"{each.name}_"] = "Argument"
        elif each.passing is Passing.OPTIONAL_HANDLE:
            parameters[f"{each.name}_"] = f"const {each.c} *"
        else:
            is_narrowed = each.passing is Passing.INTEGER and each.type == NARROW
            parameters[each.name] = "int" if is_narrowed else each.c
    return parameters | ({"stat": "int *"} if binding.has_stat else {})


def definition(binding: Binding) -> str:
    parameters = _parameters(binding)
    if binding.suffix:
        call = f"({Binding.of(binding.function).label})({', '.join(parameters)});"
        lines = [call if binding.c_result == "void" else f"return {call}"]
    else:
        lines = list(_body(binding))
    listed = ", ".join(declare(c_type, name) for name, c_type in parameters.items())
    body = "".join(f"    {line}\n" for line in lines)
    return f"{declare(binding.c_result, binding.label)}({listed}) {{\n{body}}}\n"


def alias(label: str, binding: Binding) -> str:
    """Fortran wants a label for each interface, even if the C function is the same."""
    return f'__typeof__({binding.label}) {label} __attribute__((alias("{binding.label}")));\n'


def source(definitions: list[str]) -> str:
    return (
        "// Generated from bindings/api. Do not edit.\n"
        '#include <pshmem.h>\n#include <shmemx.h>\n\n#include "arguments.h"\n\n'
        + "".join(definitions)
    )

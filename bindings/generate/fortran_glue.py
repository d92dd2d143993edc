"""The C functions between the Fortran module and the routines whose arguments need converting."""

from collections.abc import Iterator

from .c_syntax import declare
from .fortran_arguments import Argument, Binding, Passing


def _conversion(binding: Binding, argument: Argument) -> str:
    given = f"&call, {argument.name}_"
    if argument.passing is Passing.STRING:
        return f"char* {argument.name} = isomem_string({given});"
    if argument.passing is Passing.INTEGER:
        reader = "isomem_count" if argument.c == "size_t" else "isomem_integer"
        return f'{argument.c} {argument.name} = {reader}({given}, "{argument.name}");'
    size = binding.function.type.size or f"sizeof *{argument.name}"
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
    for passing in (Passing.INTEGER, Passing.ARRAY, Passing.STRING):
        yield from (_conversion(binding, a) for a in binding.arguments if a.passing is passing)

    call = f"({function.name})({', '.join(each.name for each in binding.arguments)})"
    result = function.routine.result
    if result.c == "void":
        yield f"if (!call.refused) {call};"
    else:
        c_type = "int" if binding.has_stat else binding.c_result
        is_status = result.c == "int" and result.doc.startswith("Zero")
        yield f"{declare(c_type, 'result')} = {'SHMEMX_ERROR_MISUSE' if is_status else '{0}'};"
        yield f"if (!call.refused) result = {call};"
    for each in binding.arguments:
        if each.passing is Passing.STRING:
            written = f"{each.name}_" if each.is_written else "NULL"
            yield f"isomem_end_string({each.name}, {written});"
    if binding.has_stat:
        yield "if (stat != NULL) *stat = result;"
    elif result.c != "void":
        yield "return result;"


def definition(binding: Binding) -> str:
    parameters = [
        declare(each.c, each.name)
        if each.passing in (Passing.VALUE, Passing.WORD)
        else f"Argument {each.name}_"
        for each in binding.arguments
    ] + ["int* stat"] * binding.has_stat
    body = "".join(f"    {line}\n" for line in _body(binding))
    return f"{declare(binding.c_result, binding.label)}({', '.join(parameters)}) {{\n{body}}}\n"


def alias(label: str, binding: Binding) -> str:
    """Fortran wants a label for each interface, even if the C function is the same."""
    return f'__typeof__({binding.label}) {label} __attribute__((alias("{binding.label}")));\n'


def source(definitions: list[str]) -> str:
    return (
        "// Generated from bindings/api. Do not edit.\n"
        '#include <shmemx.h>\n\n#include "arguments.h"\n\n' + "".join(definitions)
    )

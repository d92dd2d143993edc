"""The Fortran module: an interface for each C function, and a generic name for each routine."""

from collections.abc import Iterator
from pathlib import Path
from string import Template

from bindings.api import FAMILIES, types
from bindings.api.model import UNTYPED, Function, Routine

from . import fortran_data, fortran_extras, fortran_glue, fortran_include
from .fortran_arguments import CHARACTER, Binding, fortran_name, fortran_type
from .fortran_module import Module, procedure


def _add_function(module: Module, function: Function) -> list[str]:
    """Gives the names of its variants. The function's name is generic if there are several."""
    public = fortran_name(function.name)
    module.publish(public)
    variants = {f"{public}{each.suffix}": each for each in Binding.of(function).variants()}
    for name, binding in variants.items():
        if binding.needs_glue:
            module.glue.append(fortran_glue.definition(binding))
        if binding.c_result == "const char *":
            module.add_interface(f"raw_{name}", binding.label, binding)
            text = f"{name} = shmemx_string(raw_{name}({', '.join(binding.names)}))"
            module.procedures += procedure(
                name, binding.names, [*binding.declarations, text], "character(len=:), allocatable"
            )
        else:
            module.add_interface(name, binding.label, binding)
        if len(variants) > 1:
            module.overload(public, name)
    return list(variants)


def overloads(routine: Routine) -> list[Function]:
    """The C functions under the routine's generic name: one for each Fortran type."""
    takes_text = fortran_extras.moves_bits(routine) or routine.name in ("shmem_p", "shmem_g")
    chosen: dict[tuple[bool, str], Function] = {}
    # A function that has the generic name itself must be among them.
    for function in sorted(routine.functions(), key=lambda each: each.name != routine.name):
        element = function.type
        if element.size or element in types.HALVES or element.element.startswith("uint"):
            continue
        spelt = "" if element is UNTYPED else fortran_type(element.c)
        if spelt != CHARACTER or takes_text:
            chosen.setdefault((function.with_context, spelt), function)
    return list(chosen.values()) if len(chosen) > 1 else []


def _add_routine(module: Module, routine: Routine) -> None:
    variants = {function.name: _add_function(module, function) for function in routine.functions()}
    for function in overloads(routine):
        module.publish(fortran_name(routine.name))
        for specific in variants[function.name]:
            module.overload(fortran_name(routine.name), specific)
    if fortran_extras.moves_bits(routine):
        fortran_extras.add_movers(module, routine)


def files(root: Path) -> Iterator[tuple[str, str]]:
    module = Module()
    for family in FAMILIES:
        for typedef in family.typedefs:
            fortran_data.add_type(module, typedef)
    for family in FAMILIES:
        for constant in family.constants:
            fortran_data.add_constant(module, constant)
        for routine in family.routines:
            _add_routine(module, routine)
    fortran_extras.add_single_elements(module)
    fortran_extras.add_allocation(module)

    template = (root / "bindings" / "fortran" / "shmem.f90.in").read_text(encoding="utf-8")
    yield "fortran/shmem.f90", Template(template).substitute(module.fields())
    yield "fortran/glue.c", fortran_glue.source(module.glue)
    yield from fortran_include.files()

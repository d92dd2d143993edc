"""The Fortran module: an interface for each C function, and a generic name for each routine."""

from collections.abc import Iterator
from pathlib import Path
from string import Template

from bindings.api import FAMILIES, types
from bindings.api.model import UNTYPED, Function, Routine

from . import fortran_data, fortran_extras, fortran_glue, fortran_include
from .fortran_arguments import CHARACTER, Binding, fortran_name, fortran_type
from .fortran_module import Module, procedure

_ROUTINES = {routine.name: routine for family in FAMILIES for routine in family.routines}


def _add_interface(module: Module, name: str, label: str, binding: Binding) -> None:
    # Each has a body of its own: given procedure(interface), gfortran 12 passes no descriptors.
    result = "" if binding.c_result == "void" else fortran_type(binding.c_result)
    head, *rest = procedure(name, binding.names, binding.declarations, result)
    module.interfaces += [f"{head} bind(c, name='{label}')", "  import", *rest]


def _add_function(module: Module, binding: Binding) -> None:
    name = fortran_name(binding.function.name)
    module.publish(name)
    if binding.c_result != "const char *":
        _add_interface(module, name, binding.label, binding)
        return
    _add_interface(module, f"raw_{name}", binding.label, binding)
    body = [
        *binding.declarations,
        f"{name} = shmemx_string(raw_{name}({', '.join(binding.names)}))",
    ]
    module.procedures += procedure(name, binding.names, body, "character(len=:), allocatable")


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


def _add_movers(module: Module, glue: list[str], routine: Routine) -> None:
    """Adds the complex and logical operands to a generic name."""
    generic = fortran_name(routine.name)
    for specific, label, binding in fortran_extras.complex_movers(routine, glue):
        _add_interface(module, specific, label, binding)
        module.overload(generic, specific)
    for specific, binding in fortran_extras.logical_movers(routine, _ROUTINES):
        glue.append(fortran_glue.alias(f"isomem_f_{specific}", binding))
        raw = f"raw_{specific}"
        _add_interface(module, raw, f"isomem_f_{specific}", fortran_extras.untyped(binding))
        fortran_extras.add_logical_mover(module, specific, binding, raw)
        module.overload(generic, specific)


def _add_routine(module: Module, glue: list[str], routine: Routine) -> None:
    for binding in map(Binding.of, routine.functions()):
        _add_function(module, binding)
        if binding.needs_glue:
            glue.append(fortran_glue.definition(binding))
    for function in overloads(routine):
        module.publish(fortran_name(routine.name))
        module.overload(fortran_name(routine.name), fortran_name(function.name))
    if fortran_extras.moves_bits(routine):
        _add_movers(module, glue, routine)


def files(root: Path) -> Iterator[tuple[str, str]]:
    module = Module()
    glue: list[str] = []
    for family in FAMILIES:
        for typedef in family.typedefs:
            fortran_data.add_type(module, typedef)
    for family in FAMILIES:
        for constant in family.constants:
            fortran_data.add_constant(module, constant)
        for routine in family.routines:
            _add_routine(module, glue, routine)
    fortran_extras.add_single_elements(module)
    fortran_extras.add_allocation(module)

    template = (root / "bindings" / "fortran" / "shmem.f90.in").read_text(encoding="utf-8")
    yield "fortran/shmem.f90", Template(template).substitute(module.fields())
    yield "fortran/glue.c", fortran_glue.source(glue)
    yield from fortran_include.files()

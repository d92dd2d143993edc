"""The public headers, from their templates in include/."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from string import Template

from bindings.api import FAMILIES
from bindings.api.model import Constant, Family, Function, Routine, Typedef

from . import generics
from .c_syntax import declare, prototype, sentence


def _comment(paragraphs: list[str]) -> str:
    lines = [line for text in paragraphs for line in textwrap.wrap(text, 96) or [""]]
    return "\n".join(["/**", *(f" * {line}".rstrip() for line in lines), " */"])


def _typedef(typedef: Typedef) -> str:
    if typedef.c:
        return f"/** {typedef.doc} */\ntypedef {declare(typedef.c, typedef.name)};"
    members = "".join(
        f"    {declare(member.c, member.name)}; /**< {member.doc} */\n"
        for member in typedef.members
    )
    return f"/** {typedef.doc} */\ntypedef struct {{\n{members}}} {typedef.name};"


def _constant(constant: Constant) -> str:
    value = f"ISOMEM_HANDLE({constant.c}, {constant.value})" if constant.c else constant.value
    text = f"/** {constant.doc} */\n#define {constant.name} {value}"
    return text + (f"\n#define _{constant.name} {value}" if constant.underscore_alias else "")


def _documentation(function: Function) -> str:
    routine = function.routine
    paragraphs = [f"@brief {sentence(routine.summary)}", "", routine.doc]
    paragraphs += [f"@param {param.name} {param.doc}" for param in function.params]
    if routine.result.doc:
        paragraphs.append(f"@return {routine.result.doc}")
    if routine.replacement:
        paragraphs.append(f"@deprecated Use {routine.replacement}.")
    return _comment(paragraphs)


def _declarations(routine: Routine) -> Iterator[str]:
    attributes = "ISOMEM_API ISOMEM_NORETURN " if routine.noreturn else "ISOMEM_API "
    if routine.replacement:
        attributes += f'ISOMEM_DEPRECATED("{routine.replacement}") '
    documented: dict[bool, str] = {}
    for function in routine.functions():
        first = documented.setdefault(function.with_context, function.name)
        yield _documentation(function) if first == function.name else f"/** @copydoc {first} */"
        yield f"{attributes}{prototype(function)};"


def _section(family: Family) -> str:
    parts = [f"/** @defgroup {family.name} {family.title}\n * @{{ */"]
    parts += [_constant(constant) for constant in family.constants]
    parts += ["\n".join(_declarations(routine)) for routine in family.routines]
    return "\n\n".join([*parts, "/** @} */"])


def _shmemx_aliases() -> Iterator[str]:
    for family in FAMILIES:
        for routine in family.routines:
            if routine.shmemx_alias:
                names = [routine.name, *(function.name for function in routine.functions())]
                for name in dict.fromkeys(names):
                    yield f"#define {name.replace('shmem_', 'shmemx_', 1)} {name}"


def _fields(header: str) -> dict[str, str]:
    families = [family for family in FAMILIES if family.header == header]
    generic = [routine for family in families for routine in family.routines if routine.generic]
    typedefs = [_typedef(typedef) for family in families for typedef in family.typedefs]
    return {
        "declarations": "\n\n".join([*typedefs, *(_section(family) for family in families)]),
        "macros": "\n\n".join(generics.macro(routine) for routine in generic),
        "overloads": "\n\n".join(generics.overloads(routine) for routine in generic),
        "aliases": "\n".join(_shmemx_aliases()),
        "twins": "\n".join(
            f"{'ISOMEM_NORETURN ' if function.routine.noreturn else ''}"
            f"{prototype(function, f'p{function.name}')};"
            for family in families
            for function in family.functions()
        ),
    }


def files(root: Path) -> Iterator[tuple[str, str]]:
    for header in ("shmem.h", "shmemx.h"):
        fields = _fields(header)
        for name in (header, f"p{header}"):
            template = Template((root / "include" / f"{name}.in").read_text(encoding="utf-8"))
            yield f"include/{name}", template.substitute(fields)
        yield f"include/mpp/{header}", f'/* The old place of {header}. */\n#include "../{header}"\n'

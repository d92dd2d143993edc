"""The manual pages: one for each routine, a link for each of its other names, and the settings."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import Template

from bindings.api import FAMILIES, SETTINGS
from bindings.api.model import CONTEXT, Family, Function, Routine, Type

from . import fortran_manual
from .c_syntax import declare, parameters, resolve

_DATE = "2026-12-25"


def _text(prose: str) -> list[str]:
    """Each sentence starts a line, as roff expects."""
    escaped = prose.replace("\\", "\\e")
    return [
        f"\\&{line}" if line[0] in ".'" else line
        for sentence in re.split(r"(?<=\.) (?=\S)", escaped)
        for line in textwrap.wrap(sentence, 76, break_on_hyphens=False)
    ]


def _synopsis(function: Function, name: str) -> list[str]:
    head = declare(resolve(function.routine.result.c, function.type), f"\\fB{name}\\fP")
    # Unbreakable spaces keep each parameter on one line.
    listed = ", ".join(each.replace(" ", "\0") for each in parameters(function))
    lines = textwrap.wrap(f"{head}({listed});", 74, subsequent_indent="    ")
    return [line.replace("\0", " ") for line in lines]


def _patterns(routine: Routine) -> Iterator[tuple[Function, str]]:
    """The prototypes to show, in which TYPE and SIZE stand for whole lists."""
    any_type, any_size = Type("TYPENAME", "TYPE"), Type("SIZE", "void")
    shown: dict[str, Function] = {}
    for function in routine.functions():
        pattern = function
        if function.type.name.isdigit():
            pattern = replace(function, type=any_size)
        elif "{}" in function.pattern and not function.type.size:
            pattern = replace(function, type=any_type)
        shown.setdefault(pattern.name, pattern)
    yield from ((function, name) for name, function in shown.items())
    if routine.generic:
        first = next(routine.functions())
        for with_context in (False, True) if routine.context else (False,):
            if routine.forms or with_context:
                yield replace(first, type=any_type, with_context=with_context), routine.name


def _type_lists(routine: Routine) -> Iterator[str]:
    listed = [each for form, types in routine.forms.items() if "{}" in form for each in types]
    typed = [each for each in listed if not each.size]
    sizes = [each.name for each in listed if each.name.isdigit()]
    if typed:
        spelt = {"isomem_complexf_t": "float _Complex", "isomem_complexd_t": "double _Complex"}
        pairs = (f"{each.name} ({spelt.get(each.c, each.c)})" for each in typed)
        yield f"TYPENAME (TYPE) is one of {', '.join(pairs)}."
    if sizes:
        yield f"SIZE is the bits in an element: {', '.join(sizes)}."
    if routine.generic:
        yield f"In C11 and C++, {routine.name} chooses the form that suits its arguments."


def _page(family: Family, routine: Routine) -> str:
    lines = [f'.TH {routine.name.upper()} 3 {_DATE} Isomem "Isomem Manual"', ".SH NAME"]
    lines += [f"{routine.name} \\- {routine.summary}", ".SH SYNOPSIS", ".nf"]
    lines.append(f"#include <{family.header}>")
    for function, name in _patterns(routine):
        lines += [".sp", *_synopsis(function, name)]
    lines.append(".fi")
    for paragraph in _type_lists(routine):
        lines += [".PP", *_text(paragraph)]
    lines += [".SS Fortran", ".nf", *fortran_manual.synopsis(routine), ".fi"]
    lines += [".SH DESCRIPTION", *_text(routine.doc)]
    if routine.replacement:
        lines += [".PP", *_text(f"Deprecated: use {routine.replacement}.")]
    for param in ((CONTEXT,) if routine.context else ()) + routine.params:
        lines += [".TP", f".I {param.name}", *_text(param.doc)]
    if routine.result.doc:
        lines += [".SH RETURN VALUE", *_text(routine.result.doc)]
    return "\n".join([*lines, ".SH SEE ALSO", ".BR isomem (7)", ""])


def _overview(root: Path) -> str:
    settings: list[str] = []
    for setting in SETTINGS:
        also = f" If it is unset, {' or '.join(setting.aliases)} is read." * bool(setting.aliases)
        facts = f" Values: {setting.values}. Default: {setting.default}."
        settings += [".TP", f".B {setting.name}", *_text(setting.doc + also + facts)]
    routines: list[str] = []
    for family in FAMILIES:
        routines.append(f".SS {family.title}")
        for routine in family.routines:
            routines += [".TP", f".BR {routine.name} (3)", *_text(routine.summary)]
    template = Template((root / "man" / "isomem.7.in").read_text(encoding="utf-8"))
    return template.substitute(settings="\n".join(settings), routines="\n".join(routines))


def files(root: Path) -> Iterator[tuple[str, str]]:
    yield "man7/isomem.7", _overview(root)
    for family in FAMILIES:
        for routine in family.routines:
            yield f"man3/{routine.name}.3", _page(family, routine)
            for function in routine.functions():
                if function.name != routine.name:
                    yield f"man3/{function.name}.3", f".so man3/{routine.name}.3\n"

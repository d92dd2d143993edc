"""The library's generated sources: entry points, exported names and the table of settings."""

import json
import re
from collections.abc import Iterator

from bindings.api import FAMILIES, SETTINGS, fortran14
from bindings.api.model import Family, Function

from .c_syntax import prototype

_NOTICE = "Generated from bindings/api. Do not edit."
_EXPORTED_FAMILIES = (*FAMILIES, fortran14.FAMILY)


def _entry_point(function: Function) -> str:
    """The twin holds the code; the plain name is weak, so that a profiler can replace it."""
    words = {
        "ROUTINE": f'"{function.name.rstrip("_")}"',
        "CTX": "ctx" if function.with_context else "SHMEM_CTX_DEFAULT",
        "TYPE": f"std::type_identity_t<{function.type.c}>",
        "SIZE": function.type.sizeof,
        "ELEMENT": f"Element::{function.type.element}",
    }
    call = re.sub(r"\b[A-Z]+\b", lambda word: words.get(word[0], word[0]), function.routine.call)
    keyword = "" if function.routine.result.c == "void" else "return "
    twin = f"p{function.name}"
    return (
        f"{prototype(function, twin)} {{ {keyword}capi::{call}; }}\n"
        f'[[gnu::weak, gnu::alias("{twin}")]] {prototype(function)};\n'
    )


def _entry_points(family: Family) -> str:
    return (
        f"// {_NOTICE}\n"
        f'#include "capi/{family.name}.hpp"\n\n'
        "using namespace isomem;\nusing namespace isomem::capi;\n\n"
        f'extern "C" {{\n{"".join(_entry_point(each) for each in family.functions())}}}\n'
    )


def _version_script() -> str:
    names = "".join(
        f"    {function.name};\n    p{function.name};\n"
        for family in _EXPORTED_FAMILIES
        for function in family.functions()
    )
    names += "    isomem_refuse;\n"  # for the Fortran module
    return f"/* {_NOTICE} */\nISOMEM_1.0 {{\n  global:\n{names}  local: *;\n}};\n"


def _settings_table() -> str:
    rows = []
    for setting in SETTINGS:
        names = ", ".join(json.dumps(name) for name in (setting.name, *setting.aliases))
        texts = ", ".join(map(json.dumps, (setting.values, setting.default, setting.doc)))
        texts += ", true" * setting.secret
        rows.append(f"inline constexpr Setting {setting.name.lower()}{{{{{names}}}, {texts}}};\n")
    addresses = ", ".join(f"&{setting.name.lower()}" for setting in SETTINGS)
    return f"// {_NOTICE}\n{''.join(rows)}inline constexpr std::array all{{{addresses}}};\n"


def files() -> Iterator[tuple[str, str]]:
    for family in _EXPORTED_FAMILIES:
        yield f"src/entry_{family.name}.cpp", _entry_points(family)
    yield "src/libisomem.map", _version_script()
    yield "src/settings.inc", _settings_table()

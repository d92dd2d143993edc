"""Describes a build's public interface as abi/ records it, and says what a change would break.

A list of names maps each to what is promised about it: a value, parameters in brackets, or nothing.
"""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from bindings.api import FAMILIES, SETTINGS, fortran14
from bindings.generate.c_syntax import prototype
from jobs import ROOT, output_of

RECORDS = ROOT / "abi"
FUNCTIONS = [each for family in (*FAMILIES, fortran14.FAMILY) for each in family.functions()]

Names = dict[str, str]


def read_names(text: str) -> Names:
    return {name: rest for name, _, rest in (line.partition(" ") for line in text.splitlines())}


def format_names(names: Names) -> str:
    return "".join(f"{name} {rest}".rstrip() + "\n" for name, rest in sorted(names.items()))


def _still_takes(old: str, new: str) -> bool:
    """Whether every call still fits. `=` marks what may be omitted, and `*` the keywords' start."""

    def split(listed):
        by_place, _, by_name = f", {listed[1:-1]}".partition(", *")
        return [[word for word in part.split(", ") if word] for part in (by_place, by_name)]

    def keeps(before, after):
        return after == before or after.partition("=")[0] == before

    (old_places, old_keywords), (places, keywords) = split(old), split(new)
    added = places[len(old_places) :]
    added += [word for word in keywords if not any(keeps(each, word) for each in old_keywords)]
    return (
        len(places) >= len(old_places)
        and all(map(keeps, old_places, places))
        and all(any(keeps(each, word) for word in keywords) for each in old_keywords)
        and all("=" in word or word.startswith("*") for word in added)
    )


def broken_names(recorded: Names, present: Names) -> list[str]:
    broken = []
    for name, old in recorded.items():
        if (new := present.get(name)) is None:
            broken.append(f"{name} is gone")
        elif new != old and not (old[:1] == new[:1] == "(" and _still_takes(old, new)):
            broken.append(f"{name} was {old} and is now {new}")
    return broken


def c_names(headers: Path, oshrun: Path) -> Names:
    """What libabigail does not see: macros, settings and flags."""
    macros = output_of("cc", "-std=c11", "-E", "-dM", f"-I{headers}", headers / "shmemx.h")
    names = {}
    for name, value in re.findall(r"^#define (_?(?:shmem|SHMEM)\w+)\S* ?(.*)", macros, re.M):
        # A version grows with the library, and an initializer with its structure.
        is_fixed = name.isupper() and not name.endswith(("_VERSION", "_INITIALIZER"))
        names[name] = f"= {value}" if is_fixed else ""
    names |= {f"${name}": "" for setting in SETTINGS for name in (setting.name, *setting.aliases)}
    for_mpi = re.findall(
        r"^static inline (.*?(\w+)\(.*\)) {", (headers / "shmemx_mpi.h").read_text(), re.M
    )
    names |= {name: f"= {declared}" for declared, name in for_mpi}
    columns = re.findall(r"^  (-.*?)(?:  |$)", output_of(oshrun, "--help"), re.M)
    return names | {f"oshrun:{flag}": "" for flag in re.findall(r"-[-\w]+", " ".join(columns))}


def fortran_names(module: str, include_file: str) -> Names:
    """Each way to call a procedure counts as a name, and a type's components as parameters."""
    text = re.sub(r"&\n\s*", "", module)
    promised = {name: f"= {value}" for name, value in _FORTRAN_CONSTANT.findall(text)}
    for name, body in _FORTRAN_TYPE.findall(text):
        members = re.findall(r"^ *(\S+) :: (\S+)( =)?", body, re.M)
        words = (f"{member}:{kind}{default.strip()}" for kind, member, default in members)
        promised[name] = f"({', '.join(words)})"
    calls = {name: _fortran_call(*rest) for name, *rest in _FORTRAN_PROCEDURE.findall(text)}
    generics = {name: re.findall(r"\w+", body) for name, body in _FORTRAN_GENERIC.findall(text)}

    names = {}
    for name in ", ".join(re.findall(r"^ *public :: (.*)", text, re.M)).split(", "):
        forms = [name + calls[each] for each in generics.get(name, [name]) if each in calls]
        names |= dict.fromkeys(forms, "") or {name: promised.get(name, "")}
    included = re.findall(r"parameter \((?!\w+_VERSION )(\w+) = (.*)\)", include_file)
    return names | {f"shmem.fh:{name}": f"= {value}" for name, value in included}


def _fortran_call(dummies: str, body: str) -> str:
    """As `(dest:int64[..],pe:int,ctx:shmem_ctx=)`, where the last may be omitted."""
    described = {}
    for kind, attributes, listed in re.findall(r"^ *\w+\((.*?)\)(.*?) :: (.*)", body, re.M):
        short = kind.replace(" ", "").removeprefix("c_").removesuffix("_t")
        for name, shape in re.findall(r"(\w+)(?:\((.*?)\))?", listed):
            rank = f"[{shape.replace(' ', '')}]" if shape else ""
            described[name] = f"{name}:{short}{rank}{'=' * ('optional' in attributes)}"
    return f"({','.join(described[name] for name in re.findall(r'[^, ]+', dummies))})"


_FORTRAN_CONSTANT = re.compile(r"parameter :: (?!\w+_(?:VERSION|INITIALIZER) )(\w+) = (.*)")
_FORTRAN_TYPE = re.compile(r"^ *type, bind\(c\) :: (\w+)\n(.*?)^ *end type", re.M | re.S)
_FORTRAN_GENERIC = re.compile(r"^ *interface (\S+)\n(.*?)^ *end interface", re.M | re.S)
_FORTRAN_PROCEDURE = re.compile(
    r"^ *(?!end)[^\n!]*?(?:subroutine|function) (\w+)\((.*?)\)(.*?)^ *end (?:subroutine|function)",
    re.M | re.S,
)


def describe_abi(headers: Path, folder: Path, functions=FUNCTIONS) -> Path:
    """Has abidw read a stub with the library's functions, as the headers declare them.

    The library itself would need a second build with full debugging information, and its record
    would hold the core's private types. test_install.py checks that it exports these functions.
    """
    source, stub, described = folder / "stub.c", folder / "libisomem.so", folder / "libisomem.xml"
    bodies = "".join(f"{prototype(each)} {{ __builtin_trap(); }}\n" for each in functions)
    source.write_text(f"#include <shmemx.h>\n{bodies}")
    compiler = ("gcc", "-std=c99", "-g", f"-fdebug-prefix-map={folder}=.", "-shared", "-nostdlib")
    output_of(*compiler, f"-I{headers}", "-o", stub, source.name, cwd=folder)
    left_out = ("architecture", "corpus-path", "comp-dir-path", "show-locs", "parameter-names")
    options = (*(f"--no-{each}" for each in left_out), "--type-id-style", "hash")
    output_of("abidw", *options, "--out-file", described, stub)
    return described


def _without_growth(recorded: Path, present: Path) -> Path:
    """A copy in which each structure that begins with its size ends where it was recorded to."""

    def sized_structures(tree):
        found = tree.findall(".//class-decl/data-member/var-decl[@name='struct_size']/../..")
        return {each.get("name"): each for each in found}

    tree = ElementTree.parse(present)
    before = sized_structures(ElementTree.parse(recorded))
    for name, structure in sized_structures(tree).items():
        if name in before and len(structure) > len(before[name]):
            del structure[len(before[name]) :]
            structure.set("size-in-bits", before[name].get("size-in-bits"))
    tree.write(copy := present.with_suffix(".cut"))
    # libabigail knows its files by their first bytes, quotes included.
    copy.write_text(copy.read_text().replace('"', "'"))
    return copy


def abi_changes(recorded: Path, present: Path, *, only_breaking: bool) -> str:
    """abidiff's report, or nothing if it finds no change."""
    command = ["abidiff", "--no-default-suppression", "--no-architecture", "--harmless"]
    if only_breaking:
        command += ["--no-added-syms", recorded, _without_growth(recorded, present)]
    else:
        command += [recorded, present]
    done = subprocess.run(command, capture_output=True, text=True)
    return f"abidiff: {done.returncode}\n{done.stdout}{done.stderr}" if done.returncode else ""

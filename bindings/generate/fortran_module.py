"""The text of the Fortran module, as its parts are added to it."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .fortran_arguments import Binding, fortran_type

_LINE_LENGTH = 132


def procedure(name: str, names: Iterable[str], body: list[str], result: str = "") -> list[str]:
    """A function if it has a result type, and else a subroutine."""
    kind = "function" if result else "subroutine"
    body = [f"{result} :: {name}", *body] if result else body
    return [f"{kind} {name}({', '.join(names)})", *indented(body), f"end {kind}"]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _continued(line: str) -> str:
    if len(line) <= _LINE_LENGTH:
        return line
    parts = textwrap.wrap(line, _LINE_LENGTH - 2, subsequent_indent=" " * 8, break_long_words=False)
    return " &\n".join(parts)


@dataclass
class Module:
    declarations: list[str] = field(default_factory=list)
    interfaces: list[str] = field(default_factory=list)
    procedures: list[str] = field(default_factory=list)
    glue: list[str] = field(default_factory=list)  # in C
    generics: dict[str, set[str]] = field(default_factory=dict)
    public: set[str] = field(default_factory=set)

    def publish(self, name: str) -> None:
        self.public.add(name)

    def overload(self, generic: str, specific: str) -> None:
        self.generics.setdefault(generic, set()).add(specific)

    def add_interface(self, name: str, label: str, binding: Binding) -> None:
        # Each has its own body: given procedure(interface), gfortran 12 passes no descriptors.
        result = "" if binding.c_result == "void" else fortran_type(binding.c_result)
        head, *rest = procedure(name, binding.names, binding.declarations, result)
        self.interfaces += [f"{head} bind(c, name='{label}')", "  import", *rest]

    def _specification(self) -> Iterator[str]:
        yield from (f"public :: {name}" for name in sorted(self.public))
        yield from (*self.declarations, "interface", *indented(self.interfaces), "end interface")
        for generic, specifics in self.generics.items():
            yield f"interface {generic}"
            yield from (f"  procedure {specific}" for specific in sorted(specifics))
            yield "end interface"

    def fields(self) -> dict[str, str]:
        """For bindings/fortran/shmem.f90.in."""
        parts = {"declarations": self._specification(), "procedures": self.procedures}
        return {name: "\n".join(map(_continued, indented(each))) for name, each in parts.items()}

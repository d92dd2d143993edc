"""What the Fortran module has and C lacks: logical and complex operands, and allocation."""

from dataclasses import replace

from bindings.api import types
from bindings.api.model import Function, Routine

from . import fortran_glue
from .fortran_arguments import STAT, Argument, Binding, Passing, fortran_type
from .fortran_module import Module, procedure

_COMPLEX = {each.name: fortran_type(each.c) for each in types.COMPLEX}
_BYTES = {"logical": 4, "complexf": 8, "complexd": 16}
_STAND_INS = dict(zip((4, 8, 16), types.pick("int long longdouble"), strict=True))
_LOGICAL = "logical(logical32)"
_MAX_RANK = 7  # as in bindings/fortran/arguments.c


def moves_bits(routine: Routine) -> bool:
    """Whether it needs to know only the size of an element."""
    return routine.generic and "SIZE" in routine.call


def _mover(routine: Routine, name: str, *, with_context: bool) -> Binding:
    """The function that moves elements as large as those named: a sized one, or else a typed."""
    functions = [each for each in routine.functions() if each.with_context == with_context]
    sized = (each for each in functions if each.type.size == _BYTES[name])
    typed = (each for each in functions if each.type == _STAND_INS[_BYTES[name]])
    return Binding.of(next(sized, None) or next(typed))


def _retyped(binding: Binding, spelt: str) -> Binding:
    elements = {param.name for param in binding.function.params if "TYPE" in param.c}

    def retype(argument: Argument) -> Argument:
        return replace(argument, type=spelt) if argument.name in elements else argument

    return replace(binding, arguments=tuple(map(retype, binding.arguments)))


def _specific(routine: Routine, name: str, *, with_context: bool) -> str:
    return f"{routine.name}_{name}{'_ctx' if with_context else ''}"


def complex_movers(routine: Routine, glue: list[str]) -> list[tuple[str, str, Binding]]:
    """The name, label and binding of each. Their labels are added to `glue`."""
    found = []
    for with_context in (False, True) if routine.context else (False,):
        for name, spelt in _COMPLEX.items():
            binding = _mover(routine, name, with_context=with_context)
            specific = _specific(routine, name, with_context=with_context)
            glue.append(fortran_glue.alias(f"isomem_f_{specific}", binding))
            found.append((specific, f"isomem_f_{specific}", _retyped(binding, spelt)))
    return found


def _is_complete_on_return(function: Function) -> bool:
    """A parameter of another kind, such as a stream, may mean that it is not."""
    plain = ("TYPE", "size_t", "ptrdiff_t", "int", "shmem_ctx_t", "shmem_team_t")
    return all(any(word in param.c for word in plain) for param in function.params)


def logical_movers(routine: Routine, routines: dict[str, Routine]) -> list[tuple[str, Binding]]:
    """A default LOGICAL cannot be an argument of bind(c), so a Fortran procedure passes it on.

    The compiler gives such a procedure a copy of a section like cells%alive. That is right for a
    call that has finished with its buffers when it returns, so these use only the blocking forms.
    """
    blocking = routines.get(routine.name.removesuffix("_nbi"))
    if blocking is None or not _is_complete_on_return(next(blocking.functions())):
        return []
    return [
        (
            _specific(routine, "logical", with_context=with_context),
            _mover(blocking, "logical", with_context=with_context),
        )
        for with_context in ((False, True) if routine.context else (False,))
    ]


def add_logical_mover(module: Module, specific: str, binding: Binding, untyped: str) -> None:
    typed = _retyped(binding, _LOGICAL)
    body = [*typed.declarations, f"call {untyped}({', '.join(binding.names)})"]
    module.procedures += procedure(specific, binding.names, body)


def untyped(binding: Binding) -> Binding:
    return _retyped(binding, "type(*)")


def add_single_elements(module: Module) -> None:
    """shmem_p and shmem_g, for the types that C does not pass to them."""
    for name, spelt in {"logical": _LOGICAL, **_COMPLEX}.items():
        for ctx in ([], ["ctx"]):
            common = ["type(shmem_ctx_t), value :: ctx"] * len(ctx) + [
                "integer(c_int), value :: pe"
            ]
            dest = Argument("dest", "TYPE *", Passing.WORD, spelt).declaration
            source = Argument("source", "const TYPE *", Passing.WORD, spelt).declaration
            put, get = ("_".join([f"shmem_{verb}", name, *ctx]) for verb in "pg")
            first = "ctx, " * len(ctx)
            module.procedures += procedure(
                put,
                [*ctx, "dest", "value", "pe"],
                [
                    *common,
                    dest,
                    f"{spelt}, intent(in) :: value",
                    f"call shmem_put({first}dest, value, 1, pe)",
                ],
            )
            module.procedures += procedure(
                get,
                [*ctx, "source", "pe"],
                [*common, source, f"call shmem_get({first}{get}, source, 1, pe)"],
                spelt,
            )
            module.overload("shmem_p", put)
            module.overload("shmem_g", get)


def _for_each_rank(statements: list[str]) -> list[str]:
    cases = [
        line for rank, each in enumerate(statements) for line in (f"rank ({rank})", f"  {each}")
    ]
    return ["select rank (array)", *cases, "end select"]


def _add_allocation(module: Module, name: str, spelt: str) -> None:
    bounds = [f"first({axis}):last({axis})" for axis in range(1, _MAX_RANK + 1)]
    pointing = [f"array({', '.join(bounds[:rank])}) => flat" for rank in range(1, _MAX_RANK + 1)]
    module.procedures += procedure(f"nullify_{name}", ["array"], [
        f"{spelt}, pointer, intent(inout) :: array(..)",
        *_for_each_rank(["nullify (array)"] * (_MAX_RANK + 1)),
    ])  # fmt: skip
    module.procedures += procedure(f"allocate_{name}", ["array", "shape", "lower", "stat"], [
        f"{spelt}, pointer, intent(out) :: array(..)",
        "type(*), intent(in), optional :: shape(..), lower(..)",
        STAT,
        f"{spelt}, pointer :: flat(:)",
        f"integer(c_int64_t) :: first({_MAX_RANK}), last({_MAX_RANK})",
        "type(c_ptr) :: block",
        "block = isomem_allocate_array(rank(array), storage_size(flat, c_size_t) / 8, shape, lower,"
        " first, last, stat)",
        f"call nullify_{name}(array)",
        "if (.not. c_associated(block)) return",
        "call c_f_pointer(block, flat, [product(last(:rank(array)) - first(:rank(array)) + 1)])",
        *_for_each_rank(["array => flat(1)", *pointing]),
    ])  # fmt: skip
    module.procedures += procedure(f"deallocate_{name}", ["array"], [
        f"{spelt}, pointer, intent(inout) :: array(..)",
        "if (associated(array)) call isomem_deallocate_array(array)",
        f"call nullify_{name}(array)",
    ])  # fmt: skip
    module.overload("shmemx_allocate", f"allocate_{name}")
    module.overload("shmemx_deallocate", f"deallocate_{name}")


def add_allocation(module: Module) -> None:
    numbers = types.pick("int8 int16 int32 int64 float double longdouble") + types.COMPLEX
    for each in numbers:
        _add_allocation(module, each.name, fortran_type(each.c))
    _add_allocation(module, "logical", _LOGICAL)

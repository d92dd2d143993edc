"""What the Fortran module has and C lacks: logical and complex operands, and allocation."""

from dataclasses import replace

from bindings.api import FAMILIES, types
from bindings.api.model import Function, Routine

from . import fortran_glue
from .fortran_arguments import STAT, Argument, Binding, Passing, fortran_type
from .fortran_module import Module, procedure

_ROUTINES = {routine.name: routine for family in FAMILIES for routine in family.routines}
_COMPLEX = {each.name: fortran_type(each.c) for each in types.COMPLEX}
_BYTES = {"logical": 4, "complexf": 8, "complexd": 16}
_STAND_INS = dict(zip((4, 8, 16), types.pick("int long longdouble"), strict=True))
_LOGICAL = "logical(logical32)"
_MAX_RANK = 7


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


def _add_alias(module: Module, name: str, binding: Binding, spelt: str) -> None:
    module.glue.append(fortran_glue.alias(f"isomem_f_{name}", binding))
    module.add_interface(name, f"isomem_f_{name}", _retyped(binding, spelt))


def _add_complex(module: Module, routine: Routine, *, with_context: bool) -> None:
    for name, spelt in _COMPLEX.items():
        for binding in _mover(routine, name, with_context=with_context).variants():
            specific = _specific(routine, name, with_context=with_context) + binding.suffix
            _add_alias(module, specific, binding, spelt)
            module.overload(routine.name, specific)


def _is_complete_on_return(function: Function) -> bool:
    """A parameter of another kind, such as a stream, may mean that it is not."""
    plain = ("TYPE", "size_t", "ptrdiff_t", "int", "shmem_ctx_t", "shmem_team_t")
    return all(any(word in param.c for word in plain) for param in function.params)


def _add_logical(module: Module, routine: Routine, *, with_context: bool) -> None:
    """A default LOGICAL cannot be an argument of bind(c), so a Fortran procedure passes it on.

    The compiler gives such a procedure a copy of a section like cells%alive. That is right for a
    call that has finished with its buffers when it returns, so these use only the blocking forms.
    """
    blocking = _ROUTINES.get(routine.name.removesuffix("_nbi"))
    if blocking is None or not _is_complete_on_return(next(blocking.functions())):
        return
    mover = _mover(blocking, "logical", with_context=with_context)
    name = _specific(routine, "logical", with_context=with_context)
    _add_alias(module, f"raw_{name}", mover, "type(*)")
    integers = {each.name for each in mover.arguments if each.passing is Passing.INTEGER}
    passed = (f"int({each}, c_int64_t)" if each in integers else each for each in mover.names)
    call = f"call raw_{name}({', '.join(passed)})"
    for binding in _retyped(mover, _LOGICAL).variants():
        specific = name + binding.suffix
        module.procedures += procedure(specific, binding.names, [*binding.declarations, call])
        module.overload(routine.name, specific)


def add_movers(module: Module, routine: Routine) -> None:
    """Lets the generic name of a routine that moves bits take complex and logical operands."""
    for with_context in (False, True) if routine.context else (False,):
        _add_complex(module, routine, with_context=with_context)
        _add_logical(module, routine, with_context=with_context)


def add_single_elements(module: Module) -> None:
    """shmem_p and shmem_g, for the types that C does not pass to them."""
    for name, spelt in {"logical": _LOGICAL, **_COMPLEX}.items():
        for ctx in ([], ["ctx"]):
            common = [f"type(shmem_ctx_t), value :: {each}" for each in ctx]
            common.append("integer(c_int), value :: pe")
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


def _add_allocate(module: Module, name: str, spelt: str, rank: int) -> None:
    """With an assumed rank here, gfortran would warn that the caller's pointer is undefined."""
    bounds = ", ".join(f"first({axis}):last({axis})" for axis in range(1, rank + 1))
    body = [
        f"{spelt}, pointer, intent(out) :: array" + f"({', '.join(':' * rank)})" * bool(rank),
        "type(*), intent(in), optional :: shape(..), lower(..)",
        STAT,
        f"{spelt}, pointer :: flat(:)",
        f"integer(c_int64_t) :: first({rank}), last({rank})",
        "type(c_ptr) :: block",
        f"block = new_block({rank}, storage_size(flat) / 8, shape, lower, first, last, stat)",
        "nullify (array)",
        "if (.not. c_associated(block)) return",
        "call c_f_pointer(block, flat, [product(last - first + 1)])",
        f"array({bounds}) => flat" if rank else "array => flat(1)",
    ]
    specific = f"allocate_{name}_{rank}"
    module.procedures += procedure(specific, ["array", "shape", "lower", "stat"], body)
    module.overload("shmemx_allocate", specific)


def _add_allocation(module: Module, name: str, spelt: str) -> None:
    body = [
        f"{spelt}, pointer, intent(inout) :: array(..)",
        "if (associated(array)) call isomem_deallocate_array(array)",
        "select rank (array)",
    ]
    for rank in range(_MAX_RANK + 1):
        _add_allocate(module, name, spelt, rank)
        body += [f"rank ({rank})", "  nullify (array)"]
    module.procedures += procedure(f"deallocate_{name}", ["array"], [*body, "end select"])
    module.overload("shmemx_deallocate", f"deallocate_{name}")


def add_allocation(module: Module) -> None:
    numbers = types.pick("int8 int16 int32 int64 float double longdouble") + types.COMPLEX
    for each in numbers:
        _add_allocation(module, each.name, fortran_type(each.c))
    _add_allocation(module, "logical", _LOGICAL)

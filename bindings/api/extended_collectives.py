"""The collectives that the standard lacks, and messages between two members of a team."""

from dataclasses import replace

from . import types
from .common import ANY_MEMORY, ROOT, TEAM, ZERO
from .model import Constant, Family, Param, Routine, Typedef
from .reductions import BUFFERS, NREDUCE, OPERATIONS, Operation, operands, reduction

# In the order of isomem::Element and isomem::ReduceOp, which the C entry layer asserts.
_TYPE_NAMES = (
    "INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 HALF BFLOAT16 FLOAT DOUBLE LONGDOUBLE"
    " COMPLEXF COMPLEXD"
)
_AVERAGE = Operation("avg", "average", "average", types.RMA + types.COMPLEX)
_ALL_OPERATIONS = (*OPERATIONS, _AVERAGE)
_WITH_HALVES = ("max", "min", "sum", "prod", "avg")

_TYPE = Param("type", "shmemx_type_t", "The element type.")
_OP = Param("op", "shmemx_op_t", "The operation.")
_HALVES_DOC = " The 16-bit floating types are accumulated in float, and rounded once, to even."
_BLOCK = Param("nelems", "size_t", "The elements in one member's block.")
_MESSAGES = (
    " Messages from one member to another on one team arrive in order, apart from the team's"
    " collectives and from other teams' messages. A member may send a short one to itself."
)


def _half_reduction(operation: Operation) -> Routine:
    routine = reduction(operation._replace(types=types.HALVES), "shmemx")
    return replace(
        routine,
        name=f"shmemx_half_{operation.name}_reduce",
        summary=f"{routine.summary}, for 16-bit floats",
        doc=routine.doc + _HALVES_DOC,
        generic=False,
    )


def _reduce_scatter(operation: Operation) -> Routine:
    halves = types.HALVES if operation.name in _WITH_HALVES else ()
    return Routine(
        f"shmemx_{operation.name}_reducescatter",
        f"compute the {operation.result} over a team, and give each member a part",
        f"The source holds a block for each member. Member i receives the {operation.result} of"
        f" block i over all members.{_HALVES_DOC if halves else ''}{ANY_MEMORY}",
        (*BUFFERS, replace(_BLOCK, name="nreduce")),
        f"reduce_scatter(ROUTINE, team, {operands(operation)})",
        ZERO,
        forms={f"shmemx_{{}}_{operation.name}_reducescatter": operation.types + halves},
        generic=True,
    )


def _reduction_by_value(stem: str, core: str, like: str, count: Param) -> Routine:
    return Routine(
        f"shmemx_{stem}",
        f"do as {like} does, with the type and the operation as values",
        "The bitwise operations take the integer types, and the complex types have no minimum"
        f" or maximum.{_HALVES_DOC}{ANY_MEMORY}",
        (*BUFFERS, count, _TYPE, _OP),
        f"{core}(ROUTINE, team, {{dest, source, nreduce, Element(type), ReduceOp(op)}})",
        ZERO,
    )


def _mover(stem: str, summary: str, doc: str, params: tuple[Param, ...]) -> tuple[Routine, ...]:
    """The typed forms, and the form that takes the type as its last argument."""
    arguments = ", ".join(param.name for param in params[1:])
    typed = Routine(
        f"shmemx_typed_{stem}",
        summary,
        doc,
        params,
        f"{stem}(ROUTINE, team, {arguments}, ELEMENT)",
        ZERO,
        forms={f"shmemx_{{}}_{stem}": types.RMA + types.HALVES},
    )
    by_value = replace(
        typed,
        name=f"shmemx_{stem}",
        summary=f"{summary}, with the type as a value",
        params=(*params, _TYPE),
        call=typed.call.replace("ELEMENT", "Element(type)"),
        forms={},
    )
    return typed, by_value


def _layout(side: str, direction: str) -> tuple[Param, ...]:
    return (
        Param(f"{side}_counts", "const size_t *", f"Elements {direction} each member."),
        Param(
            f"{side}_offsets",
            "const size_t *",
            f"Where each block starts in {side}, in elements; NULL for one after another.",
            optional=True,
        ),
    )


FAMILY = Family(
    "extended_collectives",
    "More collectives, and messages",
    header="shmemx.h",
    typedefs=(
        Typedef("shmemx_half_t", "The bits of an IEEE 754 binary16 number.", "uint16_t"),
        Typedef("shmemx_bfloat16_t", "The upper 16 bits of a float.", "uint16_t"),
        Typedef("shmemx_type_t", "One of the SHMEMX_TYPE_ constants.", "int"),
        Typedef("shmemx_op_t", "One of the SHMEMX_OP_ constants.", "int"),
    ),
    constants=(
        *(
            Constant(f"SHMEMX_TYPE_{name}", value, f"As in the {name.lower()} routines.")
            for value, name in enumerate(_TYPE_NAMES.split(), 1)
        ),
        *(
            Constant(f"SHMEMX_OP_{operation.name.upper()}", value, f"The {operation.result}.")
            for value, operation in enumerate(_ALL_OPERATIONS, 1)
        ),
    ),
    routines=(
        reduction(_AVERAGE, "shmemx"),
        *(_half_reduction(each) for each in _ALL_OPERATIONS if each.name in _WITH_HALVES),
        _reduction_by_value("reduce", "reduce", "shmem_sum_reduce", NREDUCE),
        *(_reduce_scatter(operation) for operation in _ALL_OPERATIONS),
        _reduction_by_value(
            "reducescatter",
            "reduce_scatter",
            "shmemx_sum_reducescatter",
            replace(_BLOCK, name="nreduce"),
        ),
        *_mover(
            "gather",
            "join a block from each member on one",
            "The root receives all sources, one after another in team order. The other members'"
            " dest is not used." + ANY_MEMORY,
            (*BUFFERS, _BLOCK, ROOT),
        ),
        *_mover(
            "scatter",
            "give each member a block from one",
            "Member i receives block i of the root's source. The other members' source is not"
            " used." + ANY_MEMORY,
            (*BUFFERS, _BLOCK, ROOT),
        ),
        *_mover(
            "alltoall_counts",
            "exchange a block of any size between each pair of members",
            "Block j of member i's source becomes block i of member j's dest. The two must give"
            " that block the same count." + ANY_MEMORY,
            (TEAM, BUFFERS[1], *_layout("dest", "from"), BUFFERS[2], *_layout("source", "for")),
        ),
        *_mover(
            "send",
            "send a message to a member of a team",
            "Returns when source may be reused. A message of more than 4 KiB waits to be received."
            " A shorter one does not, unless 64 to that member are unreceived; but once 16 KiB are"
            " on their way, it waits until the receiver is in some wait or test of the library."
            + _MESSAGES,
            (
                TEAM,
                Param("source", "const TYPE *", "The message, in any memory."),
                Param("nelems", "size_t", "Its number of elements."),
                Param("pe", "int", "The receiver, numbered in the team."),
            ),
        ),
        *_mover(
            "recv",
            "receive the next message from a member of a team",
            "Returns when the message is in dest." + _MESSAGES,
            (
                TEAM,
                Param("dest", "TYPE *", "Receives the message, in any memory."),
                Param("nelems", "size_t", "Its number of elements, as the sender gave it."),
                Param("pe", "int", "The sender, numbered in the team."),
            ),
        ),
    ),
)

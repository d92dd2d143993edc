"""Collectives on the references of a session."""

from .common import CODE
from .model import Family, Param, Routine
from .sessions import LATER, SESSION

_OPERANDS = (
    SESSION,
    Param("dest", "shmemx_ref_t", "A tensor with room for the result, or none for a new one."),
    Param("source", "shmemx_ref_t", "A tensor."),
)
_OP = Param("op", "shmemx_op_t", "A SHMEMX_OP_ constant.")
_FLAGS = Param("flags", "unsigned int", "0 for all workers, or SHMEMX_SESSION_IN_GROUP.")
_ALIKE = " The sources must have one type and shape."
_JOINED = " They are joined along the first axis, in the workers' order."
_SPLIT = " The first axis must divide among the workers."


def _collective(name: str, summary: str, doc: str, *params: Param) -> Routine:
    operands = "{session, dest, source}"
    call = f"session_send(ROUTINE, {operands}, sender, receiver)"
    if name != "send":
        rest = "".join(f", {each.name}" for each in (_FLAGS, _OP) if each in params)
        call = f"session_collective(ROUTINE, session::Op::{name}, {operands}{rest})"
    return Routine(
        f"shmemx_session_{name}", summary, doc + LATER, (*_OPERANDS, *params), call, CODE
    )


FAMILY = Family(
    "session_collectives",
    "Collectives in sessions",
    header="shmemx.h",
    routines=(
        _collective(
            "allreduce",
            "combine the workers' tensors, for all",
            "The dest may be the source." + _ALIKE,
            _OP,
            _FLAGS,
        ),
        _collective(
            "reducescatter",
            "combine the workers' tensors, and give each a part",
            "Worker n gets part n." + _SPLIT + _ALIKE,
            _OP,
            _FLAGS,
        ),
        _collective(
            "allgather",
            "give every worker the tensors of all",
            "Each worker brings one." + _JOINED + _ALIKE,
            _FLAGS,
        ),
        _collective(
            "broadcast",
            "give every worker the root's tensor",
            "The root is worker 0, or the first of each group. Only its source counts.",
            _FLAGS,
        ),
        _collective(
            "scatter",
            "give each worker a part of the root's tensor",
            "The root is worker 0, or the first of each group. Only its source counts." + _SPLIT,
            _FLAGS,
        ),
        _collective(
            "gather",
            "give the root the tensors of all workers",
            "Only the root's dest counts." + _JOINED + _ALIKE,
            _FLAGS,
        ),
        _collective(
            "send",
            "pass a tensor from one worker to another",
            "The one sends its source, and the other receives into its dest.",
            Param("sender", "int", "A worker."),
            Param("receiver", "int", "A worker."),
        ),
        _collective(
            "send_to_next_group",
            "pass tensors from each group to the next",
            "Each worker sends its source to the one at its place in the next group. The last"
            " group sends nothing, and the dests of the first stay as they are.",
        ),
    ),
)

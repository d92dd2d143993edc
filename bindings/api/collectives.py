"""Barriers and the collectives that move data, on teams and on active sets."""

from dataclasses import replace

from . import types
from .common import ANY_MEMORY, COLLECTIVE_DEST, COLLECTIVE_SOURCE, ROOT, TEAM, ZERO
from .model import NOTHING, Constant, Family, Param, Routine

ACTIVE_SET = (
    Param("PE_start", "int", "The first PE of the active set."),
    Param("logPE_stride", "int", "The base-2 logarithm of the step between its PEs."),
    Param("PE_size", "int", "The number of its PEs."),
)
PSYNC = Param(
    "pSync",
    "long *",
    "A symmetric array of SHMEM_SYNC_SIZE words, each SHMEM_SYNC_VALUE before and after.",
)
ON_ACTIVE_SET = "ActiveSet{PE_start, logPE_stride, PE_size, pSync}"


def _mover(stem: str, summary: str, doc: str, extra: tuple[Param, ...], call: str) -> Routine:
    function = stem if stem in ("broadcast", "alltoalls") else f"exchange<collective::{stem}>"
    return Routine(
        f"shmem_{stem}",
        summary,
        doc + ANY_MEMORY,
        (TEAM, COLLECTIVE_DEST, COLLECTIVE_SOURCE, *extra),
        f"{function}(ROUTINE, team, dest, source, {call})",
        ZERO,
        forms={f"shmem_{{}}_{stem}": types.RMA, f"shmem_{stem}{{}}": types.BYTES},
        generic=True,
    )


def _on_active_set(routine: Routine, doc: str = "") -> Routine:
    return replace(
        routine,
        name=f"{routine.name}64",
        summary=f"{routine.summary}, on an active set",
        doc=doc or routine.doc,
        params=(*routine.params[1:], *ACTIVE_SET, PSYNC),
        call=routine.call.replace("team", ON_ACTIVE_SET),
        result=NOTHING,
        forms={f"{routine.name}{{}}": types.sized(32, 64)},
        generic=False,
        replacement=routine.name,
    )


_PER_PAIR = Param("nelems", "size_t", "The elements that each member sends to each.")
_BROADCAST = _mover(
    "broadcast",
    "copy data from one PE to all",
    "Copies the root's source to dest on every member, the root included. The two may be the same.",
    (Param("nelems", "size_t", "The number of elements."), ROOT),
    "nelems, SIZE, PE_root",
)
_OTHER_MOVERS = (
    _mover(
        "collect",
        "join blocks of any size from all PEs",
        "Every member receives all sources, one after another in team order.",
        (Param("nelems", "size_t", "The elements that this member gives."),),
        "nelems, SIZE",
    ),
    _mover(
        "fcollect",
        "join blocks of one size from all PEs",
        "Every member receives all sources, one after another in team order.",
        (Param("nelems", "size_t", "The elements that each member gives."),),
        "nelems, SIZE",
    ),
    _mover(
        "alltoall",
        "exchange a block between each pair of PEs",
        "Block j of member i's source becomes block i of member j's dest.",
        (_PER_PAIR,),
        "nelems, SIZE",
    ),
    _mover(
        "alltoalls",
        "exchange evenly spaced elements between each pair of PEs",
        "The same as shmem_alltoall, with element k at source[k * sst] and dest[k * dst].",
        (
            Param("dst", "ptrdiff_t", "The step in dest, in elements; at least 1."),
            Param("sst", "ptrdiff_t", "The step in source, in elements; at least 1."),
            _PER_PAIR,
        ),
        "nelems, SIZE, dst, sst",
    ),
)
_SYNC = "Returns when every member has called it. It completes no puts or atomics."
_SYNC_SIZE = 128  # part of the ABI, so it leaves room for algorithms that need more than today's

FAMILY = Family(
    "collectives",
    "Collectives",
    constants=(
        Constant("SHMEM_SYNC_VALUE", "0L", "What pSync holds.", underscore_alias=True),
        Constant("SHMEM_SYNC_SIZE", _SYNC_SIZE, "A length of pSync for any routine."),
        *(
            Constant(
                f"SHMEM_{name}_SYNC_SIZE",
                _SYNC_SIZE,
                "The length of pSync.",
                underscore_alias=not name.startswith("ALLTOALL"),
            )
            for name in ("BARRIER", "BCAST", "COLLECT", "REDUCE", "ALLTOALL", "ALLTOALLS")
        ),
        Constant(
            "SHMEM_REDUCE_MIN_WRKDATA_SIZE", 16, "The least length of pWrk.", underscore_alias=True
        ),
    ),
    routines=(
        Routine(
            "shmem_barrier_all",
            "complete all operations and wait for all PEs",
            "Completes the operations of the default context, and then returns when every PE"
            " has called it, shmem_sync_all, or shmem_team_sync on the world team.",
            (),
            "barrier(ROUTINE, SHMEM_TEAM_WORLD)",
        ),
        Routine(
            "shmem_sync_all",
            "wait for all PEs",
            _SYNC,
            (),
            "sync(ROUTINE, SHMEM_TEAM_WORLD)",
        ),
        Routine(
            "shmem_team_sync",
            "wait for all members of a team",
            _SYNC + " In C11 and C++, shmem_sync(team) is another name for it.",
            (TEAM,),
            "sync(ROUTINE, team)",
            ZERO,
        ),
        _BROADCAST,
        *_OTHER_MOVERS,
        Routine(
            "shmem_barrier",
            "complete all operations and wait for an active set",
            "The same as shmem_barrier_all among the PEs of an active set.",
            (*ACTIVE_SET, PSYNC),
            f"barrier(ROUTINE, {ON_ACTIVE_SET})",
            replacement="shmem_quiet and shmem_team_sync",
        ),
        Routine(
            "shmem_sync",
            "wait for an active set",
            _SYNC + " In C11 and C++, shmem_sync(team) calls shmem_team_sync.",
            (*ACTIVE_SET, PSYNC),
            f"sync(ROUTINE, {ON_ACTIVE_SET})",
            replacement="shmem_team_sync",
        ),
        _on_active_set(
            _BROADCAST, "Copies the root's source to dest on every member except the root."
        ),
        *(_on_active_set(routine) for routine in _OTHER_MOVERS),
    ),
)

"""Parameters and results that several families share."""

from .model import Param, Result, Routine

PE = Param("pe", "int", "The target PE, numbered in the context's team.")
TEAM = Param("team", "shmem_team_t", "The team.")
HEAP_KIND = Param("kind", "int", "SHMEMX_MEM_HOST or SHMEMX_MEM_DEVICE.")
ZERO = Result(
    "int", "Zero. A mistake in the arguments ends the job with a message.", is_status=True
)

# Collectives take any memory; they only work faster on symmetric memory.
COLLECTIVE_DEST = Param("dest", "TYPE *", "Where the result goes.")
COLLECTIVE_SOURCE = Param("source", "const TYPE *", "This PE's contribution.")
ROOT = Param("PE_root", "int", "The root, numbered in the team.")
ANY_MEMORY = (
    " The buffers need not be symmetric, but large symmetric ones are read in place, which is"
    " faster."
)
CODE = Result(
    "int", "Zero, or a SHMEMX_ERROR_ code, which shmemx_error_message explains.", is_status=True
)
TIMEOUT = Param("timeout", "double", "The most seconds to wait. It may be 0 or INFINITY.")


def extension(
    name: str, summary: str, doc: str, params: tuple[Param, ...], result: Result = CODE
) -> Routine:
    """shmemx_NAME, which passes its arguments on to the function NAME."""
    call = f"{name}(ROUTINE, {', '.join(param.name for param in params)})"
    return Routine(f"shmemx_{name}", summary, doc, params, call, result)


def receiver(name: str, c_type: str) -> Param:
    """Where a routine puts what it makes."""
    return Param(name, f"{c_type} *", "Receives it.")

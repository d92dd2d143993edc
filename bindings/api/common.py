"""Parameters and results that several families share."""

from .model import Param, Result, Role

PE = Param("pe", "int", "The target PE, numbered in the context's team.")
TEAM = Param("team", "shmem_team_t", "The team.")
HEAP_KIND = Param("kind", "int", "SHMEMX_MEM_HOST or SHMEMX_MEM_DEVICE.")
ZERO = Result("int", "Zero. A mistake in the arguments ends the job with a message.")

# Collectives take any memory; they only work faster on symmetric memory.
COLLECTIVE_DEST = Param("dest", "TYPE *", "Where the result goes.", Role.WRITE)
COLLECTIVE_SOURCE = Param("source", "const TYPE *", "This PE's contribution.", Role.READ)
ROOT = Param("PE_root", "int", "The root, numbered in the team.")
ANY_MEMORY = (
    " The buffers need not be symmetric, but large symmetric ones are read in place, which is"
    " faster."
)
CODE = Result("int", "Zero, or a SHMEMX_ERROR_ code, which shmemx_error_message explains.")

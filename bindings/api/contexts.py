"""Contexts, their sessions, and the ordering of their operations."""

from .common import TEAM
from .model import Constant, Family, Param, Result, Routine, Typedef

_CTX = Param("ctx", "shmem_ctx_t", "The context.")
_NEW = (
    Param("options", "long", "Zero, or SHMEM_CTX_SERIALIZED, _PRIVATE and _NOSTORE joined by |."),
    Param("ctx", "shmem_ctx_t *", "Receives the context, or SHMEM_CTX_INVALID."),
)
_CREATED = Result(
    "int", "Zero, or nonzero if there is no context; the library stays usable.", is_status=True
)
_IGNORES_INVALID = " It ignores SHMEM_CTX_INVALID."

FAMILY = Family(
    "contexts",
    "Contexts and ordering",
    typedefs=(
        Typedef("shmem_ctx_t", "A domain of ordering and completion.", "struct isomem_ctx *"),
        Typedef(
            "shmem_ctx_session_config_t",
            "Hints for a session.",
            members=(Param("total_ops", "size_t", "How many operations it expects to issue."),),
        ),
    ),
    constants=(
        Constant("SHMEM_CTX_INVALID", 0, "No context.", "shmem_ctx_t"),
        Constant("SHMEM_CTX_DEFAULT", 1, "The context of calls that name none.", "shmem_ctx_t"),
        Constant("SHMEM_CTX_SERIALIZED", "1L", "One thread at a time uses the context."),
        Constant("SHMEM_CTX_PRIVATE", "2L", "Only its creator uses the context."),
        Constant("SHMEM_CTX_NOSTORE", "4L", "Fence and quiet need not cover plain stores."),
        Constant("SHMEM_CTX_SESSION_BATCH", "1L", "Operations may be delayed and combined."),
        Constant("SHMEM_CTX_SESSION_TOTAL_OPS", "1L", "Selects total_ops."),
    ),
    routines=(
        Routine(
            "shmem_ctx_create",
            "create a context",
            "The context belongs to the world team. The call is not collective.",
            _NEW,
            "ctx_create(ROUTINE, SHMEM_TEAM_WORLD, options, ctx)",
            _CREATED,
        ),
        Routine(
            "shmem_team_create_ctx",
            "create a context on a team",
            "Operations on the context number PEs as the team does. The call is not collective,"
            " and the team's num_contexts does not limit it.",
            (TEAM, *_NEW),
            "ctx_create(ROUTINE, team, options, ctx)",
            _CREATED,
        ),
        Routine(
            "shmem_ctx_destroy",
            "destroy a context",
            "First completes the context's operations." + _IGNORES_INVALID,
            (_CTX,),
            "ctx_destroy(ROUTINE, ctx)",
        ),
        Routine(
            "shmem_ctx_get_team",
            "get the team of a context",
            "The default context belongs to SHMEM_TEAM_WORLD.",
            (_CTX, Param("team", "shmem_team_t *", "Receives the team.")),
            "ctx_get_team(ROUTINE, ctx, team)",
            Result(
                "int",
                "Zero, or nonzero with SHMEM_TEAM_INVALID for SHMEM_CTX_INVALID.",
                is_status=True,
            ),
        ),
        Routine(
            "shmem_ctx_session_start",
            "announce a batch of operations",
            "A hint that changes no result. Operations on shared memory finish as they are"
            " issued, so it does not change their speed either." + _IGNORES_INVALID,
            (
                _CTX,
                Param("options", "long", "Zero or SHMEM_CTX_SESSION_BATCH."),
                Param(
                    "config",
                    "const shmem_ctx_session_config_t *",
                    "May be NULL if the mask is 0.",
                    optional=True,
                ),
                Param("config_mask", "long", "Zero or SHMEM_CTX_SESSION_TOTAL_OPS."),
            ),
            "ctx_session_start(ROUTINE, ctx, options, config, config_mask)",
        ),
        Routine(
            "shmem_ctx_session_stop",
            "end a batch of operations",
            "Withdraws the session's hints. It completes nothing." + _IGNORES_INVALID,
            (_CTX,),
            "ctx_session_stop(ROUTINE, ctx)",
        ),
        Routine(
            "shmem_fence",
            "order updates to each PE",
            "Each PE receives the caller's earlier puts, atomics, signals and plain stores before"
            " its later ones. Non-blocking gets are not ordered." + _IGNORES_INVALID,
            (),
            "fence(ROUTINE, CTX)",
            context=True,
        ),
        Routine(
            "shmem_quiet",
            "complete all operations",
            "Returns when the context's operations, non-blocking gets included, and the caller's"
            " plain stores are complete and visible to every PE." + _IGNORES_INVALID,
            (),
            "quiet(ROUTINE, CTX)",
            context=True,
        ),
        Routine(
            "shmem_pe_quiet",
            "complete the operations on some PEs",
            "The same as shmem_quiet for the operations that target the listed PEs."
            + _IGNORES_INVALID,
            (
                Param("target_pes", "const int *", "PEs of the context's team."),
                Param("npes", "size_t", "How many there are."),
            ),
            "pe_quiet(ROUTINE, CTX, target_pes, npes)",
            context=True,
        ),
    ),
)

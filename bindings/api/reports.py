"""Errors and log messages, for programs that embed the library."""

from .common import CODE
from .model import Constant, Family, Param, Result, Routine, Typedef

_CONTEXT = Param("context", "void *", "Passed to it.")
_ANY_THREAD = (
    " It may be called on any thread, the library's own included, and must not call routines"
    " that communicate or finalize."
)

FAMILY = Family(
    "reports",
    "Errors and logging",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_logger_t",
            "Takes a SHMEMX_LOG_ level, and a sentence that lasts until it returns.",
            c="void (*)(int level, const char *message, void *context)",
        ),
    ),
    constants=(
        Constant("SHMEMX_SUCCESS", 0, "No error."),
        Constant("SHMEMX_ERROR_MISUSE", 1, "The program broke a rule."),
        Constant("SHMEMX_ERROR_MISMATCH", 2, "The PEs disagree."),
        Constant("SHMEMX_ERROR_SETTING", 3, "A setting or an address cannot be used."),
        Constant("SHMEMX_ERROR_EXHAUSTED", 4, "A limit was reached."),
        Constant("SHMEMX_ERROR_SYSTEM", 5, "The operating system refused."),
        Constant("SHMEMX_ERROR_BROKEN", 6, "Another PE failed or was lost."),
        Constant("SHMEMX_ERROR_TIMEOUT", 7, "A deadline passed."),
        Constant("SHMEMX_ERROR_DENIED", 8, "A key, certificate, password or id was not accepted."),
        Constant("SHMEMX_LOG_DEBUG", 0, "What each PE sets up."),
        Constant("SHMEMX_LOG_INFO", 1, "The start and the end of each world."),
        Constant("SHMEMX_LOG_WARN", 2, "What is probably not meant. This is the default."),
        Constant("SHMEMX_LOG_ERROR", 3, "Why a routine returns a failure."),
        Constant("SHMEMX_LOG_FATAL", 4, "Why the job ends."),
    ),
    routines=(
        Routine(
            "shmemx_set_error_handler",
            "handle mistakes and lost peers without ending the job",
            "Sets the handler of the thread's current world. If there is none, it sets that of the"
            " process, which takes calls that have no world, and is the first handler of each world"
            " started later. When a handler returns from a mistake in a call that involves no other"
            " PE, nothing has happened: a status is nonzero, and any other result 0. After any"
            " other failure the world is broken on every PE: each blocking call fails at once,"
            " until it is finalized." + _ANY_THREAD,
            (
                Param("handler", "shmemx_error_handler_t", "NULL to end the job, as at first."),
                _CONTEXT,
            ),
            "set_error_handler(handler, context)",
        ),
        Routine(
            "shmemx_error_message",
            "get the reason for the last failure",
            "Each thread has its own. It is valid until the thread's next failure.",
            (),
            "error_message()",
            Result("const char *", "The sentence, which is empty if nothing has failed."),
        ),
        Routine(
            "shmemx_set_log_level",
            "choose which messages are logged",
            "It holds for the process, and may come before the library is started. ISOMEM_LOG and"
            " SHMEM_DEBUG override it.",
            (Param("level", "int", "The lowest SHMEMX_LOG_ level to log."),),
            "set_log_level(ROUTINE, level)",
            CODE,
        ),
        Routine(
            "shmemx_set_logger",
            "send log messages to a function",
            "It holds for the process, and may come before the library is started. The function"
            " gets one message at a time, of those that the level lets through." + _ANY_THREAD,
            (Param("logger", "shmemx_logger_t", "NULL for standard error, as at first."), _CONTEXT),
            "set_logger(logger, context)",
        ),
    ),
)

"""Errors and log messages, for programs that embed the library."""

from .common import CODE
from .model import Constant, Family, Param, Result, Routine, Typedef

_CONTEXT = Param("context", "void *", "Passed to it.", is_address=True)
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
        Typedef(
            "shmemx_interrupt_check_t",
            "Returns nonzero to end the wait that is under way.",
            c="int (*)(void *context)",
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
        Constant("SHMEMX_ERROR_INTERRUPTED", 9, "The thread's interrupt check ended a wait."),
        Constant("SHMEMX_ERROR_WORKER", 10, "A worker of a session failed or died."),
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
            "shmemx_defer_errors",
            "keep errors for shmemx_take_error",
            "Does as shmemx_set_error_handler, with a handler that notes the code for the thread on"
            " which it is called, and returns. It suits a language that cannot be called back at"
            " any time.",
            (),
            "defer_errors()",
        ),
        Routine(
            "shmemx_take_error",
            "get and clear the calling thread's deferred error",
            "If several calls have failed since the last take, it gives the latest error.",
            (),
            "take_error()",
            CODE,
        ),
        Routine(
            "shmemx_error_counter",
            "find the number of threads that have a deferred error",
            "While that is 0 there is no need to call shmemx_take_error. The library's own threads"
            " count too. It is for languages in which a call costs far more than a load.",
            (),
            "error_counter()",
            Result("const void *", "The address of an int, which never changes."),
        ),
        Routine(
            "shmemx_set_interrupt_check",
            "let a function end the calling thread's long waits",
            "While the thread waits, for other PEs to start or for anything later, it calls the"
            " function about ten times a second. If that returns nonzero, the call fails with"
            " SHMEMX_ERROR_INTERRUPTED. After a wait_until routine, or one that synchronizes or"
            " destroys a stream or an event, the world goes on, and after any other it is broken."
            " The function must not call collectives or finalize. A wait inside PMIx, PMI or an"
            " all-gather function is not interrupted.",
            (Param("check", "shmemx_interrupt_check_t", "NULL for none, as at first."), _CONTEXT),
            "set_interrupt_check(check, context)",
        ),
        Routine(
            "shmemx_name_call_site",
            "say where the present wait was called",
            "It is for the interrupt check of a language that has no debug information. The table"
            " of ISOMEM_TIMEOUT and SIGQUIT then shows that place. Outside a wait it does nothing.",
            (Param("place", "const char *", "Such as a file and a line."),),
            "name_call_site(place)",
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

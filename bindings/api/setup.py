"""Starting and ending the library, and asking it about itself."""

from dataclasses import replace

from .common import TEAM
from .model import Constant, Family, Param, Result, Routine

_WORLD_PE = Param("pe", "int", "A PE of the world team.")
_ADDRESS = Param("dest", "const void *", "Any address.")
_PROVIDED = Param("provided", "int *", "Receives SHMEM_THREAD_MULTIPLE.")
_POINTER = Result("void *", "The address, or NULL if loads and stores cannot reach the object.")

_MY_PE = Routine(
    "shmem_my_pe",
    "get the number of the calling PE",
    "PEs are numbered from 0.",
    (),
    "team_my_pe(ROUTINE, SHMEM_TEAM_WORLD)",
    Result("int", "The caller's number in the world team."),
)
_N_PES = Routine(
    "shmem_n_pes",
    "get the number of PEs in the job",
    "A program that was started without a launcher is a job of one PE.",
    (),
    "team_n_pes(ROUTINE, SHMEM_TEAM_WORLD)",
    Result("int", "The size of the world team."),
)


def _cache_routine(name: str, *params: Param) -> Routine:
    return Routine(
        name,
        "manage a cache that is not coherent",
        "Does nothing, since the caches of every supported machine are coherent.",
        params,
        f"ignore({', '.join(param.name for param in params)})",
        replacement="nothing",
    )


_LINE = Param("dest", "void *", "An address in the cache line.", is_address=True)

FAMILY = Family(
    "setup",
    "Set-up and queries",
    constants=(
        Constant("SHMEM_MAJOR_VERSION", 1, "Version of the standard.", underscore_alias=True),
        Constant("SHMEM_MINOR_VERSION", 6, "Version of the standard.", underscore_alias=True),
        Constant("SHMEM_MAX_NAME_LEN", 256, "Room for the vendor string.", underscore_alias=True),
        Constant("SHMEM_VENDOR_STRING", '"Isomem"', "The library's name.", underscore_alias=True),
        Constant("SHMEM_THREAD_SINGLE", 0, "The program has one thread."),
        Constant("SHMEM_THREAD_FUNNELED", 1, "Only the main thread calls the library."),
        Constant("SHMEM_THREAD_SERIALIZED", 2, "One thread at a time calls the library."),
        Constant("SHMEM_THREAD_MULTIPLE", 3, "Any thread calls the library at any time."),
    ),
    routines=(
        Routine(
            "shmem_init",
            "start the library",
            "Every PE calls it before any other routine. Calls are counted: the library runs"
            " until shmem_finalize has been called as often, and can then be started again."
            " The thread level is SHMEM_THREAD_MULTIPLE. A failure ends the job.",
            (),
            "init(ROUTINE)",
        ),
        Routine(
            "shmem_init_thread",
            "start the library for a program with threads",
            "Starts the library as shmem_init does. Whatever level is requested, the highest"
            " is provided.",
            (Param("requested", "int", "One of the SHMEM_THREAD_ levels."), _PROVIDED),
            "init_thread(ROUTINE, requested, provided)",
            Result(
                "int",
                "Zero, or nonzero after printing why the library could not start.",
                is_status=True,
            ),
        ),
        Routine(
            "shmem_finalize",
            "end the library",
            "Every PE calls it once for each call that started the library. Each call is a"
            " barrier, and the last one releases the heap, the teams and the contexts. A PE"
            " that exits with status 0 without having called it calls it implicitly.",
            (),
            "finalize(ROUTINE)",
        ),
        Routine(
            "shmem_global_exit",
            "end every PE of the job",
            "One PE may call it alone. The caller, and the PEs that are waiting in the library,"
            " end as by exit(3). The others flush their stdio streams and end within a second.",
            (Param("status", "int", "The exit status of the job."),),
            "global_exit(status)",
            noreturn=True,
        ),
        Routine(
            "shmem_query_initialized",
            "ask whether the library is running",
            "Any thread may call it at any time.",
            (Param("initialized", "int *", "Receives 1 if it is, and else 0."),),
            "query_initialized(initialized)",
        ),
        Routine(
            "shmem_query_thread",
            "get the thread level",
            "Any thread may call it at any time.",
            (_PROVIDED,),
            "query_thread(provided)",
        ),
        _MY_PE,
        _N_PES,
        Routine(
            "shmem_pe_accessible",
            "ask whether a PE runs the same program",
            "The heap is symmetric among all PEs, but static data only among those that run"
            " the same executable. This query never ends the job.",
            (_WORLD_PE,),
            "pe_accessible(ROUTINE, pe)",
            Result("int", "1 if the PE exists and runs the caller's executable, and else 0."),
        ),
        Routine(
            "shmem_addr_accessible",
            "ask whether an address is symmetric",
            "This query never ends the job.",
            (replace(_ADDRESS, name="addr"), _WORLD_PE),
            "addr_accessible(ROUTINE, addr, pe)",
            Result("int", "1 if transfers can reach the object on that PE, and else 0."),
        ),
        Routine(
            "shmem_ptr",
            "get a pointer to an object on another PE",
            "Works on the heap and on static data. The pointer is for loads and stores; it is"
            " not a symmetric address. This query never ends the job.",
            (_ADDRESS, _WORLD_PE),
            "team_ptr(SHMEM_TEAM_WORLD, dest, pe)",
            _POINTER,
        ),
        Routine(
            "shmem_team_ptr",
            "get a pointer to an object on a member of a team",
            "The same as shmem_ptr, with the PE numbered in a team.",
            (TEAM, _ADDRESS, Param("pe", "int", "A PE of the team.")),
            "team_ptr(team, dest, pe)",
            _POINTER,
        ),
        Routine(
            "shmem_info_get_version",
            "get the version of the standard",
            "May be called before the library is started.",
            (
                Param("major", "int *", "Receives SHMEM_MAJOR_VERSION."),
                Param("minor", "int *", "Receives SHMEM_MINOR_VERSION."),
            ),
            "info_get_version(major, minor)",
        ),
        Routine(
            "shmem_info_get_name",
            "get the library's name",
            "May be called before the library is started.",
            (Param("name", "char *", "Receives SHMEM_VENDOR_STRING."),),
            "info_get_name(name)",
        ),
        Routine(
            "shmem_pcontrol",
            "pass a request to a profiler",
            "Does nothing. A profiler that replaces it gives the arguments their meaning.",
            (Param("level", "int", "The level of detail."), Param("...", "", "Anything.")),
            "ignore(level)",
        ),
        Routine(
            "start_pes",
            "start the library",
            "Starts the library unless it is running. The program need not call shmem_finalize.",
            (Param("npes", "int", "Ignored."),),
            "start_once(ROUTINE, npes)",
            replacement="shmem_init",
        ),
        replace(_MY_PE, name="_my_pe", replacement="shmem_my_pe"),
        replace(_N_PES, name="_num_pes", replacement="shmem_n_pes"),
        _cache_routine("shmem_clear_cache_inv"),
        _cache_routine("shmem_set_cache_inv"),
        _cache_routine("shmem_udcflush"),
        _cache_routine("shmem_clear_cache_line_inv", _LINE),
        _cache_routine("shmem_set_cache_line_inv", _LINE),
        _cache_routine("shmem_udcflush_line", _LINE),
    ),
)

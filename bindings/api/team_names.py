"""Teams by name."""

from .common import TEAM, extension, receiver
from .model import Family, Param

FAMILY = Family(
    "team_names",
    "Named teams",
    header="shmemx.h",
    routines=(
        extension(
            "team_set_name",
            "give a team a name",
            "It is not collective, and the name is known on this PE alone. It replaces the team's"
            " earlier one, and is free again once the team is destroyed. No two teams of a PE have"
            " the same.",
            (TEAM, Param("name", "const char *", "1 to 255 bytes.")),
        ),
        extension(
            "team_get_name",
            "tell a team's name",
            "It is empty if the team has none.",
            (TEAM, Param("name", "char *", "Room for SHMEM_MAX_NAME_LEN bytes.")),
        ),
        extension(
            "team_find",
            "find a team by its name, with this PE's rank in it",
            "If this PE has named no team so, it gives SHMEM_TEAM_INVALID and -1, and returns"
            " SHMEMX_ERROR_MISUSE without calling the error handler.",
            (
                Param("name", "const char *", "The name."),
                receiver("team", "shmem_team_t"),
                Param("rank", "int *", "Receives the rank, unless it is NULL.", optional=True),
            ),
        ),
    ),
)

"""Teams."""

from .common import TEAM
from .model import Constant, Family, Param, Result, Routine, Typedef

_PARENT = Param("parent_team", "shmem_team_t", "The team to split; all its members call.")
_SPLIT = Result(
    "int",
    "Zero on every member of the parent, or nonzero on every member if the parent is"
    " SHMEM_TEAM_INVALID, the arguments describe no team, or a PE has no room for another.",
    is_status=True,
)


def _new_team(config: str, mask: str, team: str, doc: str) -> tuple[Param, ...]:
    return (
        Param(
            config, "const shmem_team_config_t *", "May be NULL if the mask is 0.", optional=True
        ),
        Param(mask, "long", f"The members of {config} to use: 0 or SHMEM_TEAM_NUM_CONTEXTS."),
        Param(team, "shmem_team_t *", doc),
    )


FAMILY = Family(
    "teams",
    "Teams",
    typedefs=(
        Typedef("shmem_team_t", "An ordered set of PEs.", "struct isomem_team *"),
        Typedef(
            "shmem_team_config_t",
            "What a program asks of a new team.",
            members=(Param("num_contexts", "int", "How many contexts it expects to create."),),
        ),
    ),
    constants=(
        Constant("SHMEM_TEAM_INVALID", 0, "No team.", "shmem_team_t"),
        Constant("SHMEM_TEAM_WORLD", 1, "All PEs.", "shmem_team_t"),
        Constant("SHMEM_TEAM_SHARED", 2, "The PEs that share memory.", "shmem_team_t"),
        Constant("SHMEM_TEAM_NUM_CONTEXTS", "1L", "Selects num_contexts."),
    ),
    routines=(
        Routine(
            "shmem_team_my_pe",
            "get the caller's number in a team",
            "The members of a team are numbered from 0.",
            (TEAM,),
            "team_my_pe(ROUTINE, team)",
            Result("int", "The number, or -1 for SHMEM_TEAM_INVALID."),
        ),
        Routine(
            "shmem_team_n_pes",
            "get the size of a team",
            "A team has at least one member.",
            (TEAM,),
            "team_n_pes(ROUTINE, team)",
            Result("int", "The size, or -1 for SHMEM_TEAM_INVALID."),
        ),
        Routine(
            "shmem_team_get_config",
            "get the configuration of a team",
            "Reports what the team was created with.",
            (
                TEAM,
                Param("config_mask", "long", "The members to fill: 0 or SHMEM_TEAM_NUM_CONTEXTS."),
                Param("config", "shmem_team_config_t *", "Receives them."),
            ),
            "team_get_config(ROUTINE, team, config_mask, config)",
            Result("int", "Zero, or nonzero for SHMEM_TEAM_INVALID.", is_status=True),
        ),
        Routine(
            "shmem_team_translate_pe",
            "convert a PE's number from one team to another",
            "Needs no communication.",
            (
                Param("src_team", "shmem_team_t", "The team in which the number is known."),
                Param("src_pe", "int", "The number in that team."),
                Param("dest_team", "shmem_team_t", "The team in which it is wanted."),
            ),
            "team_translate_pe(ROUTINE, src_team, src_pe, dest_team)",
            Result("int", "The number, or -1 unless the PE is a member of both teams."),
        ),
        Routine(
            "shmem_team_split_strided",
            "make a team of evenly spaced members of another",
            "Member i of the new team is member start + i * stride of the parent. The new team"
            " can be used at once.",
            (
                _PARENT,
                Param("start", "int", "The first member, numbered in the parent."),
                Param("stride", "int", "The step. It may be negative, or 0 if size is 1."),
                Param("size", "int", "The number of members."),
                *_new_team(
                    "config",
                    "config_mask",
                    "new_team",
                    "Receives the team, or SHMEM_TEAM_INVALID on a PE that is not in it.",
                ),
            ),
            "team_split_strided(ROUTINE, parent_team, start, stride, size,"
            " {config, config_mask, new_team})",
            _SPLIT,
        ),
        Routine(
            "shmem_team_split_2d",
            "split a team into rows and columns",
            "Lays the parent's members out in rows of xrange, of which the last may be short,"
            " and gives each PE its row and its column.",
            (
                _PARENT,
                Param("xrange", "int", "The length of a row."),
                *_new_team("xaxis_config", "xaxis_mask", "xaxis_team", "Receives the row."),
                *_new_team("yaxis_config", "yaxis_mask", "yaxis_team", "Receives the column."),
            ),
            "team_split_2d(ROUTINE, parent_team, xrange, {xaxis_config, xaxis_mask, xaxis_team},"
            " {yaxis_config, yaxis_mask, yaxis_team})",
            _SPLIT,
        ),
        Routine(
            "shmem_team_destroy",
            "destroy a team",
            "Every member calls it. It also destroys the team's contexts, and is not a barrier."
            " It ignores SHMEM_TEAM_INVALID; the predefined teams cannot be destroyed.",
            (TEAM,),
            "team_destroy(ROUTINE, team)",
        ),
    ),
)

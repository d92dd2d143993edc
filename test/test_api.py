"""Runs the CMocka suite in test/api, and checks that it leaves no exported function out.

A failure names its seed. To repeat or vary it: oshrun -n PES test/bin/api GROUP SEED [ROUNDS],
with the settings of its layout in jobs.py. With PEs as threads: test/bin/api --threads PES GROUP.
"""

import pytest

from jobs import LAYOUTS, api_groups, output_of, symbols
from marks import full_only, plain_only
from outcomes import assert_group_passed

GROUPS = api_groups()
ENDS_THE_PROCESS = {"shmem_global_exit"}


def run_group(isomem, layout, pes, group, *arguments, as_threads=False):
    program = isomem.built("api")
    start = (None, program, "--threads", pes) if as_threads else (pes, program)
    env = {**LAYOUTS[layout]}
    if layout != "one_node" or pes > 2:
        env["ONE_SPELLING"] = "1"
    assert_group_passed(isomem.run(*start, group, *arguments, env=env, timeout=240), group)


@pytest.mark.parametrize(
    ("layout", "pes"),
    [
        ("one_node", 2),
        ("pairs", 3),
        *(plain_only("one_node", pes) for pes in (1, 5)),
        plain_only("tcp", 2),
        plain_only("reordered_pairs", 5),
        *(full_only("one_node", pes) for pes in (3, 4, 6, 7)),
        plain_only("checked_and_held_back", 2),
        full_only("checked", 3),
        full_only("checked_and_held_back", 3),
        full_only("tcp", 3),
        full_only("triples", 7),
        full_only("reordered", 4),
    ],
)
@pytest.mark.parametrize("group", GROUPS)
def test_group(isomem, group, layout, pes):
    run_group(isomem, layout, pes, group)


# Above 8 PEs a node uses trees. Between nodes, powers of two differ from the numbers beside them.
@pytest.mark.parametrize(
    ("layout", "pes", "rounds"),
    [
        ("one_node", 9, 20),
        plain_only("one_node", 20, 8),
        full_only("one_node", 70, 2),
        plain_only("tcp", 8, 10),
        ("tcp", 9, 10),
        full_only("pairs", 11, 8),
        plain_only("triples", 20, 4),
        plain_only("nines", 20, 4),
        full_only("reordered", 7, 10),
        plain_only("reordered_pairs", 9, 8),
    ],
)
def test_properties_on_larger_teams(isomem, layout, pes, rounds):
    run_group(isomem, layout, pes, "properties", pes, rounds)


@pytest.mark.plain_only
@pytest.mark.parametrize(("layout", "pes"), [("one_node", 9), full_only("tcp", 6)])
@pytest.mark.parametrize("group", ["active_sets", "floats", full_only("lengths")])
def test_group_on_a_team_of_several_levels(isomem, group, layout, pes):
    run_group(isomem, layout, pes, group)


# `make check-threads` runs these for ThreadSanitizer, which cannot see into other processes.
# The groups left out are slow there, and take the same paths as "properties".
@pytest.mark.plain_only
@pytest.mark.parametrize("layout", [full_only("one_node"), "pairs"])
@pytest.mark.parametrize("group", sorted(set(GROUPS) - {"floats", "lengths"}))
def test_group_with_threads_as_pes(isomem, group, layout):
    run_group(isomem, layout, 3, group, 1, 10, as_threads=True)


def test_the_program_has_every_group(isomem):
    assert sorted(output_of(isomem.built("api"), "--list").split()) == GROUPS


def test_the_suite_calls_every_exported_function(isomem):
    exported = symbols(isomem.folder("libdir") / "libisomem.so", "--defined-only")
    assert "shmem_init" in exported
    # test_fortran.py does the same for these.
    exported -= {name for name in exported if name.endswith("_")} | {"isomem_refuse"}
    twins = {f"p{name}" for name in exported}
    assert exported - twins - symbols(isomem.built("api"), "--undefined-only") == ENDS_THE_PROCESS

"""Runs the CMocka suite in test/api, and checks that it leaves no exported function out.

A failure names its seed. To repeat or vary it: oshrun -n PES test/bin/api GROUP SEED [ROUNDS].
"""

import re

import pytest

from jobs import ROOT, output_of

GROUPS = sorted(
    group
    for source in (ROOT / "test/api").glob("*.c")
    for group in re.findall(r"^const struct test (\w+)_tests\[", source.read_text(), re.MULTILINE)
)
ENDS_THE_PROCESS = {"shmem_global_exit"}


def run_group(isomem, pes, group, *arguments):
    done = isomem.run(pes, isomem.built("api"), group, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    planned = re.search(r"^1\.\.(\d+)$", done.stdout, re.MULTILINE)
    assert planned, done.stdout
    assert len(re.findall(r"^ok \d+", done.stdout, re.MULTILINE)) == int(planned[1]) > 0
    # A correct program gets no message, except one for each request that the heap refuses.
    assert len(done.stderr.splitlines()) == (2 if group == "memory" else 0), done.stderr


def symbols(binary, *options):
    lines = output_of("nm", "--dynamic", *options, binary).splitlines()
    return {words[-1].partition("@")[0] for words in map(str.split, lines) if words[-2] != "A"}


@pytest.mark.parametrize("pes", range(1, 8))
@pytest.mark.parametrize("group", GROUPS)
def test_group(isomem, group, pes):
    run_group(isomem, pes, group)


@pytest.mark.parametrize(("pes", "rounds"), [(9, 20), (20, 8), (70, 2)])
def test_properties_on_teams_that_use_trees(isomem, pes, rounds):
    run_group(isomem, pes, "properties", pes, rounds)


@pytest.mark.parametrize("group", ["active_sets", "floats", "lengths"])
def test_group_on_the_smallest_tree(isomem, group):
    run_group(isomem, 9, group)


def test_the_program_has_every_group(isomem):
    assert sorted(output_of(isomem.built("api"), "--list").split()) == GROUPS


def test_the_suite_calls_every_exported_function(isomem):
    exported = symbols(isomem.folder("libdir") / "libisomem.so", "--defined-only")
    assert "shmem_init" in exported
    twins = {f"p{name}" for name in exported}
    assert exported - twins - symbols(isomem.built("api"), "--undefined-only") == ENDS_THE_PROCESS

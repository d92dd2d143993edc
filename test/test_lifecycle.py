"""Starting, restarting and ending the library, and ending the job with shmem_global_exit."""

import os
import time

import pytest

from outcomes import from_each, refusal, success

pytestmark = pytest.mark.timeout(120)

TWO_NODES = {"ISOMEM_PES_PER_NODE": "2"}


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/lifecycle.c")


@pytest.mark.parametrize("pes", [None, 3])
@pytest.mark.parametrize(
    "scenario",
    [
        "counted",
        "old_style",
        "no_finalize return",
        "no_finalize exit",
        "handler_set_before_init",
        "handler_set_after_init",
        "handler_after_finalize",
    ],
)
def test_a_way_to_start_and_finalize(isomem, program, scenario, pes):
    assert success(isomem.run(pes, program, *scenario.split())) == from_each(pes or 1, "done")


@pytest.mark.parametrize("pes", [None, 3])
def test_static_objects_may_own_the_library(isomem, pes):
    program = isomem.compile("test/programs/lifecycle_static_object.cpp")
    assert success(isomem.run(pes, program)) == [str(pes or 1)] * (pes or 1)


def test_a_nonzero_exit_does_not_finalize(isomem, program):
    done = isomem.run(3, program, "failure_does_not_finalize")
    refusal(done, "PE 1", "status 5")
    assert (done.returncode, done.stdout) == (5, "")


@pytest.mark.parametrize(("pes", "env"), [(None, {}), (3, {}), (3, TWO_NODES)])
def test_restarts_leave_nothing_behind(isomem, program, pes, env):
    cycles = 50
    lines = success(isomem.run(pes, program, "restarts", cycles, env=env))
    assert len(lines) == (pes or 1)
    for line in lines:
        more_descriptors, more_mappings, threads = map(int, line.split())
        assert (more_descriptors, threads) == (0, 1)
        # A sanitizer's allocator maps memory as it goes, but a leak would add one a cycle.
        assert more_mappings < (cycles // 2 if isomem.sanitized else 1)


@pytest.fixture
def assert_exits_globally(isomem, program, tmp_path):
    def check(pes, status, others="barrier", how="directly", env=None):
        file = tmp_path / "written"
        done = isomem.run(pes, program, "global_exit", status, others, how, file, env=env)
        assert (done.returncode, done.stderr) == (status, "")
        assert sorted(done.stdout.splitlines()) == from_each(pes or 1, "buffered")
        assert sorted(file.read_text().splitlines()) == from_each(pes or 1, "buffered")

    return check


@pytest.mark.parametrize("status", [0, 42])
@pytest.mark.parametrize(
    "others", ["barrier", "finalize", "late_finalize", "wait", "compute", "sleep", "exit_too"]
)
def test_a_global_exit_flushes_every_pe(assert_exits_globally, others, status):
    assert_exits_globally(3, status, others)


@pytest.mark.parametrize("others", ["barrier", "finalize", "compute", "exit_too"])
def test_a_global_exit_is_no_lost_peer(assert_exits_globally, others):
    assert_exits_globally(3, 0, others, env=TWO_NODES)


@pytest.mark.parametrize("status", [0, 42])
@pytest.mark.parametrize("how", ["from_thread", "with_handler"])
@pytest.mark.parametrize("pes", [None, 3])
def test_a_global_exit_from_a_thread_or_into_a_handler(assert_exits_globally, pes, how, status):
    assert_exits_globally(pes, status, how=how)


@pytest.mark.parametrize(
    "env", [{}, {"OMPI_COMM_WORLD_SIZE": "1"}, {"PMI_SIZE": "1"}, {"SLURM_NTASKS": "8"}]
)
def test_without_a_launcher_a_program_is_one_pe(isomem, program, env):
    assert success(isomem.run(None, program, "hello", env=env)) == ["PE 0 of 1"]


@pytest.mark.parametrize("name", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_foreign_launcher_is_refused_unless_it_started_oshrun(isomem, program, name):
    done = isomem.run(None, program, "hello", env={name: "4"})
    refusal(done, "shmem_init", f'{name}="4"', "oshrun")
    assert done.stdout == ""
    assert success(isomem.run(2, program, "hello", env={name: "4"})) == ["PE 0 of 2", "PE 1 of 2"]


def test_a_global_exit_waits_for_a_slow_reader(isomem, program):
    job = isomem.start(2, program, "exit_with_much_to_flush", 200_000)
    time.sleep(6.5)  # longer than oshrun's patience with a PE that is stuck
    output, errors = job.communicate(timeout=60)
    assert (job.returncode, output.count("\n"), errors) == (0, 200_000, "")


def test_a_global_exit_ends_a_pe_that_reads_its_input(isomem, program):
    reader, writer = os.pipe()
    done = isomem.run(2, program, "exit_while_reading", stdin=reader)
    os.close(reader)
    os.close(writer)
    assert (done.returncode, done.stderr) == (3, "")


def test_closing_the_link_to_oshrun_is_no_hang(isomem, program):
    """With the link gone, the PE prints its own line and oshrun adds another."""
    done = isomem.run(2, program, "close_the_link")
    assert done.returncode != 0
    assert "PE 0" in done.stderr

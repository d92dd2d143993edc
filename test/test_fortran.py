"""Fortran programs of both kinds, as jobs: `use shmem`, and `include 'shmem.fh'`."""

import pytest

from jobs import LAYOUTS, ROOT, symbols
from marks import need_fortran
from outcomes import from_each, refusal, success

SOURCES = ROOT / "test" / "fortran"
MODULE_TESTS = (
    "checks",
    "communication",
    "collectives",
    "embedding",
    "streams",
    "channels",
    "tensors",
    "sessions",
    "module_tests",
)
JOBS = [("one_node", 2), ("one_node", 5), ("tcp", 3), ("reordered_pairs", 4)]


@pytest.fixture(scope="module", autouse=True)
def _need_fortran(isomem):
    need_fortran(isomem)


@pytest.fixture(scope="module")
def modern(isomem):
    sources = (SOURCES / f"{name}.f90" for name in MODULE_TESTS)
    return isomem.compile(*sources, "-std=f2018", "-Wno-compare-reals", "-Wno-surprising")


@pytest.fixture(scope="module")
def legacy(isomem):
    """gfortran has no switch for its warning about arguments that differ between calls."""
    return isomem.compile(SOURCES / "legacy.f", "-w")


@pytest.mark.parametrize(("layout", "pes"), JOBS)
@pytest.mark.parametrize("program", ["modern", "legacy"])
def test_every_family_of_routines(isomem, request, program, layout, pes):
    env = LAYOUTS[layout]
    done = isomem.run(pes, request.getfixturevalue(program), env=env, timeout=240)
    assert success(done) == from_each(pes, "done")


def test_the_old_program_calls_every_routine_of_the_include_file(isomem, legacy):
    def fortran_names(binary, option):
        names = symbols(binary, option)
        return {name for name in names if name.endswith("_") and not name.startswith("_")}

    exported = fortran_names(isomem.folder("libdir") / "libisomem.so", "--defined-only")
    called = fortran_names(legacy, "--undefined-only")
    assert "shmem_init_" in called
    assert exported == called | {f"p{name}" for name in called}


@pytest.mark.parametrize(
    ("program", "mistake", "words"),
    [
        ("modern", "section", ("shmem_float_sum_reduce", "source is not contiguous")),
        ("modern", "fcollect", ("shmem_float_fcollect", "dest has room for 2", "needs 4")),
        ("modern", "alltoalls", ("shmem_float_alltoalls", "source has room for 2", "needs 3")),
        ("modern", "broadcast", ("PE 1", "source has room for 2", "needs 4")),
        ("modern", "gather", ("PE 1", "dest has room for 2", "needs 4")),
        ("modern", "wrap", ("shmemx_tensor_wrap", "data has room for 24", "needs 36")),
        ("modern", "wrap_type", ("shmemx_tensor_wrap", "real elements of 4 bytes")),
        ("modern", "rank", ("shmemx_allocate", "rank 2", "shape")),
        ("modern", "free_section", ("shmemx_deallocate", "a section")),
        ("legacy", "stack", ("shmem_integer_put", "symmetric")),
        ("legacy", "count", ("shmem_integer_put",)),
        ("legacy", "lock", ("shmem_clear_lock", "does not hold")),
        ("legacy", "length", ("shpalloc", "at least 1 word")),
    ],
)
def test_a_mistake_ends_the_job_with_one_line(isomem, request, program, mistake, words):
    refusal(isomem.run(2, request.getfixturevalue(program), mistake), *words)


@pytest.mark.parametrize(
    ("program", "mistake", "cure"),
    [("modern", "no_room", "give stat"), ("legacy", "room", "the status would be -2")],
)
def test_a_failed_allocation_ends_the_job(isomem, request, program, mistake, cure):
    done = isomem.run(
        2, request.getfixturevalue(program), mistake, env={"SHMEM_SYMMETRIC_SIZE": "1m"}
    )
    assert done.returncode == 1
    assert cure in done.stderr


def test_with_stat_a_failed_allocation_does_not(isomem, modern):
    done = isomem.run(2, modern, "no_room_with_stat")
    assert (done.returncode, sorted(done.stdout.splitlines())) == (0, from_each(2, "done"))


def test_a_global_exit_gives_its_status(isomem, legacy):
    assert isomem.run(2, legacy, "exit").returncode == 7

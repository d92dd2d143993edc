"""Running out of each resource, sizes beyond 4 GiB, and ten times the usual counts."""

import re
from pathlib import Path

import pytest

from jobs import LAYOUTS
from outcomes import from_each, success

pytestmark = pytest.mark.timeout(1800)

both_layouts = pytest.mark.parametrize("layout", ["one_node", "pairs"])


@pytest.fixture
def run(isomem):
    if isomem.sanitized:
        pytest.skip("a sanitizer needs much of what these tests take away")
    program = isomem.compile("test/stress/extremes.c")

    def run_with(pes, layout, *words, under=(), timeout=60, **env):
        env |= LAYOUTS[layout]
        return isomem.run(pes, *under, program, *words, env=env, timeout=timeout)

    return run_with


def is_usable_or_refused(done, cause):
    if done.returncode == 0:
        assert sorted(done.stdout.splitlines()) == from_each(3, "usable"), done
    else:
        assert done.returncode == 1 and re.search(cause, done.stderr), done
    return done.returncode == 0


@both_layouts
def test_a_start_with_any_number_of_descriptors(run, layout):
    outcomes = [
        is_usable_or_refused(
            run(3, layout, "starts", under=("prlimit", f"--nofile={limit}")), "ulimit -n"
        )
        for limit in (*range(5, 24), 64)
    ]
    assert not outcomes[0] and outcomes[-1]


@both_layouts
def test_a_start_with_any_amount_of_address_space(run, layout, is_long):
    mebibytes = [*range(20, 400, 4 if is_long else 40), 4096]
    outcomes = [
        is_usable_or_refused(
            run(3, layout, "starts", under=("prlimit", f"--as={limit << 20}")), "ulimit|memory"
        )
        for limit in mebibytes
    ]
    assert not outcomes[0] and outcomes[-1]


def test_a_start_with_no_room_for_a_threads_stack(run):
    done = run(3, "pairs", "starts", under=("prlimit", f"--as={4 << 30}", f"--stack={8 << 30}"))
    assert not is_usable_or_refused(done, "cannot start a thread.*ulimit -s")


@pytest.mark.parametrize("layout", ["one_node", "tcp"])
def test_a_program_that_takes_all_descriptors(run, layout):
    is_usable = is_usable_or_refused(run(3, layout, "has_no_descriptors"), "ulimit -n")
    assert is_usable or layout == "tcp"  # which connects at the first use


@both_layouts
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("fills_the_heap", "SHMEM_SYMMETRIC_SIZE"),
        ("makes_all_teams", "destroy some"),
        ("makes_all_contexts", "memory"),
    ],
)
def test_the_library_is_usable_after_a_refusal(run, layout, name, cause):
    done = run(3, layout, name, SHMEM_SYMMETRIC_SIZE="100M")
    assert is_usable_or_refused(done, cause) and cause in done.stderr, done


@pytest.mark.long_only
@pytest.mark.parametrize("layout", ["one_node", "tcp"])
def test_transfers_beyond_four_gibibytes(run, layout):
    available = int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1])
    if available < 18 << 20:
        pytest.skip("it needs 18 GiB of free memory")
    done = run(2, layout, "moves_over_four_gibibytes", timeout=900)
    assert success(done) == from_each(2, "moved")


@pytest.mark.long_only
@both_layouts
@pytest.mark.parametrize(("what", "usual"), [("pes", 32), ("blocks", 20_000), ("teams", 100)])
def test_ten_times_the_usual_costs_about_ten_times_as_much(run, layout, what, usual):
    def costs(count):
        pes = count if what == "pes" else 3
        done = run(pes, layout, f"has_many_{what}", count, timeout=900, ISOMEM_WAIT="sleep")
        rows = [map(int, line.split()) for line in success(done)]
        return [sum(column) for column in zip(*rows, strict=True)]

    time, memory = (more / less for less, more in zip(costs(usual), costs(10 * usual), strict=True))
    print(f"{time:.1f} times the CPU's time, and {memory:.1f} times the memory")
    assert memory < 15
    # A tree's depth grows too. What is quadratic would give 100.
    if time >= 20 and (what, layout) == ("pes", "one_node"):
        pytest.xfail("each PE of a node maps every other")
    assert time < 20

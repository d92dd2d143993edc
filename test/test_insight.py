"""Each diagnosis, on a program that is wrong on purpose."""

import json
import re

import pytest

from cluster import Cluster
from jobs import LAYOUTS, ROOT
from marks import full_only, needs_numpy
from outcomes import assert_names, only_line, refusal, success

SOURCE = "test/programs/insight.c"


@pytest.fixture
def program(isomem):
    return isomem.compile(SOURCE, "-g")


@pytest.fixture
def run(isomem, program, tmp_path):
    def run_with(pes, *arguments, layout="one_node", **settings):
        env = {f"ISOMEM_{name}": str(value) for name, value in settings.items()}
        env |= LAYOUTS[layout]
        return isomem.run(pes, program, *arguments, env=env, cwd=tmp_path)

    return run_with


def place_of(words):
    lines = (ROOT / SOURCE).read_text().splitlines()
    return f"insight.c:{next(at for at, line in enumerate(lines, 1) if words in line)}"


def rows_of(printed):
    """The cells of a table's lines, without the times that were waited."""
    lines = (re.sub(r" \d+\.\d s ", "", line) for line in printed.splitlines())
    return [re.split(r"  +", line.strip()) for line in lines if line.startswith("  ")]


HANGS = [
    ["PEs", "Waited", "In", "Called at", "Waiting for"],
    ["0,2", "shmem_team_sync", place_of("of the sync"), "PE 4 to arrive in the team of PEs 0,2,4"],
    ["1", "shmem_long_wait_until", place_of("of the wait"), "flag >= 7, and it is 3"],
    ["3-4", "shmem_set_lock", place_of("of the lock"), "the lock at lock, which PE 5 holds"],
    ["5", "(not waiting in the library)"],
]


@pytest.mark.parametrize("layout", ["one_node", "pairs", full_only("tcp")])
def test_a_timeout_ends_the_job_with_one_table(run, layout):
    done = run(6, "hangs", "gate", layout=layout, TIMEOUT=2)
    assert done.returncode == 1 and done.stderr.count("isomem:") == 1, done
    assert_names(done.stderr, "ISOMEM_TIMEOUT", "2 s")
    assert rows_of(done.stderr) == HANGS


def test_a_pe_that_misses_finalize_is_named(run):
    done = run(3, "misses_finalize", TIMEOUT="1500 ms")
    assert rows_of(done.stderr)[1] == [
        "0,2",
        "shmem_finalize",
        "(at exit)",
        "PE 1 to arrive in SHMEM_TEAM_WORLD",
    ]


def test_the_timeout_is_for_each_wait_and_not_their_sum(run):
    assert success(run(2, "dawdles", TIMEOUT=2)) == []


@needs_numpy
def test_the_table_has_the_line_of_a_script(isomem, tmp_path):
    script = tmp_path / "stuck.py"
    script.write_text(
        "import isomem, time\nisomem.init()\n"
        "time.sleep(60) if isomem.my_pe() else isomem.barrier_all()\n"
    )
    done = isomem.python(2, script, env={"ISOMEM_TIMEOUT": "2"})
    assert done.returncode == 1
    assert_names(done.stderr, "stuck.py:3", "PE 1 to arrive")


# Runs a job, and asks it until all of its PEs have come to their waits.
ASKING = """
    touch out table
    "$@" >out 2>table &
    until grep -q ready out; do sleep 0.1; done
    until grep -q '3-4 .* PE 5 holds' table && grep -q '0,2 .* PE 4 to arrive' table; do
        sleep 0.3; kill -QUIT $!; sleep 0.3
    done
    touch gate; wait $! && cat table
"""


def assert_has_answered(done):
    assert (done.returncode, done.stderr) == (0, ""), done
    assert all(row in rows_of(done.stdout) for row in (HANGS[1], *HANGS[3:])), done


@pytest.mark.parametrize("layout", ["one_node", "pairs"])
def test_sigquit_prints_the_table_and_the_job_goes_on(isomem, program, tmp_path, layout):
    job = (isomem.bin("oshrun"), "-n", 6, program, "hangs", "gate")
    how = {"env": LAYOUTS[layout], "cwd": tmp_path}
    assert_has_answered(isomem.run(None, "bash", "-c", ASKING, "ask", *job, **how))


@pytest.mark.xdist_group("testbeds")
def test_both_work_across_hosts(isomem, program, tmp_path):
    cluster = Cluster(isomem)
    try:
        hydra = cluster.launcher("hydra")
        job = ("-n", 6, "--host", "node1:3,node2:3", program, "hangs", tmp_path / "gate")
        done = cluster.oshrun(hydra, *job, env={"ISOMEM_TIMEOUT": "2"})
        assert done.returncode != 0 and rows_of(done.stderr) == HANGS, done
        asking = ("bash", "-c", ASKING, "ask")
        assert_has_answered(cluster.oshrun(hydra, *job, under=asking, cwd=tmp_path))
    finally:
        cluster.close()


MISTAKES = {
    "put_overruns": ("shmem_putmem", "dest", "8 bytes past", "72 bytes from byte 16 of 80"),
    "get_overruns": ("shmem_getmem", "source", "1 byte past"),
    "get_overruns_its_dest": ("shmem_getmem", "dest", "1 byte past"),
    "strides_too_far": ("shmem_long_iput", "24 bytes past"),
    "adds_beside": ("shmem_long_atomic_inc", "just after one of 80 bytes"),
    "overruns_a_variable": ("shmem_putmem", '"table"'),
    "uses_freed": ("shmem_long_p", "has been freed"),
    "uses_moved": ("shmem_long_g", "shmem_realloc"),
    "changes_a_source": ("shmem_long_put_nbi", "has changed", "PE 0"),
    "frees_a_source": ("shmem_long_put_nbi", "was freed"),
    "fetches_beside": ("fetch", "just after one of 80 bytes"),
    "reads_a_freed_signal": ("sig_addr", "has been freed"),
    "differs_in_root": ("root 0", "root 1"),
    "differs_in_count": ("3 x int64", "2 x int64"),
    "differs_in_stride": ("dest stride of 2",),
    "uses_a_destroyed_team": ("shmem_team_sync", "has been destroyed"),
    "uses_a_destroyed_context": ("shmem_ctx_long_p", "has been destroyed"),
    "clears_a_free_lock": ("shmem_clear_lock", "does not hold"),
    "clears_anothers_lock": ("shmem_clear_lock", "does not hold"),
}


@pytest.mark.parametrize("layout", ["one_node", "pairs"])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found(run, name, layout):
    refusal(run(3, name, layout=layout, CHECK=1), *MISTAKES[name])


@pytest.mark.parametrize("layout", ["one_node", "pairs"])
def test_a_collective_that_overruns_is_found(run, layout):
    movements = ("broadcast", "collect", "fcollect", "alltoall", "alltoalls", "gather", "scatter")
    for name in (*movements, "sum_reduce", "sum_inscan", "sum_reducescatter"):
        for buffer in ("dest", "source"):
            done = run(3, "collective_overruns", name, buffer, layout=layout, CHECK=1)
            assert f"_long_{name}: {buffer} runs" in refusal(done)


def test_freed_blocks_are_used_again_when_the_heap_is_full(run):
    done = run(2, "needs_what_was_freed", CHECK=1)
    assert done.returncode == 0, done


def test_a_source_may_change_once_the_target_has_answered(run):
    assert success(run(2, "pipelines", "late", CHECK=1)) == []
    assert success(run(2, "answers_by_semaphore", CHECK=1)) == []
    refusal(run(2, "pipelines", "early", CHECK=1), "has changed")


@pytest.mark.parametrize(
    ("pes", "name", "wrong", "right"),
    [(2, "announces", "nothing", "fence"), (3, "relays", "fence", "quiet")],
)
def test_a_missing_fence_or_quiet_shows(run, pes, name, wrong, right):
    assert f"stale {pes - 1}" in success(run(pes, name, wrong, REORDER=1))
    assert success(run(pes, name, right, REORDER=1)) == []


@pytest.mark.parametrize(
    ("offset", "state", "is_caught"), [(79, "live", False), (80, "live", True), (0, "freed", True)]
)
def test_address_sanitizer_sees_the_heaps_blocks(isomem, offset, state, is_caught):
    done = isomem.run(2, isomem.compile(SOURCE, "-fsanitize=address"), "writes_at", offset, state)
    assert (done.returncode != 0, "AddressSanitizer" in done.stderr) == (is_caught, is_caught), done


@pytest.mark.parametrize("layout", ["one_node", "tcp"])
def test_statistics(run, layout):
    done = run(3, "works", 10, "all", layout=layout, STATS="yes")
    assert done.returncode == 0 and done.stderr.count("isomem:") == 1, done
    rows = rows_of(done.stderr)
    by_name = {row[0]: row[1:] for row in rows}
    assert by_name["shmem_putmem"][:2] == ["30", "720"]
    assert by_name["shmemx_putmem_on_stream (run by a stream)"][:2] == ["3", "21"]
    assert by_name["shmem_team_sync"][3] != "0 ns" == by_name["shmem_my_pe"][3]
    assert ["0", "1", "247", "0", "1"] in rows and ["0", "2", "0", "5", "0"] in rows


def events_in(path):
    trace = json.loads(path.read_bytes().decode())
    return trace["traceEvents"], trace["otherData"]["calls_left_out"]


def test_a_trace_has_a_track_for_each_pe_and_stream_and_keeps_names_as_text(run, tmp_path):
    name = '"}]\\\n\té\udcff'
    success(run(3, "works", 10, name, layout="pairs", TRACE="it's a trace.json"))
    events, left_out = events_in(tmp_path / "it's a trace.json")
    calls = [each for each in events if each["ph"] == "X"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    assert sorted(tracks.values()) == ["insight"] * 3 + ["stream 0"] * 3
    assert {each["tid"] for each in calls} == set(tracks) and left_out == 0
    assert sum(each["name"] == "shmem_putmem" for each in calls) == 30
    syncs = [each for each in calls if each["name"] == "shmem_team_sync"]
    assert {each["args"]["team"] for each in syncs} == {name.replace("\udcff", "\ufffd")}
    assert max(each["ts"] for each in syncs) < min(each["ts"] + each["dur"] for each in syncs)


@pytest.mark.plain_only
def test_a_trace_takes_bounded_memory(run, tmp_path):
    done = run(1, "works", 2_000_000, "all", TRACE="trace.json")
    events, left_out = events_in(tmp_path / "trace.json")
    only_line(done, f"leaves out {left_out} calls")
    assert sum(each["ph"] == "X" for each in events) == 200_000 and left_out > 1_800_000
    assert "shmemx_stream_destroy" in {each["name"] for each in events}
    assert int(done.stdout) < 40_000  # KiB, where all the calls would take 100,000


def test_a_trace_that_cannot_be_written_is_refused_at_the_start(run):
    done = run(2, "works", 1, "all", TRACE="absent/trace.json")
    refusal(done, "absent/trace.json", "ISOMEM_TRACE")
    assert done.stdout == ""


@pytest.mark.parametrize(("name", "value"), [("TIMEOUT", "soon"), ("CHECK", "2"), ("STATS", "all")])
def test_a_wrong_setting_is_refused(run, name, value):
    refusal(run(2, "dawdles", **{name: value}), f"ISOMEM_{name}", value)

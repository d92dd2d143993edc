"""Programs that embed the library: attributes, worlds, threads as PEs, handlers and the log."""

import sys

import pytest

from jobs import LAYOUTS
from outcomes import assert_names, from_each, refusal, success

pytestmark = pytest.mark.timeout(180)

LEVELS = ["debug", "info", "warn", "error", "fatal"]


@pytest.fixture
def run(isomem, tmp_path):
    """Runs a scenario, under oshrun if `pes` is given. Otherwise it forks its own PEs."""

    def run_scenario(program, *scenario, pes=None, layout="one_node", **settings):
        env = {**LAYOUTS[layout], "HOME": str(tmp_path), **settings}
        built = isomem.compile(f"test/programs/{program}.c", "-pthread")
        return isomem.run(pes, built, *scenario, env=env)

    return run_scenario


@pytest.mark.parametrize(("pes", "layout"), [(4, "one_node"), (4, "pairs"), (None, "one_node")])
def test_worlds_have_their_own_ranks_and_sizes(run, pes, layout):
    success(run("worlds", "three_worlds", pes=pes, layout=layout))


@pytest.mark.parametrize("layout", ["one_node", "tcp"])
def test_created_teams_and_contexts_act_in_their_own_world(run, layout):
    success(run("worlds", "handles_keep_their_world", layout=layout))


# A sanitizer's allocator may be locked by a helper thread at the fork.
@pytest.mark.plain_only
@pytest.mark.parametrize("layout", ["one_node", "tcp"])
def test_a_forked_child_has_none_of_the_worlds(run, layout):
    success(run("worlds", "fork_with_several_worlds", layout=layout))


@pytest.mark.parametrize(
    "scenario", ["which_world", "stale_handles", "finalized_by_another_thread"]
)
def test_a_call_gets_the_world_that_is_meant_or_none(run, scenario):
    success(run("worlds", scenario))


THREAD_JOBS = pytest.mark.parametrize(
    ("processes", "layout"), [(1, "one_node"), (1, "pairs"), (2, "one_node")]
)


@THREAD_JOBS
def test_static_data_among_threads_says_that_it_is_not_symmetric(run, processes, layout):
    success(run("worlds", "static_data_among_threads", processes, layout=layout))


@pytest.mark.parametrize("layout", ["one_node", "pairs"])
@pytest.mark.parametrize("how", ["fails", "finalizes"])
def test_a_thread_that_goes_first_does_not_crash_the_others(run, how, layout):
    success(run("worlds", "a_thread_goes_first", 1, how, layout=layout))


@THREAD_JOBS
def test_a_global_exit_from_a_thread_pe(run, processes, layout):
    done = run("worlds", "a_thread_ends_the_job", processes, "exit", layout=layout)
    assert (done.returncode, done.stderr) == (42, "")
    assert sorted(done.stdout.splitlines()) == from_each(3 * processes, "buffered")


def test_an_unhandled_mistake_of_a_thread_pe_ends_the_job(run):
    refusal(run("worlds", "a_thread_ends_the_job", 1, "mistake"), "PE 1", "shmem_long_p")


def test_bad_attributes_are_refused_and_use_nothing_up(run):
    success(run("attributes", "bad_attributes"))


WITH_AND_WITHOUT_OSHRUN = pytest.mark.parametrize("pes", [None, 2])


@WITH_AND_WITHOUT_OSHRUN
def test_a_second_init_attr_is_refused(run, pes):
    success(run("attributes", "started_twice", pes=pes))


@WITH_AND_WITHOUT_OSHRUN
def test_heap_size_caps_the_heap_whatever_the_setting(run, pes):
    success(run("attributes", "heap_size", pes=pes, SHMEM_SYMMETRIC_SIZE="1M"))


@WITH_AND_WITHOUT_OSHRUN
@pytest.mark.parametrize(("mask", "peer"), [("shm", "mapped"), ("tcp", "remote")])
def test_the_mask_chooses_the_transport(run, mask, peer, pes):
    assert success(run("attributes", "transports", mask, pes=pes)) == from_each(2, peer)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"ISOMEM_TRANSPORTS": "tcp"}, "ISOMEM_TRANSPORTS"),
        ({"ISOMEM_PES_PER_NODE": "1"}, "attr.transports"),
    ],
)
def test_a_mask_that_leaves_no_way_says_so(run, setting, named):
    assert_names(success(run("attributes", "transports", "shm", **setting))[0], named)


@pytest.mark.parametrize("layout", ["one_node", "tcp"])
def test_heap_timeout_fires_and_the_start_can_be_tried_again(run, layout):
    success(run("attributes", "slow_start", "heap_timeout", layout=layout))


@pytest.mark.parametrize("deadline", ["rendezvous_timeout", "heap_timeout"])
def test_the_deadlines_of_a_start_fire_under_oshrun(run, deadline):
    done = run("attributes", "slow_start", deadline, pes=2)
    refusal(done, "PE 0")
    assert done.returncode == 3


@pytest.mark.parametrize(
    ("call", "layout", "pes"),
    [
        *((call, "one_node", None) for call in ("malloc", "free", "split", "finalize")),
        ("malloc", "tcp", None),
        ("finalize", "tcp", 2),
    ],
)
def test_control_timeout_fires_and_breaks_the_world(run, call, layout, pes):
    success(run("attributes", "control_timeout", call, pes=pes, layout=layout))


@pytest.mark.parametrize("call", ["malloc", "barrier"])
def test_a_late_pe_is_no_error(run, call):
    assert success(run("attributes", "late_pe", call)) == from_each(2, "done")


def test_the_status_goes_through_its_four_states(run):
    success(run("attributes", "every_status"))


@pytest.mark.parametrize(
    ("by_call", "settings", "lowest"),
    [
        ("default", {}, "warn"),
        *((number, {}, level) for number, level in enumerate(LEVELS)),
        (0, {"ISOMEM_LOG": "error"}, "error"),
        (4, {"ISOMEM_LOG": "info"}, "info"),
        (4, {"SHMEM_DEBUG": "1"}, "debug"),
    ],
)
@pytest.mark.parametrize("sink", ["logger", "stderr"])
def test_the_level_chooses_the_messages(run, sink, by_call, settings, lowest):
    done = run("reports", "every_level", by_call, sink, ISOMEM_WIAT="spin", **settings)
    expected = LEVELS[LEVELS.index(lowest) :]
    assert done.returncode == 1
    if sink == "logger":
        assert done.stderr == ""
        assert sorted(line.split()[1] for line in done.stdout.splitlines()) == sorted(expected)
    else:
        assert done.stdout == ""
        assert [line.split()[0] for line in done.stderr.splitlines()] == ["isomem:"] * len(expected)


def test_under_oshrun_the_logger_also_hears_why_the_job_ends(run):
    done = run("reports", "every_level", LEVELS.index("fatal"), "logger", pes=1)
    refusal(done, "shmem_int_p")
    assert done.stdout.startswith("logger fatal PE 0: shmem_int_p")


def test_a_logger_can_be_replaced_even_by_itself(run):
    done = run("reports", "loggers_in_turn")
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["first", "second", "third"]
    assert (done.returncode, len(done.stderr.splitlines())) == (0, 1)


def test_each_thread_has_its_own_error_message(run):
    success(run("reports", "a_message_for_each_thread"))


@pytest.mark.parametrize(("pes", "layout"), [(3, "one_node"), (None, "tcp")])
def test_a_handled_local_mistake_changes_nothing(run, pes, layout):
    success(run("reports", "local_mistakes", pes=pes, layout=layout))


def test_a_handler_from_the_attributes_learns_which_world_failed(run):
    success(run("reports", "a_handler_in_the_attributes"))


@pytest.mark.plain_only
def test_a_start_in_a_forked_child_loses_no_write_of_its_threads(run):
    success(run("worlds", "a_forked_child_with_threads_starts"))


@pytest.mark.plain_only
def test_an_interpreter_is_not_called_back_after_it_has_ended(isomem):
    if isomem.sanitized:
        pytest.skip("a sanitized library cannot be loaded by dlopen")
    script = """if True:
        import ctypes, os, sys
        isomem = ctypes.CDLL(sys.argv[1])
        handler = ctypes.CFUNCTYPE(None)(lambda: None)
        isomem.shmemx_set_error_handler(handler, None)
        isomem.shmem_init()
        if isomem.shmem_my_pe() == 1:
            isomem.shmem_barrier_all()
            os.read(os.pipe()[0], 1)
    """
    library = isomem.folder("libdir") / "libisomem.so"
    refusal(isomem.run(2, sys.executable, "-c", script, library), "PE 0", "exit")


def test_each_world_has_its_own_handler(run):
    done = run("reports", "a_handler_for_each_world")
    refusal(done, "shmem_long_p")
    assert done.stdout == "handled 0\n"


@pytest.mark.parametrize("pes", [None, 4])
@pytest.mark.parametrize(
    ("layout", "culprit"), [("one_node", 1), ("pairs", 0), ("pairs", 3), ("tcp", 2)]
)
def test_a_failed_collective_breaks_the_world_and_a_new_one_starts(run, layout, culprit, pes):
    success(run("reports", "a_collective_fails", culprit, pes=pes, layout=layout))


@pytest.mark.parametrize("layout", ["one_node", "pairs"])
@pytest.mark.parametrize("victim", [0, 3])
def test_a_killed_pe_breaks_the_world_and_the_rest_start_anew(run, victim, layout):
    assert success(run("reports", "a_pe_is_killed", victim, layout=layout)) == from_each(3, "done")


# Repeated, since the other PE may or may not have left by the time that this one looks.
@pytest.mark.parametrize("_attempt", range(5))
def test_a_pe_without_a_handler_ends_with_the_cause_of_the_break(run, _attempt):
    done = run("reports", "one_pe_has_no_handler")
    refusal(done, "PE 0", "PE 1", "shmem_free")
    assert done.stdout == ""

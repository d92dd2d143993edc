"""Sessions of each kind, as whole programs. test/api/sessions.c has each routine from C."""

import importlib.util
import re
import sys
import time
from pathlib import Path

import pytest

from jobs import LAYOUTS, LOOPBACK, PYTHON_PROGRAMS, ROOT
from marks import full_only, need, needs_numpy
from outcomes import assert_names, from_each, only_line, success
from two_hosts import launch, need_two_hosts

EXAMPLE = ROOT / "examples" / "session_network.py"
LOCAL = ["thread", "process"]

needs_cloudpickle = pytest.mark.skipif(
    importlib.util.find_spec("cloudpickle") is None, reason="cloudpickle is not installed"
)


@pytest.fixture
def python(isomem, tmp_path):
    def run(pes, *arguments, layout="one_node", **how):
        env = {**LAYOUTS[layout], "OPENBLAS_NUM_THREADS": "1"}
        return isomem.python(pes, *arguments, env=env, cwd=tmp_path, timeout=120, **how)

    return run


@pytest.fixture
def scenario(python):
    def run(name, kind, *more, **how):
        pes = 4 if kind == "job" else None
        return python(pes, PYTHON_PROGRAMS / "session_failures.py", name, kind, *more, **how)

    return run


@pytest.fixture
def in_c(isomem):
    def run(pes, *arguments):
        program = isomem.compile("test/programs/sessions.c")
        return isomem.run(pes, program, *arguments, env=LOOPBACK)

    return run


@needs_numpy
@pytest.mark.parametrize(
    ("kind", "layout"),
    [
        ("thread", "one_node"),
        ("process", "one_node"),
        ("job", "pairs"),
        full_only("job", "reordered"),
    ],
)
def test_all_that_a_session_offers(isomem, python, kind, layout):
    library = isomem.compile("test/programs/session_library.c", "-shared", "-fPIC")
    script = PYTHON_PROGRAMS / "sessions.py"
    done = python(5 if kind == "job" else None, script, kind, library, layout=layout)
    checks = re.findall(r"^def (check_\w+)", script.read_text(), re.MULTILINE)
    assert success(done) == sorted(f"ok {name}" for name in checks)


@needs_numpy
@pytest.mark.parametrize("kind", LOCAL)
def test_the_network_matches_numpy(python, kind):
    assert success(python(None, EXAMPLE, kind)) == ["The outputs of 4 workers match NumPy's."]


@needs_numpy
@pytest.mark.xdist_group("testbeds")
def test_the_network_matches_numpy_across_two_hosts(isomem):
    need("mpiexec.hydra")
    need_two_hosts()
    settings = (f"{name}={value}" for name, value in isomem.python_environment.items())
    done = launch(isomem, "", "-n", 5, "env", *settings, sys.executable, EXAMPLE, "job")
    assert success(done) == ["The outputs of 4 workers match NumPy's."]


def test_the_network_in_c_matches_on_threads(isomem):
    done = isomem.run(None, isomem.compile("examples/session_network.c"))
    assert success(done) == ["The outputs of 4 workers match those of one."]


@needs_numpy
@pytest.mark.parametrize(
    ("kind", "layout"), [full_only("thread", "one_node"), ("process", "one_node"), ("job", "tcp")]
)
def test_a_session_goes_on_after_errors(scenario, kind, layout):
    assert success(scenario("errors", kind, layout=layout)) == []


@needs_numpy
@pytest.mark.parametrize(
    ("kind", "activity"),
    [("process", "barrier"), ("process", "mismatch"), ("thread", "wait"), ("thread", "message")],
)
def test_workers_that_wait_for_a_failed_one_are_released(scenario, kind, activity):
    assert success(scenario("cut_short", kind, activity)) == []


@needs_numpy
def test_a_job_survives_a_broken_session(scenario):
    assert success(scenario("cut_short", "job", "barrier", layout="tcp")) == []


@needs_numpy
@pytest.mark.parametrize("how", ["signal", full_only("exit"), "idle"])
def test_a_dead_worker_is_reported(scenario, how):
    assert success(scenario("death", "process", how)) == []


@needs_numpy
def test_a_dead_controller_leaves_no_worker(scenario):
    done = scenario("orphans", "process")
    assert (done.returncode, done.stderr) == (-9, "")
    pids = done.stdout.split()
    assert len(pids) == 2

    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False

    deadline = time.monotonic() + 10
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@needs_numpy
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("references", "thread"),
        ("dropped_references", "thread"),
        ("idleness", "process"),
        ("grandchildren", "process"),
        ("busy_job", "job"),
        *((name, each) for name in ("impatience", "closed_by_a_handler") for each in LOCAL),
    ],
)
def test_a_scenario(scenario, name, kind):
    assert success(scenario(name, kind)) == []


@needs_numpy
@pytest.mark.parametrize("kind", LOCAL)
def test_a_session_ends_when_it_is_dropped_and_at_exit(scenario, kind):
    assert success(scenario("endings", kind)) == ["the last call has run"]


@needs_numpy
@pytest.mark.parametrize(("name", "kind"), [("stuck_at_exit", "thread"), ("left_open", "process")])
def test_a_stuck_worker_does_not_hide_the_controllers_exception(scenario, name, kind):
    done = scenario(name, kind)
    assert done.returncode == 1 and done.stderr.endswith('KeyError: "the controller\'s own"\n'), (
        done
    )


LAMBDAS = """
import isomem
class Box: pass
def twice(number): return 2 * number
with isomem.Session(1, KIND) as s:
    print(s.call(lambda number: twice(number) + 1, 20).get(), type(s.call(Box).get()) is Box)
"""
NO_CLOUDPICKLE = "import sys; sys.modules['cloudpickle'] = None\n"


@needs_numpy
@pytest.mark.parametrize(
    "start",
    [pytest.param("KIND = 'process'", marks=needs_cloudpickle), NO_CLOUDPICKLE + "KIND = 'thread'"],
    ids=["cloudpickle", "threads"],
)
def test_lambdas_and_the_functions_of_a_notebook_are_sent(python, start):
    assert success(python(None, "-c", start + LAMBDAS)) == ["41 True"]


@needs_numpy
def test_a_script_needs_neither_a_guard_nor_cloudpickle_but_a_lambda_does(python, tmp_path):
    script = LAMBDAS.replace("    print(", "    print(s.call(twice, 4).get())\n    print(")
    (tmp_path / "it's a script.py").write_text(NO_CLOUDPICKLE + "KIND = 'process'" + script)
    done = python(None, "it's a script.py")
    assert (done.returncode, done.stdout) == (1, "8\n"), done
    assert_names(done.stderr.splitlines()[-1], "TypeError", "<lambda>", "install cloudpickle")


CHANGING = """
import isomem, pathlib
def plain(): return "first"
def twice(): return "first"
if __name__ == "__main__":
    def twice(): return "second"
    with isomem.Session(1) as s:
        print(s.call(twice).get())
    script = pathlib.Path(__file__)
    script.write_text(script.read_text().replace("first", "edited"))
    with isomem.Session(1) as s:
        print(s.call(plain).get())
"""


@needs_numpy
@needs_cloudpickle
def test_a_worker_runs_the_code_that_the_controller_has(python, tmp_path):
    (tmp_path / "changing.py").write_text(CHANGING)
    assert success(python(None, "changing.py")) == ["first", "second"]


@pytest.mark.parametrize(
    ("name", "pes"), [("closes", None), ("exits", None), ("exits", 3), ("finalizes", 3)]
)
def test_the_last_call_runs_however_a_program_in_c_ends(in_c, name, pes):
    assert success(in_c(pes, name, "job" if pes else "processes")) == from_each(2, "greeted")


def test_a_dead_worker_is_reported_in_c(in_c):
    done = in_c(None, "loses_a_worker", "processes")
    assert done.returncode == 0
    only_line(done, "worker 1", "exited with status 9")


def test_a_dead_worker_ends_a_job(in_c):
    done = in_c(3, "loses_a_worker", "job")
    assert done.returncode == 9
    assert_names(done.stderr, "PE 2")


def test_a_worker_that_exits_with_0_ends_a_job(in_c):
    done = in_c(3, "is_left_by_a_worker", "job")
    assert done.returncode != 0
    assert_names(done.stderr, "PE 2")


def test_a_function_cannot_finalize_the_workers_world(in_c):
    done = in_c(None, "finalizes_on_a_worker", "processes")
    assert done.returncode == 0
    assert_names(done.stderr, "shmem_finalize", "when the session is closed")


@pytest.mark.parametrize(
    ("command", "words"),
    [("./absent", ("./absent", "No such file")), ("true", ("status 0", "shmemx_session_serve"))],
)
def test_a_worker_that_cannot_start_is_reported_at_once(in_c, command, words):
    done = in_c(None, "runs", command)
    assert done.returncode != 0
    only_line(done, *words)


def test_a_job_of_the_wrong_size_is_refused(in_c):
    done = in_c(2, "closes", "job")
    assert done.returncode == 1
    assert_names(done.stderr, "1 worker", "3 PEs")

"""The Python package, by the programs in test/python."""

import re
import shlex
import signal
import sys

import pytest

from bindings import api
from jobs import LAYOUTS, PYTHON_PROGRAMS, ROOT, output_of
from marks import need, needs_numpy
from outcomes import success

COUNTERPARTS = ROOT / "docs" / "counterparts.md"
FAMILIES = (
    "memory",
    "transfers",
    "words",
    "collectives",
    "devices",
    "streams",
    "channels",
    "tensors",
    "bfloats",
)


@pytest.fixture
def live(isomem, tmp_path):
    def run(pes, *arguments, layout="one_node"):
        env = {**LAYOUTS[layout], "HOME": str(tmp_path)}
        return isomem.python(pes, PYTHON_PROGRAMS / "lives.py", *arguments, env=env, timeout=120)

    return run


@pytest.mark.plain_only
def test_capi_has_all_that_the_library_and_its_headers_have(isomem, tmp_path):
    symbols = output_of(
        "nm", "--dynamic", "--defined-only", isomem.folder("libdir") / "libisomem.so"
    )
    # What serves Fortran begins with isomem_ or ends in an underscore.
    functions = set(re.findall(r" [TW] (?!isomem_)(\w*[^_\W])\b", symbols))
    headers = "".join(
        (isomem.folder("includedir") / name).read_text() for name in ("shmem.h", "shmemx.h")
    )
    constants = set(re.findall(r"^#define (_?SHMEMX?_\w+) ", headers, re.MULTILINE))
    types = set(re.findall(r"\bshmemx?_\w+_t\b", headers))
    assert len(functions) > 3000 and len(constants) > 80 and len(types) > 10

    names = " ".join(functions | constants | types)
    claims = isomem.python(None, PYTHON_PROGRAMS / "describe_capi.py", stdin=names)
    assert claims.returncode == 0, claims.stderr
    (tmp_path / "claims.cpp").write_text(claims.stdout)
    compiler = (
        *shlex.split(isomem.settings["CXX"]),
        "-std=c++20",
        "-Wfatal-errors",
        "-I",
        isomem.folder("includedir"),
    )
    output_of(*compiler, tmp_path / "claims.cpp", "-o", tmp_path / "claims")
    output_of(tmp_path / "claims")


def test_capi_works_without_numpy(isomem):
    success(isomem.python(2, PYTHON_PROGRAMS / "raw.py"))


@needs_numpy
@pytest.mark.parametrize(
    ("layout", "pes"),
    [("one_node", 3), ("tcp", 3), pytest.param("reordered_pairs", 4, marks=pytest.mark.plain_only)],
)
def test_each_family_of_routines(isomem, layout, pes):
    env = LAYOUTS[layout]
    job = isomem.python(pes, PYTHON_PROGRAMS / "checks.py", *FAMILIES, env=env, timeout=240)
    success(job)
    sources = "".join((PYTHON_PROGRAMS / f"{name}.py").read_text() for name in FAMILIES)
    assert job.stdout.split()[1::2] == re.findall(r"^def (check_\w+)", sources, re.MULTILINE)


@needs_numpy
@pytest.mark.plain_only
def test_every_public_function_and_class_is_documented(isomem):
    program = """if True:
        import isomem
        assert {name for name in dir(isomem) if name[0] != "_"} == {*isomem.__all__, "capi"}
        for name in isomem.__all__:
            thing = getattr(isomem, name)
            bases = [base for base in getattr(thing, "__mro__", ()) if "isomem" in base.__module__]
            members = [member for base in bases for member in vars(base).items()]
            for each in (thing, *(value for key, value in members if key[0] != "_")):
                assert not callable(each) or each.__doc__, each
    """
    success(isomem.python(None, "-c", program))


@needs_numpy
@pytest.mark.parametrize("layout", ["one_node", "tcp"])
@pytest.mark.parametrize(
    "scenario",
    ["restarts", "interrupted_waits", "mismatch", "unfinished", "stream_lives", "channel_lives"],
)
def test_a_job_lives_through(live, scenario, layout):
    success(live(2, scenario, layout=layout))


@needs_numpy
@pytest.mark.parametrize(
    ("scenario", "pes"),
    [
        ("interrupted_starts", None),
        ("two_worlds", 2),
        *(
            pytest.param(*case, marks=pytest.mark.plain_only)
            for case in (
                ("children", 2),
                ("clashing_threads", 2),
                ("own_processes", None),
                ("thread_pes", None),
            )
        ),
    ],
)
def test_a_program_embeds_the_library(live, scenario, pes):
    success(live(pes, scenario))


@needs_numpy
@pytest.mark.plain_only
def test_a_kernel_takes_the_bytes_of_device_handles(isomem, live):
    library = isomem.compile(PYTHON_PROGRAMS / "channel_kernel.cpp", "-shared", "-fPIC", "-O0")
    success(live(2, "with_kernel", library))


@pytest.fixture
def certified(tmp_path):
    """A folder with a certificate, and its key under a password."""
    need("openssl")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=pe -days 2"
    files = "-out pe.pem -keyout locked.key -passout pass:sesame"
    output_of("openssl", *request.split(), *files.split(), cwd=tmp_path)
    return tmp_path


@needs_numpy
@pytest.mark.plain_only
def test_tls_takes_functions_for_the_password(live, certified):
    success(live(None, "with_tls", certified))


def test_each_counterpart_in_c_is_in_the_api():
    known = {function.name for family in api.FAMILIES for function in family.functions()}
    for family in api.FAMILIES:
        known |= {each.name for each in (*family.constants, *family.typedefs)}
        known |= {f"{each.name}.{part.name}" for each in family.typedefs for part in each.members}
    names = re.findall(r"`((?:shmem|SHMEM)[^`]*)`", COUNTERPARTS.read_text())
    forms = {
        name.replace("TYPE_", "int32_").replace("BITS", str(bits))
        for name in names
        for bits in (8, 16, 32, 64, 128)
    }
    assert len(names) > 150 and forms - known == set()


@needs_numpy
@pytest.mark.plain_only
def test_each_counterpart_in_python_exists_and_works(isomem, certified):
    cells = re.findall(r"([^|]*)\|$", COUNTERPARTS.read_text(), re.MULTILINE)
    names = set(re.findall(r"`([^`]+)`", " ".join(cells)))
    program = PYTHON_PROGRAMS / "counterparts.py"
    words = set(re.findall(r"\w+=?", program.read_text()))
    assert len(names) > 120 and {name.split(".")[-1] for name in names} - words == set()

    # A keyword that did not exist would be refused, and `workers` is on a session, not its class.
    attributes = {name for name in names if not name.endswith("=")} - {"Session.workers"}
    env = {**LAYOUTS["one_node"], "HOME": str(certified)}
    job = isomem.python(2, program, *attributes, env=env, cwd=certified)
    assert set(success(job)) == attributes


@needs_numpy
@pytest.mark.plain_only
@pytest.mark.parametrize("how", ["plainly", "finally", "atexit", "thread", "child"])
def test_an_uncaught_exception_on_one_pe_ends_the_job(live, how):
    job = live(2, "failure", how)
    assert (job.returncode, job.stdout) == (1, "started\n" * 2), job.stderr
    assert "LookupError: the real cause" in job.stderr


@needs_numpy
@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("how", "status", "output"), [("late", 0, "ran\n"), ("raising", 1, ""), ("held", 1, "")]
)
def test_an_exit_waits_for_the_functions_on_streams(live, how, status, output):
    job = live(None, "exit_with_function", how)
    assert (job.returncode, job.stdout) == (status, output), job.stderr
    assert ("LookupError: the real cause" in job.stderr) == bool(status)


@needs_numpy
@pytest.mark.plain_only
def test_a_wait_that_hides_an_exception_names_it(live):
    success(live(2, "hidden_failure"))


@needs_numpy
@pytest.mark.plain_only
@pytest.mark.parametrize(("when", "status"), [("finalized", 1), ("caught", 0)])
def test_a_traceback_that_keeps_no_pe_waiting_spares_the_threads(live, when, status):
    job = live(None, "harmless_traceback", when)
    assert (job.returncode, job.stdout) == (status, "finished\n"), job.stderr


@needs_numpy
@pytest.mark.plain_only
def test_signals_end_a_wait_though_another_thread_imported_the_package(isomem):
    program = """if True:
        import signal, sys, threading
        starter = threading.Thread(target=lambda: __import__("isomem").init())
        starter.start()
        starter.join()
        import isomem
        word = isomem.zeros(1, "i8")
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(7))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        isomem.wait_until(word, "==", 1)
    """
    job = isomem.python(None, "-c", program)
    assert job.returncode == 7, job.stderr


@needs_numpy
@pytest.mark.plain_only
@pytest.mark.parametrize("how", ["exit", "global_exit"])
def test_one_pe_gives_the_job_its_status(live, how):
    job = live(2, "failure", how, layout="tcp")
    assert (job.returncode, job.stdout) == (7, "started\n" * 2), job.stderr


@needs_numpy
@pytest.mark.plain_only
def test_ctrl_c_ends_a_start_that_waits_for_oshruns_other_pes(live):
    job = live(2, "interrupted_under_oshrun")
    assert job.returncode == 128 + signal.SIGINT
    assert "KeyboardInterrupt" in job.stderr


@needs_numpy
@pytest.mark.plain_only
def test_ctrl_c_at_oshrun_ends_a_blocked_job(isomem):
    job = isomem.start(
        2, sys.executable, PYTHON_PROGRAMS / "lives.py", "blocked", env=isomem.python_environment
    )
    assert [job.stdout.readline() for _ in range(2)] == ["waiting\n"] * 2
    job.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in job.communicate(timeout=60)[1]
    assert job.returncode == -signal.SIGINT

"""What every test gets: the build under test, a clean environment, a time-out, a closing line."""

import os
import signal
from pathlib import Path

import pytest

from jobs import ROOT, Isomem, output_of
from meetings import Party
from soft_roce import THOROUGH, SoftRoce

DEFAULT_TIMEOUT = 300

# The user's settings would change what the library does, and an outer make's what ours does.
INHERITED = ("SHMEM_", "SMA_", "ISOMEM_", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")


def pytest_addoption(parser):
    parser.addoption(
        "--build-dir",
        type=Path,
        default=ROOT / "build" / "default",
        help="the configured build folder to test (default: the one that ./dev makes)",
    )
    parser.addoption("--seed", type=int, default=1, help="that of the tests in stress/")
    parser.addoption("--long", action="store_true", help="run those at their full size")
    parser.addoption("--record", action="store_true", help="add what is new in the API to abi/")


def pytest_configure():
    for name in [name for name in os.environ if name.startswith(INHERITED)]:
        del os.environ[name]
    # Only `make check-gpu` is for real GPUs.
    os.environ.update(ISOMEM_DEVICE="host", CUDA_VISIBLE_DEVICES="")
    # A run in the background or under nohup inherits ignored signals, and would pass them on to
    # its jobs. A handler is not passed on.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    # Otherwise a program goes on after undefined behaviour, and its test passes.
    os.environ.setdefault("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under pytest-xdist a file stays with one worker, which compiles its programs once.

    Files that must not run at once share a group. The named groups are long, so they go first.
    """
    if not hasattr(config, "workerinput"):
        return
    items.sort(key=lambda item: item.get_closest_marker("xdist_group") is None)
    for item in items:
        if item.get_closest_marker("xdist_group") is None:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session")
def isomem(request, tmp_path_factory):
    build = request.config.getoption("--build-dir").resolve()
    if not (build / "Makefile").exists():
        pytest.exit(f"{build} is not configured; give --build-dir=DIR, or use ./dev test", 2)
    under_test = Isomem(build, tmp_path_factory.mktemp("isomem"))
    yield under_test
    under_test.end_jobs()


@pytest.fixture
def party(isomem, tmp_path):
    with Party(isomem, tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def machine(isomem, tmp_path_factory):
    """The emulated one that has Soft-RoCE, booted once for a file."""
    if isomem.sanitized:
        pytest.skip("a sanitizer is too slow under emulation")
    if "InfiniBand and RoCE" not in output_of(isomem.bin("oshinfo")):
        pytest.skip("this build has no verbs")
    started = SoftRoce(tmp_path_factory.getbasetemp(), is_large=THOROUGH)
    yield started
    started.close()


@pytest.fixture
def job(isomem, machine):
    """Runs one under oshrun on that machine."""

    def run(pes, *command, env, before=(), **how):
        settings = {"LD_LIBRARY_PATH": str(isomem.folder("libdir"))} | env
        return machine.run(*before, isomem.bin("oshrun"), "-n", pes, *command, env=settings, **how)

    return run


@pytest.fixture(autouse=True)
def _end_jobs(request):
    under_test = request.getfixturevalue("isomem") if "isomem" in request.fixturenames else None
    yield
    if under_test:
        under_test.end_jobs()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item):
    """Starts the test's clock, which also covers its fixtures."""
    marker = item.get_closest_marker("timeout")
    seconds = marker.args[0] if marker else DEFAULT_TIMEOUT
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"timed out after {seconds} s"))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown():
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


def pytest_unconfigure(config):
    """Prints the last line of the run, which ./dev adds up."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or config.option.help or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    passed, failed = count("passed", "xpassed"), count("failed", "error")
    reporter.write_line(f"{passed} passed, {failed} failed, {count('skipped', 'xfailed')} skipped")

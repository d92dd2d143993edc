"""Compiles programs against a build of Isomem and runs them as jobs, the way a user would."""

import fcntl
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[1]
PYTHON_PROGRAMS = ROOT / "test" / "python"

Word = str | int | Path
Environment = Mapping[str, str | None]

# The ways to spread a job over pretend nodes, and the settings that give them.
_SPREADS: dict[str, Environment] = {
    "one_node": {},
    "tcp": {"ISOMEM_TRANSPORTS": "tcp"},
    "pairs": {"ISOMEM_PES_PER_NODE": "2"},
    "triples": {"ISOMEM_PES_PER_NODE": "3"},
    "nines": {"ISOMEM_PES_PER_NODE": "9"},
    "reordered": {"ISOMEM_TRANSPORTS": "tcp,reorder"},
    "reordered_pairs": {"ISOMEM_TRANSPORTS": "shm,tcp,reorder", "ISOMEM_PES_PER_NODE": "2"},
    "checked": {"ISOMEM_CHECK": "1", "ISOMEM_TIMEOUT": "5m"},
    "checked_and_held_back": {"ISOMEM_CHECK": "1", "ISOMEM_REORDER": "1"},
}
LOOPBACK: Environment = {"ISOMEM_NET_IFACE": "lo"}
LAYOUTS: dict[str, Environment] = {name: {**each, **LOOPBACK} for name, each in _SPREADS.items()}

# By a source's suffix: its wrapper, and the make variable with its flags.
WRAPPERS = {
    ".c": ("oshcc", "CFLAGS"),
    ".cpp": ("oshc++", "CXXFLAGS"),
    ".f90": ("oshfort", "FORTRAN_TEST_FLAGS"),
    ".f": ("oshfort", "FORTRAN_TEST_FLAGS"),
}


def output_of(*command: Word, **options: Any) -> str:
    """The output of a tool that has to succeed. A failure shows all that it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", **options
    )
    if done.returncode != 0:
        raise AssertionError(
            f"status {done.returncode} from {shlex.join(words)}\n{done.stdout}{done.stderr}"
        )
    return str(done.stdout)


def symbols(binary: Path, *options: str) -> set[str]:
    """The dynamic ones that nm lists, without their versions."""
    lines = output_of("nm", "--dynamic", *options, binary).splitlines()
    return {words[-1].partition("@")[0] for words in map(str.split, lines) if words[-2] != "A"}


def api_groups() -> list[str]:
    """Those of the CMocka suite in test/api."""
    return _found(r"^const struct test (\w+)_tests\[", "api", "*.c")


def unit_tests_in(files: str) -> list[str]:
    return _found(r"^UNIT_TEST\((\w+)\)", "unit", files)


def _found(pattern: str, folder: str, files: str) -> list[str]:
    texts = (source.read_text() for source in (ROOT / "test" / folder).glob(files))
    return sorted(name for text in texts for name in re.findall(pattern, text, re.MULTILINE))


def _kill(job: subprocess.Popen[str]) -> None:
    """Ends a job that was not waited for, so that its number is still its own."""
    if job.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.kill()
        job.wait()


class Isomem:
    """One build folder. It is installed under `scratch` when a test first needs that."""

    def __init__(self, build: Path, scratch: Path) -> None:
        self.build = build
        self._scratch = scratch
        self._compiled: dict[tuple[str, ...], Path] = {}
        self._built: set[str] = set()
        self._jobs: list[subprocess.Popen[str]] = []

    def make(self, *arguments: Word) -> str:
        """Only one at a time, among all the processes that test this build."""
        with (self.build / "config.status").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return output_of("make", "-s", "--no-print-directory", "-C", self.build, *arguments)

    @cached_property
    def settings(self) -> dict[str, str]:
        """The make variables that test/rules.am lists."""
        lines = (line.partition("=") for line in self.make("show-test-settings").splitlines())
        return {name: value for name, _, value in lines}

    @property
    def sanitized(self) -> bool:
        return "-fsanitize=" in self.settings["CXXFLAGS"]

    def has(self, package: str) -> bool:
        """Whether configure found it, as HWLOC or VERBS."""
        return f"#define HAVE_{package}" in (self.build / "config.h").read_text()

    @cached_property
    def _stage(self) -> Path:
        stage = self._scratch / "stage"
        self.make("install", f"DESTDIR={stage}")
        return stage

    def folder(self, name: str) -> Path:
        """Where bindir, includedir, libdir, mandir or pythondir was installed."""
        return self._stage / self.settings[name].lstrip("/")

    @property
    def prefix(self) -> Path:
        return self.folder("prefix")

    def bin(self, name: str) -> Path:
        return self.folder("bindir") / name

    def built(self, name: str) -> Path:
        """A check program, brought up to date first."""
        target = f"test/bin/{name}"
        if name not in self._built:
            self.make("generate")
            self.make(target)
            self._built.add(name)
        return self.build / target

    def flags(self, variable: str = "CFLAGS") -> list[str]:
        """What a program needs in order to suit this build, such as its sanitizers."""
        names = ("WARNINGS", variable, "LDFLAGS")
        return [flag for name in names for flag in shlex.split(self.settings[name])]

    def compile(self, source: str | Path, *flags: Word) -> Path:
        """An executable from a source that is absolute or relative to the repository."""
        path = ROOT / source
        key = (str(path), *map(str, flags))
        if key not in self._compiled:
            wrapper, variable = WRAPPERS[path.suffix]
            program = self._scratch / f"program{len(self._compiled)}" / path.stem
            program.parent.mkdir(exist_ok=True)
            output_of(
                self.bin(wrapper), *self.flags(variable), "-o", program, *key, cwd=program.parent
            )
            self._compiled[key] = program
        return self._compiled[key]

    def start(
        self,
        pes: int | None,
        program: Word,
        *args: Word,
        env: Environment | None = None,
        stdin: int | IO[Any] | None = None,
        options: Sequence[Word] = (),
        **popen: Any,
    ) -> subprocess.Popen[str]:
        """Starts a job under oshrun, or with no launcher if `pes` is None.

        `env` adds to the environment, and a value of None removes a name. `options` are oshrun's.
        Other keywords go to Popen. A job that outlives its test is killed.
        """
        launcher = () if pes is None else (self.bin("oshrun"), "-n", pes, *options)
        merged = {**os.environ, **(env or {})}
        defaults: dict[str, Any] = {
            "stdin": subprocess.DEVNULL if stdin is None else stdin,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "env": {name: value for name, value in merged.items() if value is not None},
            "encoding": "utf-8",
            "errors": "surrogateescape",
            "start_new_session": True,
        }
        job = subprocess.Popen(list(map(str, (*launcher, program, *args))), **(defaults | popen))
        self._jobs.append(job)
        return job

    def run(
        self,
        pes: int | None,
        program: Word,
        *args: Word,
        stdin: str | int | IO[Any] | None = None,
        timeout: float = 60,
        **how: Any,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a job to its end. It takes what `start` takes, and also text as `stdin`."""
        text, source = (stdin, subprocess.PIPE) if isinstance(stdin, str) else (None, stdin)
        job = self.start(pes, program, *args, stdin=source, **how)
        try:
            stdout, stderr = job.communicate(text, timeout)
        except subprocess.TimeoutExpired as late:
            _kill(job)
            printed = ((late.stdout or b"") + (late.stderr or b"")).decode(errors="replace")
            raise AssertionError(f"{job.args!r} still ran after {timeout} s\n{printed}") from None
        return subprocess.CompletedProcess(job.args, job.returncode, stdout, stderr)

    @cached_property
    def python_environment(self) -> Environment:
        """What `sys.executable` needs in order to import the installed module."""
        env = {"PYTHONPATH": str(self.folder("pythondir"))}
        if self.sanitized:
            # The sanitizer's runtime must be loaded first, and must find the C++ runtime then.
            compiler = shlex.split(self.settings["CXX"])
            runtimes = (f"-print-file-name={name}" for name in ("libasan.so", "libstdc++.so"))
            env["LD_PRELOAD"] = " ".join(output_of(*compiler, each).strip() for each in runtimes)
            env["ASAN_OPTIONS"] = "detect_leaks=0"  # the interpreter does not free everything
        return env

    def python(
        self, pes: int | None, *args: Word, env: Environment | None = None, **how: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs the tests' own interpreter as a job that can import isomem. See `run`."""
        merged = {**self.python_environment, **(env or {})}
        return self.run(pes, sys.executable, *args, env=merged, **how)

    def end_jobs(self) -> None:
        while self._jobs:
            job = self._jobs.pop()
            _kill(job)
            for pipe in filter(None, (job.stdin, job.stdout, job.stderr)):
                with suppress(BrokenPipeError):
                    pipe.close()

"""Who is measured: how each contender's programs are built and started."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

OURS = "Isomem"
FLOOR = "floor"

_SOURCES = Path(__file__).parent
_TIME_LIMIT = 120
# Where the linker happens to put a hot loop can change a program's time by a fifth.
_ALIGNED = "-falign-loops=64"
_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # conda-forge's wrappers would look for conda's own compiler.
    "OMPI_CC": "gcc",
    "OSHMEM_CC": "gcc",
}


class Options(NamedTuple):
    """A launcher's options for each way of communicating."""

    shared_memory: str = ""
    tcp: str = ""


_NO_OPTIONS = Options()

# The fastest settings that were found for each peer.
_BTL_TCP = "--mca btl tcp,self --mca btl_tcp_if_include lo"
_UCX_TCP = "-x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo"
_OSHMEM_4 = Options(
    "--mca memory ^patcher", f"--mca memory ^patcher {_UCX_TCP} {_BTL_TCP} --mca coll ^sm"
)
_MPI_4 = Options("", f"--mca pml ob1 {_BTL_TCP} --mca coll ^sm")
_OSHMEM_5 = Options(
    "--mca btl self,sm -x UCX_TLS=sysv,self", f"{_UCX_TCP} --mca pml ob1 {_BTL_TCP}"
)
_MPI_5 = Options(
    "--mca btl self,sm --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any",
    f"--mca pml ob1 {_BTL_TCP}",
)
# Open MPI has to be told that its PEs share CPUs.
_OPEN_MPI_CROWDED = "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"


class RunError(Exception):
    """A contender could not be built or run."""


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def execute(
    command: Sequence[str | Path],
    limit: float = _TIME_LIMIT,
    settings: Mapping[str, str] | None = None,
) -> str:
    """The output of a command that has to succeed."""
    env = {**os.environ, **_ENVIRONMENT, **(settings or {})}
    pipe, shown = subprocess.PIPE, " ".join(map(str, command))
    try:
        process = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        )
    except OSError as error:
        raise RunError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            output, errors = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            # A launcher that is asked first takes its PEs with it.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            raise RunError(f"no end after {limit} s of {shown}") from None
    if process.returncode != 0:
        raise RunError(f"status {process.returncode} from {shown}\n{errors[-1000:]}")
    return output


@dataclass(frozen=True)
class Contender:
    name: str
    folder: Path
    compiler: tuple[str | Path, ...]
    operations: str = "shmem_bench"
    launcher: Path | None = None
    options: Options = _NO_OPTIONS
    crowded_options: str = ""

    @property
    def is_openshmem(self) -> bool:
        return self.operations == "shmem_bench"

    def build(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for program in [self.operations] + ["job_bench"] * self.is_openshmem:
            execute([*self.compiler, _SOURCES / f"{program}.c", "-o", self.folder / program])

    def command(self, program: str, pes: int, cpus: int, tcp: bool = False) -> list[str | Path]:
        if self.launcher is None:
            return [self.folder / program]
        transport = self.options.tcp if tcp else self.options.shared_memory
        options = f"-n {pes} {transport} {self.crowded_options if pes > cpus else ''}"
        return [self.launcher, *options.split(), self.folder / program]


def isomem(prefix: Path, work: Path) -> Contender:
    compiler = (prefix / "bin" / "oshcc", "-O2", _ALIGNED)
    return Contender(OURS, work / OURS, compiler, launcher=prefix / "bin" / "oshrun")


def floor(work: Path) -> Contender:
    return Contender(FLOOR, work / FLOOR, ("gcc", "-O3", "-march=native", _ALIGNED), "floor")


def _open_mpi(prefix: Path, work: Path, suffix: str = "") -> Iterator[Contender]:
    tools = prefix / "bin"
    mpirun = tools / f"mpirun{suffix}"
    try:
        version = execute([mpirun, "--version"]).splitlines()[0].split()[-1]
    except RunError as error:
        note(f"Leaving out the Open MPI in {prefix}: {error}")
        return
    shmem_options, mpi_options = (
        (_OSHMEM_4, _MPI_4) if version.startswith("4") else (_OSHMEM_5, _MPI_5)
    )
    for api, compiler, program, launcher, options in (
        ("OSHMEM", "oshcc", "shmem_bench", tools / "oshrun", shmem_options),
        ("MPI", f"mpicc{suffix}", "mpi_bench", mpirun, mpi_options),
    ):
        name = f"{api}-{version}"
        command = (tools / compiler, "-O2", _ALIGNED)
        yield Contender(name, work / name, command, program, launcher, options, _OPEN_MPI_CROWDED)


def _from_conda_forge(prefix: Path) -> Path | None:
    if (prefix / "bin" / "oshrun").exists():
        return prefix
    if shutil.which("micromamba") is None:
        note("Leaving out Open MPI 5: install micromamba, or give --open-mpi PREFIX.")
        return None
    note(f"Installing conda-forge's Open MPI 5 in {prefix}")
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel", "conda-forge"]
    try:
        execute([*create, "--prefix", prefix, "openmpi=5", "ucx"], limit=900)
    except RunError as error:
        note(f"Leaving out Open MPI 5: {error}")
        return None
    return prefix


def peers(other_prefix: Path | None, work: Path) -> list[Contender]:
    """The distribution's Open MPI, and the one in `other_prefix` or else conda-forge's."""
    found = list(_open_mpi(Path("/usr"), work, ".openmpi"))
    if prefix := other_prefix or _from_conda_forge(work / "open-mpi-5"):
        found += _open_mpi(prefix, work)
    return list({contender.name: contender for contender in found}.values())

"""The metrics, and the runs that give one sample of each."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .contenders import FLOOR, OURS, Contender, RunError, execute, note
from .samples import Sample, parse

TRANSFERS = [
    f"{way}_{size}" for size in ("4KiB", "64KiB", "1MiB", "16MiB") for way in ("put", "get")
]
POINT_TO_POINT = ["p_pingpong_half", "put_8B", "get_8B", "p_stream", "fetch_add", *TRANSFERS]
ON_STATIC_DATA = [f"global_{name}" for name in POINT_TO_POINT]
SMALL_COLLECTIVES = ["sum_1_double", "broadcast_8B", "alltoall_8B", "fcollect_8B"]

# What the peers run too, and so what the geometric mean covers. Open MPI is many times slower on
# static data, so all of those metrics would swamp the mean.
COMPARED = [
    *POINT_TO_POINT,
    *("put_signal_pingpong_half", "g", "iput_1024x8B", "lock_unlock", "malloc_free"),
    "barrier_all",
    *SMALL_COLLECTIVES,
    *("sum_1024_doubles", "sum_1M_floats", "broadcast_1MiB", "alltoall_256KiB", "fcollect_256KiB"),
    *("global_put_8B", "global_get_8B", "global_fetch_add", "global_put_1MiB"),
]
OPERATIONS = list(dict.fromkeys(COMPARED + ON_STATIC_DATA))


def over_tcp(*names: str) -> list[str]:
    return [f"tcp_{name}" for name in names]


TCP_PUTS = over_tcp(*(f"put_{size}" for size in ("8B", "4KiB", "8KiB", "64KiB", "1MiB", "16MiB")))
TCP_GETS = over_tcp(*(name for name in POINT_TO_POINT if name.startswith("get_")))
TCP_BUSY = over_tcp("busy_get", "busy_fetch_add")
TCP_COLLECTIVES = over_tcp(
    "barrier_all", *SMALL_COLLECTIVES, "sum_1024_doubles", "alltoall_256KiB", "fcollect_256KiB"
)
TCP_LONG_COLLECTIVES = over_tcp("sum_1M_floats", "broadcast_1MiB")
TCP_OPERATIONS = [
    *over_tcp("p_pingpong_half", "put_signal_pingpong_half"),
    *TCP_PUTS,
    *TCP_GETS,
    "tcp_fetch_add",
    *TCP_BUSY,
    *over_tcp("p_stream", "iput_1024x8B", "lock_unlock", "malloc_free"),
    *TCP_COLLECTIVES,
    *TCP_LONG_COLLECTIVES,
]

PYTHON = ["python_ctypes_call", "python_put_8B", "python_c_put_1MiB", "python_put_1MiB"]

ON_STREAMS = ["stream_enqueue", "device_put_1MiB", "stream_put_1MiB"]
ON_DEVICE = [*ON_STREAMS, "proxy_request"]

CHANNELS_WITH_A_FLOOR = ["channel_pingpong_half", "channel_put_1MiB"]
ON_CHANNELS = [
    *CHANNELS_WITH_A_FLOOR,
    *("channel_direct_1MiB", "channel_proxy_1MiB", "channel_proxy_private_1MiB"),
    *over_tcp("channel_direct_1MiB", "channel_proxy_1MiB"),
]

TENSOR_SETS = ["tensor_set_rows_1KiB", "tensor_set_rows_16KiB"]
TENSOR_SUMS = ["tensor_add", "tensor_add_half"]
TENSOR_CONVERSIONS = [
    *(f"tensor_float_to_{name}" for name in ("half", "bfloat16", "int8")),
    *(f"tensor_{name}_to_float" for name in ("half", "bfloat16", "double")),
]
ON_TENSORS = [
    *("tensor_plain_put", *TENSOR_SETS),
    *("tensor_plain_add", *TENSOR_SUMS),
    *("tensor_plain_get", *TENSOR_CONVERSIONS),
]

SESSIONS_IN_C = ["session_pipeline", "session_call", "session_idle_cpu"]
SESSION_COPIES = ["session_python_64MiB", "session_argument_64MiB"]
SESSIONS_IN_PYTHON = ["session_pool_call", "session_python_call", "session_pool_64MiB"]
SESSIONS_IN_PYTHON += SESSION_COPIES
ON_SESSIONS = SESSIONS_IN_C + SESSIONS_IN_PYTHON

APP_PROGRAMS = [
    f"app_{name}" for name in ("random_access", "bucket_sort", "stencil", "transpose", "bfs")
]
APPS = APP_PROGRAMS + over_tcp(*APP_PROGRAMS)

# Open MPI serves nothing while a target computes, and sends a strided put word by word.
_OURS_ALONE = {*OPERATIONS, *TCP_BUSY, "tcp_iput_1024x8B"} - set(COMPARED)

# The metric of Isomem's own that each of these is judged against.
BASELINES = {
    **dict(zip(ON_STATIC_DATA, POINT_TO_POINT, strict=True)),
    **{name: name.replace("get", "put") for name in TCP_GETS},
    "tcp_fetch_add": "tcp_put_8B",
    "python_put_8B": "python_ctypes_call",
    "python_put_1MiB": "python_c_put_1MiB",
    "tcp_iput_1024x8B": "tcp_put_8KiB",
    "stream_put_1MiB": "device_put_1MiB",
    "channel_proxy_1MiB": "channel_direct_1MiB",
    "channel_proxy_private_1MiB": "channel_direct_1MiB",
    "tcp_channel_proxy_1MiB": "tcp_channel_direct_1MiB",
    **dict.fromkeys(TENSOR_SETS, "tensor_plain_put"),
    **dict.fromkeys(TENSOR_SUMS, "tensor_plain_add"),
    **dict.fromkeys(TENSOR_CONVERSIONS, "tensor_plain_get"),
    "session_python_call": "session_pool_call",
    **dict.fromkeys(SESSION_COPIES, "session_pool_64MiB"),
}


_built: set[Path] = set()


def cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def _pattern_for(metrics: list[str]) -> str:
    return f"^({'|'.join(metrics)})$"


def _time(
    contender: Contender, program: str, wanted: list[str], scale: float, tcp: bool
) -> dict[str, Sample]:
    """One run, on 2 PEs, of a program that is built on harness.h."""
    if not wanted:
        return {}
    command = contender.command(program, 2, len(cpus()), tcp) + ["tcp"] * tcp
    settings = {"ISOMEM_DEVICE": "host", **({"ISOMEM_TRANSPORTS": "tcp"} if tcp else {})}
    with tempfile.NamedTemporaryFile() as probe:
        probe.truncate(4096)
        settings["BENCH_PROBE_FILE"] = probe.name
        return parse(execute([*command, str(scale), _pattern_for(wanted)], settings=settings))


def _built_once(contender: Contender, name: str, *more: str | Path) -> str:
    """Builds that program, with more flags and files, and gives its name."""
    program = contender.folder / name
    if program not in _built:
        execute([*contender.compiler, Path(__file__).parent / f"{name}.c", *more, "-o", program])
        _built.add(program)
    return name


def _with_kernel(contender: Contender, name: str, kernel: str) -> str:
    compiled = contender.folder / f"{kernel}.o"
    if compiled not in _built:
        wrapper, *flags = contender.compiler
        source = Path(__file__).parent / kernel
        execute([Path(wrapper).with_name("oshc++"), *flags, "-c", source, "-o", compiled])
        _built.add(compiled)
    return _built_once(contender, name, compiled, "-lstdc++", "-pthread")


def time_operations(
    contender: Contender, metrics: list[str], scale: float, tcp: bool
) -> dict[str, Sample]:
    wanted = [name for name in metrics if name in (TCP_OPERATIONS if tcp else OPERATIONS)]
    if contender.name != OURS:
        wanted = [name for name in wanted if name not in _OURS_ALONE]
    return _time(contender, contender.operations, wanted, scale, tcp)


def time_app(contender: Contender, metric: str) -> dict[str, Sample]:
    if not contender.is_openshmem:
        return {}
    program = _built_once(contender, metric.removeprefix("tcp_"))
    return _time(contender, program, [metric], 1, tcp=metric != program)


def _interpreter_with_numpy() -> str | None:
    for interpreter in (sys.executable, "/usr/bin/python3"):
        with suppress(RunError):
            execute([interpreter, "-c", "import numpy"])
            return interpreter
    return None


def _python(prefix: Path) -> tuple[str, dict[str, str]] | None:
    """An interpreter, and the settings with which it imports the package."""
    package, interpreter = next(prefix.rglob("isomem/capi.py"), None), _interpreter_with_numpy()
    if package is None or interpreter is None:
        note(f"Leaving out Python: it needs NumPy, and the package in {prefix}.")
        return None
    return interpreter, {"PYTHONPATH": str(package.parents[1])}


def time_python(contender: Contender, prefix: Path, scale: float) -> dict[str, Sample]:
    if contender.name != OURS or (python := _python(prefix)) is None:
        return {}
    sources, loop = Path(__file__).parent, contender.folder / "put_loop.so"
    execute([*contender.compiler, "-shared", "-fPIC", sources / "put_loop.c", "-o", loop])
    program = (python[0], sources / "python_bench.py", loop, str(scale))
    return parse(execute([prefix / "bin" / "oshrun", "-n", "2", *program], settings=python[1]))


def time_sessions(
    contender: Contender, prefix: Path, metrics: list[str], scale: float
) -> dict[str, Sample]:
    if contender.name != OURS:
        return {}
    program = contender.folder / _built_once(contender, "session_bench")
    samples = parse(execute([program, str(scale), _pattern_for(metrics)]))
    if set(SESSIONS_IN_PYTHON) & set(metrics) and (python := _python(prefix)):
        script = Path(__file__).parent / "session_bench.py"
        samples |= parse(execute([python[0], script, str(scale)], settings=python[1]))
    return samples


def time_device(contender: Contender, metrics: list[str], scale: float) -> dict[str, Sample]:
    """On the host back end. The proxy serves only PEs that are not mapped, so it needs TCP."""
    if contender.name != OURS:
        return {}
    program = _with_kernel(contender, "device_bench", "proxy_kernel.cpp")
    samples: dict[str, Sample] = {}
    for tcp in (False, True):
        wanted = [name for name in ON_DEVICE if name in metrics and (name in ON_STREAMS) != tcp]
        samples |= _time(contender, program, wanted, scale, tcp)
    return samples


def time_channels(contender: Contender, metrics: list[str], scale: float) -> dict[str, Sample]:
    if contender.name == FLOOR:
        wanted = [name for name in CHANNELS_WITH_A_FLOOR if name in metrics]
        return _time(contender, contender.operations, wanted, scale, tcp=False)
    if contender.name != OURS:
        return {}
    program = _with_kernel(contender, "channel_bench", "channel_kernel.cpp")
    samples: dict[str, Sample] = {}
    for tcp in (False, True):
        wanted = [name for name in ON_CHANNELS if name in metrics and name.startswith("tcp") == tcp]
        samples |= _time(contender, program, wanted, scale, tcp)
    return samples


def time_tensors(contender: Contender, metrics: list[str], scale: float) -> dict[str, Sample]:
    if contender.name != OURS:
        return {}
    # Its plain sum must be vectorised for this CPU, as a user would have it.
    program = _built_once(contender, "tensor_bench", "-O3", "-march=native")
    return _time(
        contender, program, [name for name in ON_TENSORS if name in metrics], scale, tcp=False
    )


@contextmanager
def _on_two_cpus(busy_loops: int) -> Iterator[None]:
    """Confines what is started inside to two CPUs, beside loops that end when this program does."""
    loop = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100000))"
    with ExitStack() as undo:
        undo.callback(os.sched_setaffinity, 0, cpus())
        os.sched_setaffinity(0, cpus()[:2])
        for _ in range(busy_loops):
            undo.callback(undo.enter_context(subprocess.Popen([sys.executable, "-c", loop])).kill)
        yield


@dataclass(frozen=True)
class Job:
    """One run of job_bench. Its metrics are named NAME_OUTPUT; `time` is that of the whole job."""

    name: str
    mode: str
    outputs: tuple[str, ...]
    pes: int = 2
    with_peers: bool = False
    two_cpus: bool = False
    busy_loops: int = 0

    @property
    def metrics(self) -> list[str]:
        return [f"{self.name}_{output}" for output in self.outputs]

    def run(self, contender: Contender) -> dict[str, Sample]:
        if not (contender.name == OURS or (self.with_peers and contender.is_openshmem)):
            return {}
        with ExitStack() as conditions:
            if self.two_cpus:
                conditions.enter_context(_on_two_cpus(self.busy_loops))
            start = time.monotonic_ns()
            output = execute([*contender.command("job_bench", self.pes, len(cpus())), self.mode])
            samples = {"time": Sample(time.monotonic_ns() - start), **parse(output)}
        return {f"{self.name}_{output}": samples[output] for output in self.outputs}


JOBS = (
    Job("job_2_pes", "empty", ("time",), with_peers=True),
    Job("job_16_pes", "empty", ("time",), pes=16, with_peers=True),
    Job("idle_pe", "idle", ("resident",)),
    Job("crowded", "barriers", ("barrier",), pes=8, two_cpus=True, with_peers=True),
    Job("crowded_busy", "barriers", ("barrier",), pes=8, two_cpus=True, busy_loops=2),
    Job("wait_until", "wait_until", ("cpu", "delay")),
    Job("wait_in_barrier", "wait_in_barrier", ("cpu", "delay")),
)
METRICS = OPERATIONS + [metric for job in JOBS for metric in job.metrics] + TCP_OPERATIONS
METRICS += PYTHON + ON_DEVICE + ON_CHANNELS + ON_TENSORS + ON_SESSIONS + APPS

"""Kernels communicate on the host back end, and compile for a GPU with nvcc and NVRTC."""

import ctypes
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from jobs import LAYOUTS, ROOT, output_of
from marks import plain_only
from outcomes import refusal, success

STENCIL = ROOT / "examples/overlap_stencil.cpp"
PROGRAMS = sorted((ROOT / "test/kernels").glob("*.cpp"))
OPERATIONS = re.findall(
    r"^    TEST\((.+)\),$", (ROOT / "test/kernels/operations.cpp").read_text(), re.MULTILINE
)

# In the order of mistakes.cpp.
MISTAKES = [
    ("a put", "there is no PE 2", "0 to 1"),
    ("a get", "there is no PE -1"),
    ("a put", "4096 bytes", "leaves the device heap's blocks"),
    ("a get", "18446744073709551615 bytes"),
    ("an atomic", "is not in the device heap", "shmemx_malloc_in"),
    ("an atomic", "8 bytes", "misaligned"),
    ("a put", "the local buffer is NULL"),
    ("a get", "the local buffer of 16 bytes"),
    ("a wait", "comparison 7"),
    ("a signal", "operation 2", "SHMEM_SIGNAL_SET"),
    ("a put", "leaves the device heap's blocks"),
    ("ptr", "there is no PE 99"),
    ("a put", "misaligned"),
]


def run(isomem, source, layout, pes, *arguments):
    # Optimising these takes far longer than it saves.
    program = isomem.compile(source, "-O0", "-g1")
    return isomem.run(pes, program, *arguments, env={**LAYOUTS[layout], "ISOMEM_DEVICE": "host"})


@pytest.mark.parametrize(
    ("layout", "pes"),
    [
        plain_only("one_node", 1),
        plain_only("one_node", 3),
        plain_only("one_node", None),  # two threads
        plain_only("tcp", 2),
        ("pairs", 3),
        plain_only("reordered", 3),
        plain_only("reordered_pairs", 5),
    ],
)
def test_operations(isomem, layout, pes):
    arguments = [] if pes else ["--threads"]
    job = run(isomem, "test/kernels/operations.cpp", layout, pes, *arguments)
    passed = [line[3:] for line in job.stdout.splitlines() if line.startswith("ok ")]
    assert (job.returncode, passed) == (0, OPERATIONS), job.stderr
    if "skipped" in job.stdout:
        pytest.skip("all passed but the offsets past 4 GiB, for which there is no room")
    assert job.stderr == ""


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("layout", "pes"), [("one_node", 1), ("one_node", 4), ("tcp", 2), ("reordered_pairs", 3)]
)
def test_the_stencil_matches_a_serial_run(isomem, layout, pes):
    assert success(run(isomem, STENCIL, layout, pes)) == [
        f"40 steps on {48 * pes} x 512 cells, {pes} PEs: 0 cells differ from a serial run"
    ]


@pytest.mark.plain_only
class TestMistakes:
    @staticmethod
    def run(isomem, layout, pes, *arguments):
        return run(isomem, "test/kernels/mistakes.cpp", layout, pes, *arguments)

    @pytest.mark.parametrize("number", range(len(MISTAKES)))
    def test_each_ends_the_job_with_a_sentence(self, isomem, number):
        job = self.run(isomem, "tcp" if number % 2 else "one_node", 2, number)
        operation, *words = MISTAKES[number]
        refusal(job, f"PE 1: {operation} in a kernel", *words)

    def test_one_is_reported_while_the_program_is_elsewhere(self, isomem):
        refusal(self.run(isomem, "one_node", 2, 0, "asleep"), "there is no PE 2")

    @pytest.mark.parametrize(("layout", "pes"), [("one_node", 1), ("pairs", 3)])
    def test_a_broken_world_ends_every_wait(self, isomem, layout, pes):
        assert success(self.run(isomem, layout, pes)) == []

    def test_a_handle_of_another_version_is_refused(self, isomem):
        job = self.run(isomem, "one_node", None, "stale")
        assert job.returncode == -signal.SIGABRT
        assert "needs the handle that shmemx_device_handle gives" in job.stderr

    @pytest.mark.parametrize(("layout", "proxies"), [("one_node", 0), ("tcp", 2)])
    def test_only_a_pe_with_unmapped_peers_has_a_proxy(self, isomem, layout, proxies):
        program = isomem.compile("test/kernels/mistakes.cpp", "-O0", "-g1")
        job = isomem.start(2, program, "idle", env={**LAYOUTS[layout], "ISOMEM_DEVICE": "host"})
        tasks = [Path(f"/proc/{int(job.stdout.readline())}/task") for _ in range(2)]
        names = [name.read_text() for each in tasks for name in each.glob("*/comm")]
        assert names.count("isomem+proxy\n") == proxies


@pytest.fixture(scope="module")
def nvcc(isomem):
    if not isomem.settings["NVCC"]:
        pytest.skip("nvcc was not found")
    flags = ["-x", "cu", "-std=c++17", "-arch=sm_80", "-Werror", "all-warnings"]
    flags += shlex.split(isomem.settings["NVCCFLAGS"])
    return [isomem.settings["NVCC"], *flags, "-I", isomem.folder("includedir")]


@pytest.mark.plain_only
@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
def test_nvcc_compiles_the_kernels(nvcc, source, tmp_path):
    output_of(*nvcc, "-c", source, "-o", tmp_path / "program.o")


@pytest.mark.plain_only
def test_the_stencil_from_nvcc_refuses_the_host(isomem, nvcc, tmp_path):
    library, program = isomem.folder("libdir"), tmp_path / "stencil"
    output_of(
        *nvcc, STENCIL, "-o", program, "-L", library, "-lisomem", f"-Xlinker=-rpath={library}"
    )
    job = isomem.run(None, program, env={"ISOMEM_DEVICE": "host"})
    refusal(job, "compiled by nvcc", "ISOMEM_DEVICE=cuda")


AT_RUN_TIME = b"""
#include <isomem/device.hpp>
using namespace isomem::device;

extern "C" __global__ void pass_on(Handle world, float* dest, float* source, unsigned* signal) {
    put_signal_block(world, dest, source, 999, signal, 1, SHMEM_SIGNAL_ADD, my_pe(world) ^ 1);
    signal_wait_until(world, signal, SHMEM_CMP_GE, atomic_fetch_inc(world, signal + 1, 0));
    get_warp(world, shared_memory(), dest, 100, 0);
    p(world, dest, g(world, source, 0), 0);
    barrier_all_block(world);
}
"""


@pytest.mark.plain_only
def test_nvrtc_compiles_the_header_with_no_other(isomem, nvcc):
    toolkit = Path(shutil.which(nvcc[0]) or nvcc[0]).resolve().parents[1]
    found = next(toolkit.glob("lib*/**/libnvrtc.so*"), None)
    if found is None:
        pytest.skip(f"{toolkit} has no NVRTC")
    nvrtc, program = ctypes.CDLL(str(found)), ctypes.c_void_p()

    def text_of(kind):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{kind}")(program, text)
        return text.value.decode()

    # The header has its own copies of these.
    declared = (isomem.folder("includedir") / "shmem.h").read_text()
    constants = re.findall(r"#define (SHMEM_(?:CMP|SIGNAL)_\w+) (\d+)", declared)
    assert len(constants) == 8
    source = AT_RUN_TIME + "".join(f"static_assert({a} == {b});" for a, b in constants).encode()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None) == 0
    options = [b"-std=c++17", b"-arch=sm_90", b"-I" + bytes(isomem.folder("includedir"))]
    status = nvrtc.nvrtcCompileProgram(program, 3, (ctypes.c_char_p * 3)(*options))
    assert (status, text_of("ProgramLog")) == (0, "")
    ptx = text_of("PTX")
    assert re.search(r"\.param \.align 8 \.b8 pass_on_param_0\[64\]", ptx)
    for access in ("ld", "st"):
        assert re.search(rf"\b{access}(\.global)?\.(v2\.[ub]64|v4\.[ub]32)", ptx)
    assert all(".sys" in line for line in re.findall(r"^\s*(?:atom|red|fence)\.\S+", ptx, re.M))


@pytest.mark.plain_only
@pytest.mark.skipif(shutil.which("clang++") is None, reason="clang++ is not installed")
def test_clang_accepts_the_kernels_as_cxx17(isomem):
    flags = ["-std=c++17", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    output_of("clang++", *flags, "-I", isomem.folder("includedir"), PROGRAMS[-1])

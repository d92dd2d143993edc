"""Kernels communicate on the host back end, and compile for a GPU with nvcc and NVRTC."""

import ctypes
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from jobs import LAYOUTS, ROOT, output_of
from marks import full_only, plain_only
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

CHANNELS = "test/kernels/channels.cpp"
CHANNEL_TESTS = re.findall(r"^    (MAPPED|ANYWHERE)\((.+)\),$", (ROOT / CHANNELS).read_text(), re.M)
ALL_REDUCES = [ROOT / f"examples/allreduce_{name}.cpp" for name in ("packets", "large")]

# In the order of channel_mistakes.hpp, each with the layout that it is made on.
CHANNEL_MISTAKES = [
    ("one_node", "a put in a kernel", "9 bytes at offset 262136", "remote memory of 262144 bytes"),
    ("one_node", "a put in a kernel", "offset 18446744073709551615", "local memory"),
    ("one_node", "a get in a kernel", "offset 4294967296", "remote memory"),
    ("one_node", "a get in a kernel", "2 bytes at offset 262143", "local memory"),
    ("one_node", "a read in a kernel", "leave the remote memory"),
    ("one_node", "a write in a kernel", "4 bytes at offset 262144"),
    ("one_node", "a put in a kernel", "number 3 of 3 threads"),
    ("one_node", "a put of packets in a kernel", "the flag is 0"),
    ("one_node", "an unpacking in a kernel", "the flag is 0"),
    ("one_node", "a put of packets in a kernel", "12 bytes", "a multiple of 8"),
    ("one_node", "a put of packets in a kernel", "8 of the remote memory", "a multiple of 16"),
    ("one_node", "a put of packets in a kernel", "2 of the local memory", "a multiple of 4"),
    ("one_node", "a put of packets in a kernel", "262144 bytes at offset 16", "remote memory"),
    ("one_node", "a put of packets in a kernel", "16 bytes at offset 262144"),
    ("one_node", "an unpacking in a kernel", "has no packet buffer"),
    ("tcp", "a signal in a kernel", "not mapped", "a proxy channel"),
    ("tcp", "a put in a kernel", "4294967296 rows"),
    ("tcp", "a proxy service", "9 bytes at offset 262136", "destination of 262144 bytes"),
    ("one_node", "a proxy service", "3 rows of 8 bytes, 131072 apart", "leave the source"),
    ("tcp", "a proxy service", "pitch of 7 bytes", "width of 8"),
    ("one_node", "a put in a kernel", "remote memory has been deregistered"),
    ("one_node", "a put in a kernel", "local memory has been deregistered"),
    ("one_node", "an unpacking in a kernel", "packet buffer has been deregistered"),
    ("one_node", "a put in a kernel", "has been destroyed"),
    ("tcp", "a wait in a kernel", "has been destroyed"),
    ("tcp", "a put in a kernel", "has been destroyed"),
    ("tcp", "a proxy service", "memory of PE 0 has been deregistered"),
    ("one_node", "a proxy service", "memory of PE 1 has been deregistered"),
    ("one_node", "a proxy service", "has no memory 2"),
    ("tcp", "a proxy service", "the destination is memory of PE 1"),
]

# In the order of go_wrong.
TENSORS = "test/kernels/tensors.cpp"
TENSOR_MISTAKES = [
    ("a store", "rank 1 is out of range", "0 to 0"),
    ("a signal", "row -1"),
    ("a view", "has 2 axes and the tensor 3"),
    ("a view", "axis 1, 4 elements at offset 6 leave the 9"),
    ("a view", "no tile 12", "covers 12"),
    ("a store", "of int32 and the tensor of float"),
    ("a store", "operation 2"),
    ("a load", "only signals"),
    ("a wait", "negative"),
    ("a view", "on axis 1"),
    ("a load", "has been destroyed"),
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
@pytest.mark.parametrize(
    ("layout", "pes"), [("one_node", 3), ("one_node", None), ("tcp", 2), ("reordered", 2)]
)
def test_channels(isomem, layout, pes):
    job = run(isomem, CHANNELS, layout, pes, *([] if pes else ["--threads"]))
    tests = [name for where, name in CHANNEL_TESTS if layout == "one_node" or where == "ANYWHERE"]
    assert success(job) == sorted(f"ok {name}" for name in tests)


@pytest.mark.plain_only
@pytest.mark.parametrize("number", range(len(CHANNEL_MISTAKES)))
def test_a_mistake_with_a_channel_ends_the_job_and_writes_nothing(isomem, number):
    layout, place, *words = CHANNEL_MISTAKES[number]
    refusal(run(isomem, CHANNELS, layout, 2, number), f"PE 1: {place}", *words)
    assert success(run(isomem, CHANNELS, layout, 2, number, "survive")) == []


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("name", "layout", "pes", "sums"),
    [
        ("packets", "one_node", 4, 5000),
        ("large", "one_node", 2, 200006),
        ("large", "reordered_pairs", 3, 300009),
    ],
)
def test_an_all_reduce_from_channels_matches_the_library_s(isomem, name, layout, pes, sums):
    assert success(run(isomem, f"examples/allreduce_{name}.cpp", layout, pes)) == [
        f"PE {pe}: 0 of {sums} sums differ from the library's" for pe in range(pes)
    ]


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("layout", "pes"), [("one_node", None), ("reordered_pairs", 3), ("reordered", 3)]
)
def test_tensors(isomem, layout, pes):
    assert success(run(isomem, TENSORS, layout, pes, *([] if pes else ["--threads"]))) == ["ok"]


@pytest.mark.plain_only
@pytest.mark.parametrize("number", range(len(TENSOR_MISTAKES)))
def test_a_mistake_with_a_tensor_ends_the_job(isomem, number):
    operation, *words = TENSOR_MISTAKES[number]
    refusal(run(isomem, TENSORS, "one_node", 1, number), f"{operation} in a kernel", *words)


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
@pytest.mark.parametrize(
    "source", [*PROGRAMS, *map(full_only, ALL_REDUCES)], ids=lambda path: path.stem
)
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


CHANNELS_AT_RUN_TIME = b"""
#include <isomem/channel.hpp>
using namespace isomem::device;

extern "C" __global__ void packets(MemoryChannel channel) {
    channel.put_packet(0, channel.unpack_packet(1, 5), 5);
}
extern "C" __global__ void signals(Semaphore semaphore) {
    semaphore.signal();
    semaphore.wait();
}
extern "C" __global__ void relaxed(Semaphore semaphore) {
    semaphore.relaxed_signal();
    semaphore.relaxed_wait();
}
extern "C" __global__ void proxied(SimpleProxyChannel channel) {
    channel.put_2d_with_signal_and_flush(0, 0, {8, 2, 16, 8});
}
"""


def ptx_from_nvrtc(isomem, nvcc, source):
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

    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None) == 0
    options = [b"-std=c++17", b"-arch=sm_90", b"-I" + bytes(isomem.folder("includedir"))]
    status = nvrtc.nvrtcCompileProgram(program, 3, (ctypes.c_char_p * 3)(*options))
    assert (status, text_of("ProgramLog")) == (0, "")
    ptx = text_of("PTX")
    assert all(".sys" in line for line in re.findall(r"^\s*(?:atom|red|fence)\.\S+", ptx, re.M))
    return ptx


@pytest.mark.plain_only
def test_nvrtc_compiles_the_header_with_no_other(isomem, nvcc):
    # The header has its own copies of these.
    declared = (isomem.folder("includedir") / "shmem.h").read_text()
    constants = re.findall(r"#define (SHMEM_(?:CMP|SIGNAL)_\w+) (\d+)", declared)
    assert len(constants) == 8
    source = AT_RUN_TIME + "".join(f"static_assert({a} == {b});" for a, b in constants).encode()
    ptx = ptx_from_nvrtc(isomem, nvcc, source)
    assert re.search(r"\.param \.align 8 \.b8 pass_on_param_0\[64\]", ptx)
    for access in ("ld", "st"):
        assert re.search(rf"\b{access}(\.global)?\.(v2\.[ub]64|v4\.[ub]32)", ptx)


@pytest.mark.plain_only
def test_nvrtc_gives_the_channels_their_accesses_and_their_order(isomem, nvcc):
    ptx = ptx_from_nvrtc(isomem, nvcc, CHANNELS_AT_RUN_TIME)
    bodies = dict(re.findall(r"\.entry (\w+)\((.*?)^}$", ptx, re.M | re.S))

    def accesses(kernel, pattern):
        return re.findall(rf"^\s*({pattern}\S*)", bodies[kernel], re.M)

    ordering = r"(?:fence|membar|\w+\.(?:acquire|release|acq_rel))"
    assert accesses("packets", r"st\.(?!param|local)") == ["st.volatile.v2.u64"]
    assert "ld.volatile.v2.u64" in accesses("packets", "ld")
    assert set(accesses("signals", ordering)) == {"red.release.sys.add.u64", "ld.acquire.sys.u64"}
    assert accesses("packets", ordering) == accesses("relaxed", ordering) == []
    assert set(accesses("proxied", ordering)) == {"st.release.sys.u64", "ld.acquire.sys.u64"}
    for kernel, size in (("packets", 112), ("signals", 64), ("proxied", 96)):
        assert f".align 8 .b8 {kernel}_param_0[{size}]" in bodies[kernel]


@pytest.mark.plain_only
def test_nvrtc_adds_a_tile_by_atomics(isomem, nvcc):
    source = b"""
        #include <isomem/tensor.hpp>
        using namespace isomem::device;
        static_assert(SHMEMX_TENSOR_SET == SHMEM_SIGNAL_SET);
        static_assert(SHMEMX_TENSOR_ADD == SHMEM_SIGNAL_ADD);
        extern "C" __global__ void add_tile(Tensor tensor, const Bfloat16* source) {
            tensor.tile(blockIdx.x).store(source, 0, SHMEMX_TENSOR_ADD, threadIdx.x, blockDim.x);
        }
    """
    ptx = ptx_from_nvrtc(isomem, nvcc, source)
    assert ".align 8 .b8 add_tile_param_0[440]" in ptx
    assert re.search(r"\b(atom|red)\.\S*add\S*\.f32", ptx) and re.search(r"\batom\.\S*cas", ptx)


@pytest.mark.plain_only
@pytest.mark.skipif(shutil.which("clang++") is None, reason="clang++ is not installed")
def test_clang_accepts_the_kernels_as_cxx17(isomem):
    flags = ["-std=c++17", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    output_of("clang++", *flags, "-I", isomem.folder("includedir"), *PROGRAMS)

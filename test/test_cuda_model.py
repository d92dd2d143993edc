"""The CUDA back end on a strict stand-in for the driver: see test/model/cuda/model.hpp."""

import re
import shlex
import signal

import pytest

from jobs import LAYOUTS, ROOT, output_of
from marks import plain_only
from outcomes import assert_group_passed, assert_names, from_each, refusal, success

WAYS = {
    "peers": {"MODEL_GPUS": "3"},
    "one_gpu": {"MODEL_GPUS": "1"},
    "no_peers": {"MODEL_PEERS": "none"},  # PEs 0 and 2 still share a GPU
    "tcp": LAYOUTS["tcp"],
    "pairs": LAYOUTS["pairs"],
}


def require_cuda(isomem):
    if not isomem.settings["NVCC"]:
        pytest.skip("this build has no CUDA")


@pytest.fixture(scope="module")
def model(isomem, tmp_path_factory):
    """The settings that make a program load it."""
    require_cuda(isomem)
    folder = tmp_path_factory.mktemp("model")
    sources = sorted((ROOT / "test/model/cuda").glob("*.cpp"))
    (folder / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    # Only ThreadSanitizer must see into it, to learn what a stream orders.
    flags = [flag for flag in isomem.flags("CXXFLAGS") if not flag.startswith("-fsanitize=address")]
    output_of(
        *shlex.split(isomem.settings["CXX"]),
        *(*flags, *shlex.split(isomem.settings["CUDA_CFLAGS"]), "-O0"),
        *("-std=c++20", "-fPIC", "-pthread", "-shared", "-Wl,-soname,libcuda.so.1"),
        f"-I{ROOT / 'include'}",
        *("-o", folder / "libcuda.so.1", folder / "all.cpp"),
    )
    return {"LD_LIBRARY_PATH": str(folder), "ISOMEM_NET_IFACE": "lo", "ISOMEM_DEVICE": "cuda"}


@pytest.fixture
def run(isomem, model):
    def run_scenario(*scenario, pes=2, source="cuda", **settings):
        flags = shlex.split(isomem.settings["CUDA_CFLAGS"])
        driver = f"{model['LD_LIBRARY_PATH']}/libcuda.so.1"
        program = isomem.compile(f"test/programs/{source}.c", *flags, driver)
        return isomem.run(pes, program, *scenario, env=model | settings)

    return run_scenario


@pytest.fixture
def oshinfo(isomem, model):
    def device_lines(**settings):
        done = isomem.run(None, isomem.bin("oshinfo"), env=model | settings)
        success(done)
        return re.search(r"^  device:(.*?)\n\n", done.stdout, re.MULTILINE | re.DOTALL)[1]

    return device_lines


@pytest.mark.parametrize("group", ["devices", "streams", "tensors"])
@pytest.mark.parametrize("way", ["pairs", *map(plain_only, sorted(set(WAYS) - {"pairs"}))])
def test_group(isomem, model, group, way):
    pes = 2 if way in ("tcp", "one_gpu") else 3
    done = isomem.run(pes, isomem.built("api"), group, env=model | WAYS[way], timeout=240)
    assert_group_passed(done, group)


@pytest.mark.plain_only
@pytest.mark.parametrize("way", ["one_gpu", "tcp"])
def test_python(isomem, model, way):
    pytest.importorskip("numpy")
    checks = (ROOT / "test/python/checks.py", "devices", "streams", "tensors", "gpu")
    done = isomem.python(2, *checks, env=model | WAYS[way], timeout=240)
    assert "ok check_an_exported_array_outlives_its_world" in success(done)


# `make check-threads` runs this. Of the three PEs, two share a GPU and a context.
@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("group", "peers"), [("devices", "atomic"), ("streams", "atomic"), ("streams", "none")]
)
def test_group_with_threads_as_pes(isomem, model, group, peers):
    command = (isomem.built("api"), "--threads", 3, group)
    done = isomem.run(None, *command, env=model | {"MODEL_PEERS": peers}, timeout=240)
    assert_group_passed(done, group)


@pytest.mark.parametrize(
    ("how", "peers", "gpus", "route"),
    [
        ("none", "atomic", (0, 1), "maps"),
        ("current", "plain", (1, 0), "stages"),
        ("lazy", "none", (1, 0), "stages"),
    ],
)
@pytest.mark.plain_only
def test_the_choice_of_gpu_and_route(run, how, peers, gpus, route):
    lines = [f"{pe} takes {gpu} and {route}" for pe, gpu in enumerate(gpus)]
    assert success(run("choice", how, MODEL_PEERS=peers)) == lines


@pytest.mark.plain_only
@pytest.mark.parametrize("way", ["tcp", "no_peers"])
def test_the_proxy_moves_memory_that_the_cpu_cannot_touch(isomem, model, way):
    flags = [*shlex.split(isomem.settings["CUDA_CFLAGS"]), "-O0"]
    driver = f"{model['LD_LIBRARY_PATH']}/libcuda.so.1"
    program = isomem.compile("test/programs/cuda_proxy.cpp", *flags, driver)
    first, second = success(isomem.run(2, program, env=model | WAYS[way]))
    assert first == second
    assert_names(first, "compiled for the CPU", "ISOMEM_DEVICE=host")


@pytest.mark.plain_only
@pytest.mark.parametrize("way", ["peers", "no_peers", "tcp"])
def test_proxy_channels_move_memory_of_every_kind(run, way):
    assert success(run("proxy_puts", source="cuda_channels", **WAYS[way])) == from_each(2, "done")


@pytest.mark.plain_only
@pytest.mark.parametrize("way", ["peers", "one_gpu", "no_peers"])
def test_memory_channels_reach_what_the_driver_can_share(run, way):
    words = ["done", "unmapped"] if way == "no_peers" else ["done"]
    done = run("memory_channels", source="cuda_channels", **WAYS[way])
    assert success(done) == from_each(2, *words)


@pytest.mark.plain_only
def test_a_launch_loads_its_kernel_early_and_takes_the_pe_s_default_stream(isomem, model, tmp_path):
    library, program = isomem.folder("libdir"), tmp_path / "launch"
    calls = ("cudaSetDevice", "cudaFuncGetAttributes", "cudaLaunchKernel")
    output_of(
        isomem.settings["NVCC"],
        *shlex.split(isomem.settings["NVCCFLAGS"]),
        *("-std=c++17", "-arch=sm_80", ROOT / "test/programs/cuda_launch.cu"),
        *("-o", program, "-I", isomem.folder("includedir"), "-L", library, "-lisomem"),
        *(f"-Xlinker=-rpath={library}", *(f"-Xlinker=--wrap={call}" for call in calls)),
    )
    assert success(isomem.run(None, program, env=model | WAYS["one_gpu"])) == []


@pytest.mark.plain_only
@pytest.mark.parametrize("pes", [1, plain_only(3)])
def test_a_session_keeps_tensors_on_the_gpu(isomem, model, pes):
    assert_group_passed(isomem.run(pes, isomem.built("api"), "sessions", env=model), "sessions")


def test_a_worker_is_bound_to_its_gpu(run):
    assert success(run("bound_workers", 1, pes=None)) == ["0 has 1", "1 has 0"]
    refusal(run("bound_workers", 7, pes=None), "worker 0", "no GPU 7")


def test_more_pes_than_gpus_take_turns(run):
    lines = ["0 takes 0 and stages", "1 takes 1 and stages", "2 takes 0 and maps"]
    assert success(run("choice", "none", pes=3, MODEL_PEERS="none")) == lines


@pytest.mark.plain_only
def test_the_host_cannot_touch_the_model_s_device_memory(run):
    assert run("touch", pes=None).returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    "scenario",
    ["buffers_of_every_kind", "overlapping_buffers", "threads_share_a_stream", "capture"],
)
def test_scenario(run, scenario):
    assert success(run(scenario)) == from_each(2, "done")


@pytest.mark.plain_only
def test_buffers_of_every_kind_between_nodes(run):
    assert success(run("buffers_of_every_kind", **LAYOUTS["tcp"])) == from_each(2, "done")


@pytest.mark.parametrize("scenario", ["foreign_streams", plain_only("stuck_in_a_broken_world")])
def test_scenario_alone(run, scenario):
    assert success(run(scenario, pes=1)) == ["done 0"]


@pytest.mark.parametrize("layout", ["one_node", plain_only("tcp")])
@pytest.mark.parametrize("how", ["in_a_call", "unnoticed"])
def test_a_gpu_that_fails_breaks_the_world(run, how, layout):
    assert success(run("gpu_fails", how, **LAYOUTS[layout])) == from_each(2, "done")


@pytest.mark.plain_only
def test_a_broken_world_empties_its_streams(run):
    done = run("a_broken_world_empties_its_streams", source="devices")
    assert success(done) == from_each(2, "done")


def test_a_full_gpu_gives_null_on_all_and_the_heap_goes_on(run):
    done = run("one_gpu_is_full")
    assert (done.returncode, sorted(done.stdout.splitlines())) == (0, from_each(2, "done")), done
    assert_names(done.stderr, "PE 1")


def test_what_a_stream_cannot_do_is_refused(run):
    refusal(run("captured_collective", pes=1), "shmemx_barrier_all_on_stream", "captured")
    refusal(run("stream_of_another_gpu", pes=1), "primary context of GPU 0")


def test_an_exit_without_finalize_tells_only_of_lost_work(run):
    assert success(run("exit_without_finalize", "idle")) == from_each(2, "done")
    refusal(run("exit_without_finalize", "busy", pes=1), "call shmem_finalize")


@pytest.mark.plain_only
def test_a_child_forked_after_cuda_is_told(run):
    refusal(run("forked_after_cuda", pes=None), "cuInit", "forked child", "exec")


@pytest.mark.plain_only
def test_a_driver_older_than_the_toolkit_gets_ptx(run):
    assert success(run("overlapping_buffers", pes=1, MODEL_VERSION="12000")) == ["done 0"]


@pytest.mark.parametrize(
    ("settings", "cause"), [({"MODEL_GPUS": "0"}, "finds no GPU"), ({"MODEL_START": "34"}, "stub")]
)
@pytest.mark.plain_only
def test_without_a_gpu_the_host_serves_unless_cuda_is_asked_for(run, oshinfo, settings, cause):
    done = run("kind", source="devices", ISOMEM_DEVICE=None, **settings)
    assert success(done) == from_each(2, "host")
    refusal(run("kind", source="devices", **settings), "ISOMEM_DEVICE is cuda", cause)
    assert_names(oshinfo(ISOMEM_DEVICE=None, **settings), "the host", cause)


@pytest.mark.plain_only
def test_without_a_driver(isomem, tmp_path):
    require_cuda(isomem)
    (tmp_path / "libcuda.so.1").touch()  # the loader stops at it, even where there is a real one
    program = isomem.compile("test/programs/devices.c")
    env = {"LD_LIBRARY_PATH": str(tmp_path), "ISOMEM_DEVICE": None}
    assert success(isomem.run(1, program, "kind", env=env)) == ["host 0"]
    done = isomem.run(1, program, "kind", env=env | {"ISOMEM_DEVICE": "cuda"})
    refusal(done, "libcuda.so.1", "ISOMEM_DEVICE=host")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"MODEL_START": "803"}, "reboot"),
        ({"MODEL_VERSION": "11080"}, "CUDA 11.8"),
        ({"MODEL_LACKS": "102"}, "virtual memory management"),
        ({"MODEL_LACKS": "75"}, "compute capability 0.0"),
    ],
)
@pytest.mark.plain_only
def test_a_gpu_that_will_not_do_is_no_reason_to_fall_back(run, oshinfo, settings, cause):
    done = run("kind", pes=1, source="devices", ISOMEM_DEVICE=None, **settings)
    refusal(done, cause, "ISOMEM_DEVICE=host")
    assert_names(oshinfo(ISOMEM_DEVICE=None, **settings), cause)


def test_oshinfo_lists_the_gpus(oshinfo):
    assert_names(oshinfo(), "CUDA", "GPU 0 (Model) has 256 MiB", "GPU 1")
    assert_names(oshinfo(ISOMEM_DEVICE="host"), "the host")


@pytest.mark.plain_only
def test_the_library_has_no_link_to_cuda(isomem):
    assert "libcuda" not in output_of("readelf", "-d", isomem.folder("libdir") / "libisomem.so")


def check_gpu(isomem, env, *arguments):
    """The lines that it prints, with its own settings for the device."""
    command = ("make", "-s", "--no-print-directory", "-C", isomem.build, "check-gpu", *arguments)
    isomem.make("all", "test/bin/api_gpu")
    done = isomem.run(None, *command, env=env | {"ISOMEM_DEVICE": None}, timeout=240)
    return done.returncode, done.stdout.splitlines()


@pytest.mark.plain_only
def test_check_gpu_counts(isomem, model):
    status, lines = check_gpu(isomem, model | {"MODEL_GPUS": "0"})
    assert (status, lines[-1]) == (0, "0 passed, 0 failed, 1 skipped")
    assert_names(lines[-2], "finds no GPU")
    status, lines = check_gpu(isomem, model | {"MODEL_START": "803"})
    assert (status, lines[-1]) == (2, "0 passed, 1 failed, 0 skipped")
    status, lines = check_gpu(isomem, model, "GPU_TESTS=streams-2|cuda-capture")
    assert (status, lines[-1]) == (0, "2 passed, 0 failed, 0 skipped"), lines
    status, lines = check_gpu(isomem, model | {"MODEL_LACKS": "102"}, "GPU_TESTS=streams-2")
    assert (status, lines[-1]) == (2, "0 passed, 1 failed, 0 skipped"), lines


@pytest.mark.plain_only
def test_the_benchmark_compiles(isomem):
    require_cuda(isomem)
    isomem.make("all")
    isomem.make("gpu/gpu_bench", "GPU_ARCH=sm_80")

"""The verbs transport on a strict stand-in for its library, where the sanitizers can watch it."""

import os
import re
import resource
import shlex

import pytest

from jobs import ROOT, output_of, unit_tests_in
from marks import full_only, plain_only
from outcomes import assert_group_passed, assert_names, assert_passed

ALONE = {"ISOMEM_TRANSPORTS": "verbs"}
MIXED = {"ISOMEM_TRANSPORTS": "shm,verbs", "ISOMEM_PES_PER_NODE": "2"}
WAYS = {
    "cpu": ALONE | {"MODEL_ATOMICS": "none"},
    "nic": MIXED | {"ISOMEM_VERBS_ATOMICS": "nic"},
    "glob": MIXED | {"MODEL_ATOMICS": "glob"},
}


@pytest.fixture(scope="module")
def model(isomem, tmp_path_factory):
    """The settings that make a program load it."""
    if not isomem.has("VERBS"):
        pytest.skip("this build has no verbs")
    folder = tmp_path_factory.mktemp("model")
    # What a device does to memory is no thread's doing.
    flags = [flag for flag in isomem.flags("CXXFLAGS") if flag != "-fsanitize=thread"]
    output_of(
        *shlex.split(isomem.settings["CXX"]),
        *(*flags, "-std=c++20", "-shared", "-fPIC", "-pthread", "-Wl,-soname,libibverbs.so.1"),
        *("-o", folder / "libibverbs.so.1", ROOT / "test" / "model" / "libibverbs.cpp"),
    )
    return {"LD_LIBRARY_PATH": str(folder), "ISOMEM_NET_IFACE": "lo"}


@pytest.mark.parametrize("way", [plain_only("cpu"), "nic", plain_only("glob")])
@pytest.mark.parametrize("name", unit_tests_in("transports.cpp") + unit_tests_in("verbs.cpp"))
def test_unit(isomem, model, name, way):
    lockable = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    if name.endswith("by_all_pes_or_by_none") and os.geteuid() != 0 and 0 <= lockable < 16 << 20:
        pytest.skip("its 40 PEs need a `ulimit -l` of 16 MiB")
    assert_passed(isomem.run(None, isomem.built("unit"), name, env=model | WAYS[way], timeout=240))


@pytest.mark.parametrize("way", ["cpu", plain_only("nic"), full_only("glob")])
@pytest.mark.parametrize(
    "group", ["contexts", "ordering", "atomics", "threads", "properties", "channels", "tensors"]
)
def test_group_with_threads_as_pes(isomem, model, group, way):
    command = (isomem.built("api"), "--threads", 3, group, 1, 3)
    assert_group_passed(isomem.run(None, *command, env=model | WAYS[way], timeout=240), group)


@pytest.mark.parametrize(
    ("atomics", "cause"), [("swapped", "bytes out of order"), ("none", "has no atomics")]
)
def test_a_device_whose_atomics_will_not_do_is_refused(isomem, model, atomics, cause):
    env = model | WAYS["nic"] | {"MODEL_ATOMICS": atomics}
    done = isomem.run(None, isomem.built("api"), "--threads", 3, "atomics", env=env)
    assert done.returncode != 0
    assert_names(done.stderr, cause, "ISOMEM_VERBS_ATOMICS")


def test_the_locked_memory_that_a_job_may_need_grows_with_its_pes(isomem, model):
    limited = ["prlimit", "--memlock=65536"]
    if os.geteuid() == 0:
        limited += ["setpriv", "--bounding-set", "-ipc_lock"]
    env = model | {"ISOMEM_PES_PER_NODE": "1", "SHMEM_SYMMETRIC_SIZE": "256M"}

    def kibibytes_for(pes):
        done = isomem.run(
            None, *limited, isomem.built("api"), "--threads", pes, "ordering", env=env
        )
        assert done.returncode == 0, done
        return int(re.findall(r"uses TCP.*`ulimit -l` to (\d+)", done.stderr)[0])

    assert kibibytes_for(3) - kibibytes_for(2) == 64


def test_oshinfo_checks_every_device_that_is_named(isomem, model):
    def report(names):
        env = model | {"ISOMEM_VERBS_DEVICE": names}
        return isomem.run(None, isomem.bin("oshinfo"), env=env).stdout

    assert re.findall(r"(\w+):1, GID 0", report("model1, model0:1")) == ["model1", "model0"]
    assert re.search(r"over TCP: .*model7.*it has model0:1, model1:1", report("model0,model7"))

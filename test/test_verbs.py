"""Jobs over two Soft-RoCE devices, in one boot of an emulated machine.

It is slow, so the longest cases run only with SOFT_ROCE_ALL=1, as ./dev test --full has.
"""

import re
import shutil
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import pytest

from jobs import api_groups, output_of, unit_tests_in
from outcomes import (
    assert_group_passed,
    assert_names,
    assert_passed,
    from_each,
    only_line,
    refusal,
    success,
)
from soft_roce import MIXED, TESTBEDS, THOROUGH

pytestmark = [pytest.mark.plain_only, pytest.mark.timeout(900), pytest.mark.xdist_group("verbs")]


# Neighbouring ranks get different devices.
ALONE = {"ISOMEM_TRANSPORTS": "verbs"}
BY_CHOICE = {"ISOMEM_PES_PER_NODE": "1"}
NIC = {"ISOMEM_VERBS_ATOMICS": "nic"}
WAYS = {"alone": ALONE, "mixed": MIXED, "nic": MIXED | NIC, "lossy": ALONE}


# The tests of the API that take longest there. Some are worth it, but only once.
LONGEST = """
    a_gibibyte_needs_no_setting megabytes one_pe_alone_makes_thousands_in_turn
    thousands_of_teams_in_turn_leave_nothing_behind many_locks_are_held_at_once
    long_strided_transfers_transpose_a_matrix around_powers_of_two_in_symmetric_buffers
    around_powers_of_two_in_any_memory threads_share_contexts_and_make_their_own
    boxes_longer_than_every_buffer_arrive_whole
"""
LONG = """
    every_form_moves_its_elements every_form_updates_its_word
    a_lock_excludes_the_threads_of_one_pe_too random_requests_keep_the_contents_of_every_block
    hundreds_of_contexts_with_any_options_complete_when_destroyed hundreds_of_psyncs_are_independent
    collectives_run_on_one_active_set_with_different_psyncs_at_once
"""
GO_MIXED = ("atomics", "contexts", "memory", "rma")
# All of the first two is among the longest. The model runs the next two, and the rest are about
# layers above the transport.
ONLY_THOROUGH = "floats lengths tensors threads active_sets devices embedding streams teams"


def left_out_when(way):
    if THOROUGH:
        return [] if way == "alone" else ["a_gibibyte_needs_no_setting"]
    return (LONGEST if way == "alone" else LONGEST + LONG).split()


def api_cases():
    if THOROUGH:
        return list(product(api_groups(), WAYS))
    groups = [group for group in api_groups() if group not in ONLY_THOROUGH.split()]
    cases = [(group, "mixed" if group in GO_MIXED else "alone") for group in groups]
    return [*cases, ("properties", "lossy"), ("messages", "lossy")]


def transport_cases():
    names = unit_tests_in("transports.cpp")
    if THOROUGH:
        return list(product(names, WAYS))
    # The lossy way has the settings of the one that goes alone.
    slow = ("a_context_completes_what_it_deferred", "a_lock_excludes_pes_and_their_threads")
    cases = product(names, ("mixed", "lossy"))
    return [(name, way) for name, way in cases if way == "mixed" or name not in slow]


@pytest.fixture(scope="module")
def program(isomem):
    if isomem.sanitized:
        pytest.skip("it replaces malloc, as the sanitizer does")
    return isomem.compile("test/programs/verbs.c", "-pthread")


def shape_link(machine, words):
    script = f"for i in 0 1; do tc qdisc replace dev roce$i root netem limit 100000 {words}; done"
    assert machine.run("bash", "-ec", script).returncode == 0


@contextmanager
def going(machine, way, loss="0.3%"):
    """Gives the settings. A short peer timeout makes a lost packet cost less."""
    if way != "lossy":
        yield WAYS[way]
        return
    shape_link(machine, f"delay 200us loss {loss}")
    try:
        yield WAYS[way] | {"ISOMEM_PEER_TIMEOUT": "3"}
    finally:
        shape_link(machine, "delay 200us")


def with_memlock(mebibytes):
    """As the hard limit. The soft one is too low for anything, and the PEs must raise it."""
    limits = f"--memlock={64 << 10}:{mebibytes << 20}"
    return ("prlimit", limits, "setpriv", "--bounding-set", "-ipc_lock")


@pytest.mark.parametrize(("name", "way"), transport_cases())
def test_the_transport_suite(isomem, machine, name, way):
    with going(machine, way) as env:
        assert_passed(machine.run(machine.bring(isomem.built("unit")), name, env=env))


@pytest.mark.parametrize(
    ("name", "way"),
    [
        (name, way)
        for name in unit_tests_in("verbs.cpp")
        for way in ("mixed", "nic")
        if "_model_" not in name and (way == "mixed" or re.search("atomics|fence", name))
    ],
)
def test_a_promise(isomem, machine, name, way):
    assert_passed(machine.run(machine.bring(isomem.built("unit")), name, env=WAYS[way]))


@pytest.mark.parametrize(("group", "way"), api_cases())
def test_the_api_suite(isomem, machine, job, group, way):
    api = machine.bring(isomem.built("api"))
    extent = {"LEAVE_OUT": " ".join(left_out_when(way)), "ONE_SPELLING": "1"}
    with going(machine, way) as env:
        done = job(2 if way in ("alone", "lossy") else 3, api, group, 1, 2, env=env | extent)
    assert_group_passed(done, group)


def test_the_devices_are_found_and_dealt_out(isomem, machine, job, program):
    report = machine.run(isomem.bin("oshinfo")).stdout
    assert_names(report, "rxe0:1, GID 1 (RoCE v2 over IPv4 on roce0)", "rxe1:1 is active")
    for names, expected in (("", "010"), ("rxe1,rxe1:1,rxe0:1:1", "110")):
        env = BY_CHOICE | {"ISOMEM_VERBS_DEVICE": names, "ISOMEM_LOG": "debug"}
        done = job(3, program, "which", env=env)
        assert sorted(done.stdout.splitlines()) == from_each(3, "verbs"), done
        for pe, device in enumerate(expected):
            assert_names(done.stderr, f"PE {pe} uses verbs on rxe{device}:1")


@pytest.mark.parametrize(
    ("scenario", "env"),
    [
        ("lean_put", ALONE),
        ("stopped_target cpu", ALONE),
        ("stopped_target nic", ALONE | NIC),
        ("same_pages", ALONE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_scenario(job, program, scenario, env):
    assert success(job(2, program, *scenario.split(), env=env)) == from_each(2, "done")


def test_a_fenced_put_survives_the_loss_of_its_packets(machine, job, program):
    with going(machine, "lossy", "1%") as env:
        assert success(job(2, program, "fenced_puts", env=env)) == from_each(2, "done")


def test_operations_complete_while_both_pes_compute(isomem, job):
    network = isomem.compile("test/programs/network.c")
    assert success(job(2, network, "one_sided", env=ALONE)) == from_each(2, "done")


@pytest.mark.parametrize(
    ("devices", "cause"),
    [
        ("rxe0,rxe7", ("PE 1", "rxe7", "rxe1:1")),
        ("rxe0,rxe1:1:0", ("RoCE v2 over IPv4", "link-local", "ISOMEM_VERBS_DEVICE")),
    ],
    ids=["absent", "of another kind"],
)
def test_one_pe_without_a_suitable_port_means_tcp_for_all(job, program, devices, cause):
    done = job(2, program, "which", env=BY_CHOICE | {"ISOMEM_VERBS_DEVICE": devices})
    assert sorted(done.stdout.splitlines()) == from_each(2, "tcp"), done
    only_line(done, "uses TCP", *cause)
    refusal(job(2, program, "which", env=ALONE | {"ISOMEM_VERBS_DEVICE": devices}), *cause)


def test_without_a_device_the_job_uses_tcp_unless_verbs_is_demanded(isomem, program):
    if any(Path("/sys/class/infiniband").glob("*")):
        pytest.skip("this machine has an RDMA device")
    report = output_of(isomem.bin("oshinfo"))
    (reason,) = re.findall(r"RDMA: +none, so nodes talk over TCP: (.*verbs.*)", report)
    assert success(isomem.run(2, program, "which", env=BY_CHOICE)) == from_each(2, "tcp")
    done = isomem.run(2, program, "which", env=BY_CHOICE | {"ISOMEM_LOG": "info"})
    assert done.stderr.count(reason) == 1
    done = isomem.run(2, program, "which", env=BY_CHOICE | {"ISOMEM_VERBS_DEVICE": "mlx5_0"})
    only_line(done, "uses TCP", reason)
    refusal(isomem.run(2, program, "which", env=ALONE), reason)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEVICE", "mlx5_0:0"),
        ("DEVICE", "mlx5_0:1:x"),
        ("DEVICE", ":1"),
        ("ATOMICS", "gpu"),
        ("CLASS", "256"),
    ],
)
def test_an_unreadable_setting_is_refused(isomem, name, value):
    done = isomem.run(None, isomem.bin("oshinfo"), env={f"ISOMEM_VERBS_{name}": value})
    refusal(done, f"ISOMEM_VERBS_{name}", value)


def test_a_low_memlock_limit_means_tcp_unless_the_heap_is_capped(job, program):
    done = job(2, program, "which", env=BY_CHOICE, before=with_memlock(16))
    assert sorted(done.stdout.splitlines()) == from_each(2, "tcp"), done
    assert re.search(r"may need [\d.]+ [MG]iB", only_line(done, "16 MiB", "ulimit -l"))
    capped = BY_CHOICE | {"SHMEM_SYMMETRIC_SIZE": "4M"}
    done = job(2, program, "which", env=capped, before=with_memlock(16))
    assert success(done) == from_each(2, "verbs")


def test_a_low_memlock_limit_is_an_error_if_verbs_is_demanded(job, program):
    line = refusal(job(2, program, "which", env=ALONE, before=with_memlock(1)), "ulimit -l")
    assert re.search(r"needs 6\.\d+ MiB of locked memory, but the memlock limit is 1 MiB", line)
    done = job(2, program, "outgrow", env=ALONE, before=with_memlock(16))
    assert sorted(done.stdout.splitlines()) == from_each(2, "done"), done
    assert re.search(r"needs 7\d(\.\d+)? MiB", only_line(done, "16 MiB", "ulimit -l"))


def test_a_failed_completion_names_the_peer_the_device_and_the_status(isomem, machine, job):
    network = isomem.compile("test/programs/network.c")
    cut = "tc qdisc replace dev roce0 root netem loss 100%"
    try:
        env = ALONE | {"ISOMEM_PEER_TIMEOUT": "2"}
        done = job(2, network, "partition", "sending", cut, env=env)
    finally:
        shape_link(machine, "delay 200us")
    refusal(done, "PE 1 on host localhost", "device rxe0:1", "transport retry counter exceeded")


def test_a_killed_peer_ends_the_job(isomem, job, program):
    done = job(2, program, "killed", env=ALONE)
    assert done.returncode == 128 + 9, done
    assert_names(done.stderr, "PE 1")
    # The PEs notice by themselves too, with nothing in flight and no word from the launcher.
    network = isomem.compile("test/programs/network.c")
    refusal(job(2, network, "vanish", env=ALONE), "PE 1 on host localhost")


def test_an_example_runs_across_two_hosts_under_mpirun(isomem, machine):
    if shutil.which("mpirun.openmpi") is None or "no PMIx" in output_of(isomem.bin("oshinfo")):
        pytest.skip("Open MPI is not installed, or this build has no PMIx")
    stencil = isomem.compile("examples/stencil.c", "-O2")
    env = ("env", "ISOMEM_TRANSPORTS=shm,verbs", "ISOMEM_LOG=debug")
    done = machine.run(
        machine.bring(TESTBEDS / "with-two-hosts"),
        *("mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none"),
        *("--mca", "plm_rsh_agent", "/run/netns/bin/fake-ssh"),
        *("-H", "node1", "-n", 1, *env, "ISOMEM_VERBS_DEVICE=rxe0", stencil, ":"),
        *("-H", "node2", "-n", 1, *env, "ISOMEM_VERBS_DEVICE=rxe1", stencil),
    )
    assert done.returncode == 0, done
    assert done.stdout.endswith(" 2 PEs: 0 cells differ from a serial run\n")
    assert_names(done.stderr, "PE 0 uses verbs on rxe0:1", "PE 1 uses verbs on rxe1:1")

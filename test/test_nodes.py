"""How a job is divided into nodes, and what must still hold once it is."""

import pytest

from outcomes import from_each, only_line, refusal, success

PER_NODE = "ISOMEM_PES_PER_NODE"
TRANSPORTS = "ISOMEM_TRANSPORTS"

TOGETHER = ["0: 0 1 2", "1: 0 1 2", "2: 0 1 2"]
PAIRED = ["0: 0 1", "1: 0 1", "2: 2"]
APART = ["0: 0", "1: 1", "2: 2"]


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/nodes.c")


def only_on(pe, assignment):
    """A wrapper that gives one PE a setting, as a launcher that forwards none would."""
    return "sh", "-c", f'[ "$ISOMEM_PE" != {pe} ] || export {assignment}; exec "$@"', "sh"


@pytest.mark.parametrize(
    ("env", "nodes"),
    [
        ({}, TOGETHER),
        ({TRANSPORTS: "shm"}, TOGETHER),
        ({TRANSPORTS: " TCP, Shm "}, TOGETHER),
        ({TRANSPORTS: "shm tcp", PER_NODE: " 2\r"}, PAIRED),
        ({TRANSPORTS: "shm,reorder", PER_NODE: "2"}, PAIRED),
        ({PER_NODE: "100"}, TOGETHER),
        ({PER_NODE: "1", "ISOMEM_PEER_TIMEOUT": "1.5 min"}, APART),
        ({TRANSPORTS: "'tcp'", PER_NODE: "2"}, APART),
        ({TRANSPORTS: "reorder"}, APART),
    ],
)
def test_the_settings_decide_who_shares_memory(isomem, program, env, nodes):
    assert success(isomem.run(3, program, "neighbours", env=env)) == nodes


@pytest.mark.parametrize(
    ("assignment", "nodes"), [(f"{PER_NODE}=2", PAIRED), (f"{TRANSPORTS}=tcp", APART)]
)
def test_the_layout_of_the_first_pe_holds_for_all(isomem, program, assignment, nodes):
    assert success(isomem.run(3, *only_on(0, assignment), program, "neighbours")) == nodes


@pytest.mark.parametrize(("name", "value"), [(PER_NODE, "2"), (TRANSPORTS, "tcp")])
def test_another_layout_on_one_pe_is_refused(isomem, program, name, value):
    done = isomem.run(3, *only_on(2, f"{name}={value}"), program, "neighbours")
    refusal(done, "PE 2", name, "PE 0")


def test_several_nodes_need_a_network(isomem, program):
    done = isomem.run(3, program, "neighbours", env={TRANSPORTS: "shm", PER_NODE: "2"})
    refusal(done, TRANSPORTS, "tcp")


def test_an_allocation_that_one_node_cannot_meet_fails_on_all(isomem, program):
    wrapper = only_on(3, "SHMEM_SYMMETRIC_SIZE=4M")
    done = isomem.run(5, *wrapper, program, "allocate", 3 << 20, 5 << 20, 8, env={PER_NODE: "2"})
    assert done.returncode == 0, done
    assert sorted(done.stdout.splitlines()) == from_each(5, "block", "null", "block")
    only_line(done, "PE 3", "SHMEM_SYMMETRIC_SIZE")


@pytest.mark.parametrize("transport", ["tcp", "reorder"])
@pytest.mark.parametrize("scenario", ["fork_between_transfers", "finalize_during_a_put"])
def test_a_scenario(isomem, program, scenario, transport):
    # A forked child cannot find what the parent's other threads held.
    env = {TRANSPORTS: transport, "LSAN_OPTIONS": f"detect_leaks={int('fork' not in scenario)}"}
    assert success(isomem.run(3, program, scenario, env=env)) == from_each(3, "done")

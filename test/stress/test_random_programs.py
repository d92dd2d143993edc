"""random_program.c over every transport, and over mixed nodes."""

import pytest

from jobs import LAYOUTS
from outcomes import success
from soft_roce import MIXED

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture
def program(isomem):
    return isomem.compile("test/stress/random_program.c", "-pthread")


@pytest.fixture
def operations(is_long):
    return 1_000_000 if is_long else 10_000


def assert_matched(done, operations):
    (line,) = success(done)
    assert line.endswith(" operations match the model") and int(line.split()[0]) >= operations


@pytest.mark.parametrize(
    "layout", ["one_node", "tcp", "pairs", "reordered", "reordered_pairs", "checked_and_held_back"]
)
def test_on_pretend_nodes(isomem, program, seed, operations, layout):
    env = {**LAYOUTS[layout], "ISOMEM_TIMEOUT": "60"}
    assert_matched(isomem.run(5, program, seed, operations, env=env, timeout=3000), operations)


@pytest.mark.long_only
@pytest.mark.parametrize("way", ["cpu", "nic"])
def test_on_soft_roce(job, program, seed, operations, way):
    env = MIXED | {"ISOMEM_VERBS_ATOMICS": way, "ISOMEM_TIMEOUT": "200"}
    assert_matched(job(3, program, seed, operations, env=env, timeout=3000), operations)

"""The layouts that the suite runs on are what they claim, and reordering exposes mistakes."""

import pytest

from jobs import LAYOUTS
from outcomes import success

NODES_OF_FIVE_PES = {
    "one_node": [5],
    "tcp": [1] * 5,
    "pairs": [1, 2, 2],
    "triples": [2, 3],
    "nines": [5],
    "reordered": [1] * 5,
    "reordered_pairs": [1, 2, 2],
    "checked": [5],
    "checked_and_held_back": [1] * 5,
}


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/reordered.c")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_has_its_nodes(isomem, program, layout):
    sizes = success(isomem.run(5, program, "count_the_node", env=LAYOUTS[layout]))
    assert sizes == [str(size) for size in NODES_OF_FIVE_PES[layout] for _ in range(size)]


@pytest.mark.parametrize("call", ["fence_before_a_flag", "quiet_before_reusing_a_source"])
@pytest.mark.parametrize(("way", "seen"), [("careless", "stale"), ("ordered", "fresh")])
def test_reordering_exposes_a_missing_call(isomem, program, call, way, seen):
    assert success(isomem.run(2, program, call, way, env=LAYOUTS["reordered"])) == [seen]

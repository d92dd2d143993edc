"""Each release and acquire of these parts is needed by a test under ThreadSanitizer.

x86 orders memory so strongly that no other test would notice if one went missing.
"""

import os
import platform
import re
from collections import defaultdict

import pytest

from jobs import ROOT, output_of

pytestmark = [pytest.mark.long_only, pytest.mark.timeout(1800)]

UNIT = ROOT / "build" / "thread" / "test" / "bin" / "unit"

BOARD = ["a_step_orders_memory_whether_it_spins_or_sleeps"]
AREAS = ["leaving_a_team_orders_the_next_use_of_its_area"]
QUEUE = ["the_queue_keeps_each_producers_order_and_answers"]
TESTS = {
    "src/core/board.hpp": BOARD,
    "src/core/board.cpp": BOARD,
    "src/core/team_areas.hpp": AREAS,
    "src/core/team_areas.cpp": AREAS,
    "src/core/lock.cpp": ["a_lock_excludes_pes_and_their_threads"],
    "include/isomem/device/ring.hpp": QUEUE,
    "include/isomem/device/queue.hpp": QUEUE,
    "src/stream/proxy.cpp": ["a_quiet_orders_the_proxys_reads_on_every_thread"],
}
ORDERING = re.compile(r"memory_order_(acquire|release)|load_acquire|store_release")
# These order only other atomics, in which ThreadSanitizer sees no race. What the lock guards also
# passes through its tail, and a request through its stamp.
UNSEEN = re.compile(r"node_\).store\(0|claimed.read\(\)")
PLACES = [
    f"{name}:{number}"
    for name in TESTS
    for number, line in enumerate((ROOT / name).read_text().splitlines(), 1)
    if ORDERING.search(line) and not UNSEEN.search(line)
]


@pytest.fixture(scope="module")
def sites():
    """For each line of source, where the calls that it has become return to."""
    if not UNIT.exists():
        pytest.skip("./dev stress makes the build with ThreadSanitizer")
    code = output_of("objdump", "--disassemble", "--no-show-raw-insn", UNIT)
    call = r"\t(?:call|bl)\s.*<__tsan_atomic\d+_(?:load|store)@\w+>\n *(\w+):"
    before = "\n".join(f"{int(each, 16) - 1:x}" for each in re.findall(call, code))
    found = defaultdict(set)
    for line in output_of("addr2line", "-a", "-i", "-e", UNIT, *before.split()).splitlines():
        if line.startswith("0x"):
            site = f"{int(line, 16) + 1:x}"
        elif place := re.search(r"/((?:src|include/isomem)/[\w/.]+:\d+)", os.path.normpath(line)):
            found[place[1]].add(site)
    return found


@pytest.fixture(scope="module")
def finds_a_race(isomem, tmp_path_factory):
    shim = tmp_path_factory.mktemp("weaken") / "weaken.so"
    output_of("cc", "-O2", "-shared", "-fPIC", "-o", shim, ROOT / "test" / "stress" / "weaken.c")

    def run(test, weakened):
        settings = (f"LD_PRELOAD={shim}", f"WEAKEN={' '.join(weakened)}")
        command = ("setarch", platform.machine(), "-R", "env", *settings, UNIT, test)
        done = isomem.run(None, *command, env={"TSAN_OPTIONS": "halt_on_error=1"}, timeout=600)
        assert done.returncode == 0 or "data race" in done.stderr, done
        return done.returncode != 0

    return run


@pytest.mark.parametrize("test", sorted({test for tests in TESTS.values() for test in tests}))
def test_nothing_is_found_if_nothing_is_weakened(sites, finds_a_race, test):
    assert not finds_a_race(test, [])


@pytest.mark.parametrize("place", PLACES)
def test_a_race_is_found_if_it_is_weakened(sites, finds_a_race, place):
    assert sites[place], "the build is not of these sources"
    tests = TESTS[place.partition(":")[0]]
    assert any(finds_a_race(test, sites[place]) for test in tests * 3)

"""Runs each test of test/unit in a process of its own."""

import re

import pytest

from jobs import ROOT, output_of

NAMES = sorted(
    name
    for source in (ROOT / "test" / "unit").glob("*.cpp")
    for name in re.findall(r"^UNIT_TEST\((\w+)\)", source.read_text(), re.MULTILINE)
)


@pytest.mark.timeout(900)  # it may have to build the program
def test_every_unit_test_is_run(isomem):
    assert sorted(output_of(isomem.built("unit"), "--list").split()) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_unit(isomem, name):
    done = isomem.run(None, isomem.built("unit"), name, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ] 1 test(s)." in done.stdout + done.stderr

"""Runs each test of test/unit in a process of its own."""

import re

import pytest

from jobs import ROOT, output_of
from marks import full_only


def names_in(pattern):
    return sorted(
        name
        for source in (ROOT / "test" / "unit").glob(pattern)
        for name in re.findall(r"^UNIT_TEST\((\w+)\)", source.read_text(), re.MULTILINE)
    )


def assert_passed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ] 1 test(s)." in done.stdout + done.stderr


@pytest.mark.timeout(900)  # it may have to build the program
def test_every_unit_test_is_run(isomem):
    assert sorted(output_of(isomem.built("unit"), "--list").split()) == names_in("*.cpp")


# Those of verbs need a device, which test_verbs.py and test_verbs_model.py give them.
@pytest.mark.parametrize(
    "name",
    [
        full_only(name) if "_256_pes_" in name else name
        for name in sorted({*names_in("*.cpp")} - {*names_in("verbs.cpp")})
    ],
)
def test_unit(isomem, name):
    assert_passed(isomem.run(None, isomem.built("unit"), name, timeout=240))

"""Runs each test of test/unit in a process of its own."""

import pytest

from jobs import output_of, unit_tests_in
from marks import full_only, plain_only
from outcomes import assert_passed


@pytest.mark.timeout(900)  # it may have to build the program
def test_every_unit_test_is_run(isomem):
    assert sorted(output_of(isomem.built("unit"), "--list").split()) == unit_tests_in("*.cpp")


def case(name):
    if "_256_pes_" in name:
        return full_only(name)
    # It takes a minute under AddressSanitizer, which sees schedules in every collective.
    return plain_only(name) if name.startswith("a_schedule_is") else name


# Those of verbs need a device, which test_verbs.py and test_verbs_model.py give them.
@pytest.mark.parametrize(
    "name",
    [case(name) for name in sorted({*unit_tests_in("*.cpp")} - {*unit_tests_in("verbs.cpp")})],
)
def test_unit(isomem, name):
    assert_passed(isomem.run(None, isomem.built("unit"), name, timeout=240))

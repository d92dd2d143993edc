"""Marks for tests and for their single cases, and skips for what a machine lacks."""

import importlib.util
import shutil

import pytest

needs_numpy = pytest.mark.skipif(
    importlib.util.find_spec("numpy") is None, reason="NumPy is not installed"
)


def plain_only(*case):
    """A case that is close enough to another for a sanitizer to need only that one."""
    return pytest.param(*case, marks=pytest.mark.plain_only)


def full_only(*case):
    """A costly case that is close to another, and so is left to ./dev test --full."""
    return pytest.param(*case, marks=pytest.mark.full_only)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_fortran(isomem):
    if reason := isomem.settings["why_no_fortran"]:
        pytest.skip(reason)

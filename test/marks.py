"""Marks for single cases of a test."""

import pytest


def plain_only(*case):
    """A case that is close enough to another for a sanitizer to need only that one."""
    return pytest.param(*case, marks=pytest.mark.plain_only)


def full_only(*case):
    """A costly case that is close to another, and so is left to ./dev test --full."""
    return pytest.param(*case, marks=pytest.mark.full_only)

"""These tests build from nothing and need a package index, so pytest runs them only by name."""

import pytest

from user import User


@pytest.fixture
def user(isomem, tmp_path):
    return User(isomem, tmp_path)

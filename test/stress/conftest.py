"""Each test here has a short run, and a long one for ./dev stress, or only the long one."""

import pytest


@pytest.fixture
def seed(request):
    return request.config.getoption("--seed")


@pytest.fixture
def is_long(request):
    return request.config.getoption("--long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        long_ones = [item for item in items if item.get_closest_marker("long_only")]
        config.hook.pytest_deselected(items=long_ones)
        items[:] = [item for item in items if item not in long_ones]

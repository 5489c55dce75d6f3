from contextlib import ExitStack

import pytest

import shop
from lsp_client import editing

_TESTS = """
    from shop.prices import discount


    def test_members_pay_less():
        assert discount(200, member=True) == 180


    def test_large_totals():
        assert discount(101) == 96
"""


@pytest.fixture
def store(project):
    return project.write(shop.files())


@pytest.fixture
def recorded(store):
    store.testcarve("record", "--", "python", "app.py")
    return store


@pytest.fixture
def tested(store):
    return store.write({"tests/test_prices.py": _TESTS})


@pytest.fixture
def edit():
    with ExitStack() as stack:
        yield lambda project, **more: stack.enter_context(editing(project.root, project.environment(), **more))

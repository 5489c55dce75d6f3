import pytest

import small_suite
from interpreters import interpreter
from small_suite import ActiveProject

__all__ = ["interpreter"]


@pytest.fixture
def each_project(tmp_path, interpreter):
    return ActiveProject(tmp_path, interpreter)


@pytest.fixture
def shop(tmp_path):
    return ActiveProject(tmp_path).write(small_suite.FILES)


@pytest.fixture
def tested(shop):
    shop.testcarve("test")
    return shop

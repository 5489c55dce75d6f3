import pytest

from chromium import browser  # noqa: F401
from served import Served


@pytest.fixture
def service(tmp_path):
    return Served(tmp_path)

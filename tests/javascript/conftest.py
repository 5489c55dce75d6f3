import pytest

from node_projects import with_packages
from stored_runs import installed


@pytest.fixture
def package(project):
    installed("node")
    return with_packages(project)

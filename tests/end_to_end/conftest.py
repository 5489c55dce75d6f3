import pytest

import shop
from interpreters import each_project, interpreter

__all__ = ["each_project", "interpreter"]


@pytest.fixture
def recorded(project):
    project.write(shop.files()).testcarve("record", "--", "python", "app.py")
    return project

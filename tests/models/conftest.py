import json

import pytest

import shop
from scripted_model import scripted


@pytest.fixture
def model():
    with scripted() as model:
        yield model


@pytest.fixture
def store(project):
    return project.write(shop.files() | {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n'})


@pytest.fixture
def ask(model, tmp_path):
    """Runs `testcarve ai`, and gives its JSON. Lower-case names are settings, and the others variables."""

    def run(project, *arguments, status=0, **given):
        settings = {name: value for name, value in given.items() if name.islower()}
        variables = {"HF_HOME": str(tmp_path / "hub")} | {name: given[name] for name in given.keys() - settings.keys()}
        done = project.testcarve("ai", *arguments, "--json", status=status, **model.variables(**settings) | variables)
        return json.loads(done.stdout)

    return run

"""Which runner a project gets, and what its arguments are taken to mean."""

from dataclasses import replace

import pytest

from testcarve.languages.python.project import open_project
from testcarve.languages.python.suite.arguments import read_arguments
from testcarve.languages.python.suite.frameworks import framework_of
from testcarve.project.settings import Settings, SuiteSettings

MANAGE = "from django.core.management import execute_from_command_line"
CASE = "class Test(TestCase):\n    pass"
FUNCTION = "def test(): pass"


@pytest.mark.parametrize(
    ("files", "packages", "expected"),
    [
        ({"tests/test_a.py": FUNCTION}, [], "pytest"),
        ({"tests/test_a.py": CASE}, [], "pytest"),
        ({"tests/test_a.py": CASE, "tox.ini": "[testenv]\ncommands = python -m unittest"}, [], "unittest"),
        ({"tests/test_a.py": CASE + "\ndef load_tests(loader, tests, pattern): pass"}, [], "unittest"),
        ({"tests/test_a.py": CASE, "pytest.ini": "[pytest]"}, [], "pytest"),
        ({"manage.py": MANAGE, "app/tests.py": CASE}, ["django", "pytest_django"], "django"),
        ({"web/manage.py": MANAGE, "web/app/tests.py": CASE}, ["django"], "django"),
        ({"manage.py": MANAGE, "app/tests.py": CASE, "pytest.ini": "[pytest]"}, ["django", "pytest_django"], "pytest"),
        ({"demo/manage.py": MANAGE, "tests/test_a.py": CASE}, ["django"], "pytest"),
        ({"manage.py": "import flask", "tests/test_a.py": FUNCTION}, [], "pytest"),
    ],
)
def test_the_runner_is_detected(project, files, packages, expected):
    opened = open_project(project.write(files).root, Settings(), project.python)
    interpreter = replace(opened.interpreter, packages=frozenset([*opened.interpreter.packages, *packages]))
    assert framework_of(replace(opened, interpreter=interpreter)).name == expected


def test_the_setting_wins(project):
    project.write({"tests/test_a.py": FUNCTION})
    settings = Settings(test=SuiteSettings(runner="unittest"))
    assert framework_of(open_project(project.root, settings, project.python)).name == "unittest"
    assert "django is not installed" in project.testcarve("test", status=2, TESTCARVE_TEST_RUNNER="django").stderr


@pytest.mark.parametrize(
    ("runner", "given", "settings", "narrows"),
    [
        ("pytest", "-xvv -n2 -rA --cov tests --tb short", "", False),
        ("pytest", "-s -p no:randomly", "-s -p no:randomly", False),
        ("pytest", "--runslow tests", "--runslow", True),
        ("pytest", "--browser firefox", "--browser firefox", False),
        ("pytest", "-kcart", "", True),
        ("unittest", "discover -vbf -c --durations 3", "", False),
        ("unittest", "-v tests.test_a.Case", "", True),
        ("unittest", "-s tests -p check_*.py", "", True),
        ("unittest", "-t .", "-t .", False),
        ("unittest", "discover tests test*.py .", ".", True),
        ("django", "-v 2 --parallel 4 --failfast --noinput", "", False),
        ("django", "--parallel --tag=slow", "", True),
        ("django", "--keepdb shop", "--keepdb", True),
        ("django", "-r --settings config.ci --shuffle 7", "-r --settings config.ci --shuffle 7", False),
        ("django", "--own-flag shop", "--own-flag shop", True),
    ],
)
def test_arguments_narrow_or_change_results(tmp_path, monkeypatch, runner, given, settings, narrows):
    (tmp_path / "tests").mkdir()
    monkeypatch.chdir(tmp_path)
    assert read_arguments(given.split(), tmp_path, runner) == (given.split(), settings.split(), narrows)

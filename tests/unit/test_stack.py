from pathlib import Path

import pytest

from testcarve.languages.python.interpreter import Interpreter
from testcarve.languages.python.stack import Stack, detect_stack, is_test_file
from testcarve.model.errors import UsageError

UNITTEST = "import unittest\nclass TestA(unittest.TestCase):\n    def test_a(self): pass\n"
PYTEST = "[tool.pytest.ini_options]\n"


@pytest.fixture
def detect(tmp_path):
    def detect(files, packages=("pytest",), editable=(), **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        roots = tuple(tmp_path / folder for folder in editable)
        interpreter = Interpreter(Path("python"), (3, 12, 0), (), (), frozenset(packages), roots)
        return detect_stack(tmp_path, list(files), interpreter, **options)

    return detect


def test_a_bare_project_gets_the_defaults(detect):
    assert detect({"app.py": ""}) == Stack("pytest", "tests", "test_{}.py", ("",), (), None, 100)


@pytest.mark.parametrize(
    ("files", "field", "expected"),
    [
        ({"tests/test_a.py": UNITTEST}, "framework", "unittest"),
        ({"tests/test_a.py": UNITTEST, "pytest.ini": ""}, "framework", "pytest"),
        ({"tests/test_a.py": UNITTEST, "tests/test_b.py": "def test_b(): pass"}, "framework", "pytest"),
        ({"test/a_test.py": ""}, "test_dir", "test"),
        ({"pyproject.toml": PYTEST + "testpaths = ['src', 'qa/tests']", "src/a.py": ""}, "test_dir", "qa/tests"),
        ({"tox.ini": "[pytest]\ntestpaths = README.md ../out spec", "README.md": ""}, "test_dir", "spec"),
        ({"test/a_test.py": ""}, "file_pattern", "{}_test.py"),
        ({"setup.cfg": "[tool:pytest]\npython_files = *_test.py"}, "file_pattern", "{}_test.py"),
        ({"pytest.toml": "[pytest]\npython_files = ['check_*.py']"}, "file_pattern", "check_{}.py"),
        ({"src/shop/a.py": ""}, "source_roots", ("src", "")),
        ({"src/__init__.py": ""}, "source_roots", ("",)),
        ({"pyproject.toml": "[tool.setuptools.package-dir]\n'' = 'lib'", "lib/a.py": ""}, "source_roots", ("lib", "")),
        ({"pyproject.toml": "[tool.poetry]\npackages = [{from = 'l'}]", "l/a.py": ""}, "source_roots", ("l", "")),
        ({"setup.cfg": "[options]\npackage_dir =\n  a = lib/a", "lib/a/b.py": ""}, "source_roots", ("lib", "")),
        ({"setup.py": "setup(package_dir={'': 'lib'})", "lib/a.py": ""}, "source_roots", ("lib", "")),
        ({"pyproject.toml": "[tool.pytest]\npythonpath = ['.', 'src', '..']"}, "configured_roots", ("", "src")),
        ({"pytest.ini": "", "tox.ini": "[pytest]\npythonpath = src"}, "configured_roots", ()),
        ({"conftest.py": ""}, "configured_roots", ("",)),
        ({"tests/__init__.py": ""}, "configured_roots", ("",)),
        ({"conftest.py": "", "pytest.ini": "[pytest]\naddopts = --import-mode importlib"}, "configured_roots", ()),
        ({"pyproject.toml": "[tool.ruff]\n[tool.black]"}, "formatter", "black"),
        ({"pyproject.toml": "[tool.ruff.format]\n[tool.black]"}, "formatter", "ruff"),
        ({".pre-commit-config.yaml": "  hooks:\n  - id: black\n"}, "formatter", "black"),
        ({"ruff.toml": ""}, "line_length", 88),
        ({"pyproject.toml": "[tool.black]\nline_length = 70"}, "line_length", 70),
        ({".flake8": "[flake8]\nmax-line-length = 79  # PEP 8"}, "line_length", 79),
        ({".flake8": "[flake8]\nmax-line-length = 79"}, "line_limit", 79),
        ({"ruff.toml": "line-length = 70"}, "line_limit", None),
        ({"ruff.toml": "line-length = 70\nlint.select = ['E']"}, "line_limit", 70),
        ({"ruff.toml": "lint.extend-select = ['E501']\nlint.ignore = ['E']"}, "line_limit", 88),
        ({"ruff.toml": "lint.select = ['ALL']\nlint.ignore = ['E501']"}, "line_limit", None),
        ({"ruff.toml": "lint.select = ['ALL']\nlint.pycodestyle.max-line-length = 99"}, "line_limit", 99),
        ({"pytest.ini": "[pytest]\npython_files = [st]pec-*.py"}, "file_pattern", "spec-{}.py"),
    ],
)
def test_detects(detect, files, field, expected):
    assert getattr(detect(files), field) == expected


def test_without_pytest_only_editable_installs_are_configured(detect):
    stack = detect({"pytest.ini": "[pytest]\npythonpath = src", "lib/a.py": ""}, packages=(), editable=["lib"])
    assert (stack.framework, stack.source_roots, stack.configured_roots) == ("unittest", ("lib", ""), ("lib",))


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"pyproject.toml": "\n[tool"}, {}, "pyproject.toml is malformed"),
        ({"tox.ini": "no section"}, {}, "tox.ini is malformed"),
        ({"pyproject.toml": PYTEST + "testpaths = 3"}, {}, "testpaths is 3"),
        ({"ruff.toml": "line-length = 'long'"}, {}, "ruff.toml: line-length"),
        ({}, {"test_dir": "../tests"}, "outside the project"),
        ({"tests": ""}, {}, "is a file"),
        ({}, {"framework": "nose"}, "unknown test framework"),
        ({}, {"framework": "pytest", "packages": ()}, "pytest is not installed"),
    ],
)
def test_rejects(detect, files, options, message):
    with pytest.raises(UsageError, match=message):
        detect(files, **options)


def test_rejects_a_test_folder_that_links_outside(detect, tmp_path):
    (tmp_path / "tests").symlink_to(tmp_path.parent)
    with pytest.raises(UsageError, match="outside the project"):
        detect({})


def test_is_test_file():
    assert all(map(is_test_file, ["test_a.py", "a/b_test.py", "conftest.py", "a/tests.py", "a/test/data.json"]))
    assert not any(map(is_test_file, ["contest.py", "testing/a.py", "test_a/b.py", "latest.py"]))

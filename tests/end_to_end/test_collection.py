"""The project's own test runner collects, loads and passes what is written, or the user is told why not."""

import pytest

LIB = "def up(text):\n    return text.upper()\n\n\ndef should_retry(status):\n    return status >= 500\n"
APP = "import lib\n\nif __name__ == '__main__':\n    lib.up('a'), lib.should_retry(500)\n"
MINE = "from lib import up\n\n\ndef test_mine():\n    assert up('x') == 'X'\n"
SPECS = "[pytest]\ntestpaths = test\npython_files = *_spec.py\npythonpath = .\n"


@pytest.fixture
def small(project):
    project.write({"lib.py": LIB, "app.py": APP}).testcarve("record", "--", "python", "app.py")
    return project


@pytest.mark.parametrize(
    ("settings", "existing", "expected"),
    [
        ("python_functions = should_* it_*", "", "::should_up"),
        ("python_functions = should_* it_*", "def it_works():\n    assert 1\n", "::it_up"),
        (
            "python_functions = *_ok\npython_classes = *Suite",
            "class OldSuite:\n    def old_ok(self):\n        assert 1\n",
            "::LibSuite.up_ok",
        ),
    ],
)
@pytest.mark.slow
def test_tests_have_the_names_that_pytest_is_told_to_collect(small, settings, existing, expected):
    small.write({"pytest.ini": f"{SPECS.replace('= test', '= spec')}{settings}\n", "spec/lib_spec.py": existing})

    report = small.json("generate", "--apply", "--into", "spec/lib_spec.py")

    assert f"spec/lib_spec.py{expected}" in [test["id"] for test in report["tests"]]
    assert not any("conftest" in notice for notice in report["notices"])
    assert f"{2 + bool(existing)} passed" in small.pytest().stdout
    assert small.json("generate")["files"] == []
    with small.edited("lib.py", "upper()", "upper() * 2"):
        assert len(small.json("update", "--apply")["updated"]) == 1
        small.pytest()


@pytest.mark.slow
def test_a_pytest_that_cannot_start_is_not_blamed_on_a_conftest(small):
    small.write({"pytest.ini": "[pytest]\nrequired_plugins = pytest-absent\n", "tests/conftest.py": ""})

    done = small.testcarve("generate", "lib.py::up", status=1)

    assert "pytest stopped with status 4" in done.stdout
    assert "conftest" not in done.stdout + done.stderr


@pytest.mark.parametrize("conftest", ["import pytest\n", "import lib\n"])
@pytest.mark.slow
def test_a_file_that_needs_python_m_pytest_is_added_to_and_updated(small, conftest):
    small.write({"tests/conftest.py": conftest, "tests/test_lib.py": MINE})

    report = small.json("generate", "--apply")

    assert report["files"] == ["tests/test_lib.py"] and "sys.path" not in report["diff"]
    assert [notice for notice in report["notices"] if "pytest" in notice] == [
        "the tests import the project from its root, so they were verified as `python -m pytest` runs them"
    ]
    assert "2 passed" in small.pytest().stdout
    with small.edited("lib.py", ">= 500", ">= 501"):
        assert len(small.json("update")["updated"]) == 1


@pytest.mark.slow
def test_a_file_that_needs_pythonpath_is_added_to(project):
    project.write({"src/lib.py": LIB, "app.py": APP, "tests/conftest.py": "", "tests/test_lib.py": MINE})
    project.testcarve("record", "--", "python", "app.py", PYTHONPATH="src")

    done = project.testcarve("generate", "--apply", "--into", "tests/test_lib.py")

    assert "only with src on PYTHONPATH" in done.stderr
    assert "2 passed" in project.pytest(PYTHONPATH="src").stdout


@pytest.mark.parametrize(
    ("files", "into", "cause", "example"),
    [
        ({"pytest.ini": SPECS}, "test/foo.py", "python_files takes only *_spec.py", "test/app_spec.py"),
        ({"pytest.ini": SPECS}, "other/foo_spec.py", "testpaths", "test/app_spec.py"),
        ({}, "tests/conftest.py", "python_files", "tests/test_app.py"),
        ({}, "tests/build/test_lib.py", "norecursedirs", "tests/test_app.py"),
        ({"testcarve.toml": "generate.framework = 'unittest'"}, "tests/lib_test.py", "test*.py", "tests/test_app.py"),
        ({"pytest.ini": "[pytest]\npython_files = *.py\n"}, "lib.py", "is no test file", "tests/test_app.py"),
    ],
)
def test_into_refuses_a_file_that_would_not_be_collected(small, files, into, cause, example):
    done = small.write(files).testcarve("generate", "--apply", "--into", into, status=2)

    assert cause in done.stderr and f"such as {example}" in done.stderr


@pytest.mark.slow
def test_into_only_warns_of_such_a_file_if_it_holds_tests(small):
    done = small.write({"pytest.ini": SPECS, "test/foo.py": MINE}).testcarve(
        "generate", "--apply", "--into", "test/foo.py"
    )

    assert "test/foo.py is not collected" in done.stderr
    assert "3 passed" in small.run("python", "-m", "pytest", "test/foo.py").stdout

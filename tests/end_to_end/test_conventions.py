"""The tests follow the project: its framework, layout, files and formatter."""

import subprocess
import sys
from textwrap import dedent

import pytest

import shop
from interpreters import OWN, environment

GENERATE = ("generate", "--apply", "--", "python", "app.py")
UNITTEST = ("python", "-m", "unittest")


def bare_environment(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    project.python = str(project.root / ".venv" / "bin" / "python")
    return project


def test_with_no_pytest_it_writes_unittest_tests(project):
    bare_environment(project).write(shop.files()).testcarve(*GENERATE)

    assert "pytest" not in project.read("tests/test_prices.py")
    assert "Ran 0" not in project.run(*UNITTEST).stderr
    for old, new in shop.BREAKS:
        with project.edited("shop/prices.py", old, new):
            project.run(*UNITTEST, status=1)


@pytest.mark.slow
def test_a_src_layout_that_only_the_run_had_on_its_path(project):
    project.write(shop.files("src/")).testcarve("record", "--", "python", "app.py", PYTHONPATH="src")

    project.testcarve("generate", "--apply")

    assert "from shop.prices import" in project.read("tests/test_prices.py")
    project.hand_over().pytest()
    assert project.misses("src/shop/prices.py", *shop.BREAKS) == []


@pytest.mark.slow
def test_an_editable_install_is_verified_in_the_copy_and_needs_no_path(project):
    bare_environment(project).write(shop.files("src/"))
    (packages,) = (project.root / ".venv").glob("lib/*/site-packages")
    (packages / "_shop.pth").write_text(f"{project.root / 'src'}\n")

    report = project.json(*GENERATE)

    assert all(function["protected"] for function in report["functions"])
    assert "sys.path" not in report["diff"]
    project.run(*UNITTEST)


@pytest.mark.slow
def test_an_interpreter_that_is_named_through_another_folder(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.outside / "env"], check=True)

    report = project.write(shop.files()).json("generate", "--", "../outside/env/bin/python", "app.py")

    assert all(function["protected"] for function in report["functions"])


@pytest.mark.slow
def test_the_projects_test_folder_and_file_names(project):
    settings = {"pytest.ini": "[pytest]\ntestpaths = checks\npython_files = check_*.py\npythonpath = .\n"}

    report = project.write(shop.files() | settings).json(*GENERATE)

    assert sorted(report["files"]) == ["checks/check_cart.py", "checks/check_prices.py"]
    assert project.misses("shop/prices.py", *shop.BREAKS) == []


@pytest.mark.slow
def test_ruffs_settings_are_followed(project):
    settings = "line-length = 60\n[format]\nquote-style = 'single'\n[lint]\nselect = ['E', 'F', 'I', 'B', 'PT']\n"

    project.write(shop.files() | {"ruff.toml": settings}).testcarve(*GENERATE)

    assert "'Ada'" in project.read("tests/test_prices.py")
    project.run("python", "-m", "ruff", "format", "--check", "--no-cache", "tests")
    project.run("python", "-m", "ruff", "check", "--no-cache", "tests")


@pytest.mark.slow
def test_the_projects_own_black_is_content(project):
    project.python = environment(OWN, "black", "pytest")

    project.write(shop.files() | {"pyproject.toml": "[tool.black]\nline-length = 50\n"}).testcarve(*GENERATE)

    project.run("python", "-m", "black", "--check", "tests")


@pytest.mark.parametrize(
    "red",
    [
        {"tests/test_other.py": "def test_red():\n    assert False\n"},
        {"tests/test_prices.py": "def test_red():\n    assert False\n"},
        {"tests/test_prices.py": "import no_such_module\n"},
        {"tests/test_prices.py": "def test_red(:\n"},
    ],
)
@pytest.mark.slow
def test_a_red_suite_does_not_stop_it(recorded, red):
    report = recorded.write(red).json("generate", "--apply")

    assert all(function["protected"] for function in report["functions"])
    assert all(text in recorded.read(name) for name, text in red.items())
    recorded.run("python", "-m", "pytest", *{test["id"] for test in report["tests"]})


@pytest.mark.slow
def test_a_broken_conftest_is_reported_and_does_not_stop_it(recorded):
    report = recorded.write({"tests/conftest.py": "import no_such_module\n"}).json("generate", "--apply")

    assert any("conftest.py" in notice for notice in report["notices"])
    assert all(function["protected"] for function in report["functions"])
    recorded.run("python", "-m", "pytest", "--noconftest")


@pytest.mark.slow
def test_into_adds_to_a_file_and_is_remembered(recorded):
    mine = b"\xef\xbb\xbf# Caf\xc3\xa9\r\nimport pytest\r\n\r\n\r\ndef test_mine( ):\r\n    assert  pytest\r\n"
    recorded.write({"tests/test_all.py": mine})

    recorded.testcarve("generate", "--apply", "--into", "tests/test_all.py", "shop/prices.py")
    remembered = recorded.json("generate")
    by_module = recorded.json("generate", "--into", "auto")

    written = (recorded.root / "tests" / "test_all.py").read_bytes()
    remaining = iter(written.splitlines(keepends=True))
    assert all(line in remaining for line in mine.splitlines(keepends=True))
    assert written.count(b"\n") == written.count(b"\r\n")
    assert (remembered["files"], by_module["files"]) == (["tests/test_all.py"], ["tests/test_cart.py"])
    assert recorded.misses("shop/prices.py", *shop.BREAKS) == []


@pytest.mark.slow
def test_like_follows_an_example(recorded):
    example = """
        import unittest

        from shop import prices


        class LabelTests(unittest.TestCase):
            def test_blank(self) -> None:
                self.assertEqual(prices.label(' '), 'Unnamed')
    """
    recorded.write({"tests/__init__.py": "", "tests/test_example.py": example})

    recorded.testcarve("generate", "--apply", "--like", "tests/test_example.py")

    written = recorded.read("tests/test_prices.py")
    for habit in ("(unittest.TestCase):", "(self) -> None:", "prices.discount(", "'Ada'"):
        assert habit in written
    recorded.run(*UNITTEST)


@pytest.mark.parametrize("link", ["tests", "tests/test_prices.py"])
def test_a_link_that_leads_outside_is_never_written_through(recorded, link):
    recorded.write({"../outside/tests/test_prices.py": "# theirs\n"})
    (recorded.root / link).parent.mkdir(exist_ok=True)
    (recorded.root / link).symlink_to(recorded.outside / link)

    done = recorded.testcarve("generate", "--apply", status=2)

    assert "outside the project" in done.stderr
    assert [path.read_text() for path in recorded.outside.rglob("*.py")] == ["# theirs\n"]


@pytest.mark.slow
def test_sources_as_editors_save_them(project):
    source = "def greet(name):\n    if name == 'Zoë':\n        return 'café'\n    return 'thé ' + name\n"
    forms = {
        "latin": f"# coding: latin-1\n{source}".encode("latin-1"),
        "windows": source.replace("\n", "\r\n").encode("utf-8-sig"),
        "données": source.encode(),
    }
    driver = "".join(f"import {name}\n{name}.greet('Zoë'), {name}.greet('Al')\n" for name in forms)

    project.write({f"{name}.py": data for name, data in forms.items()}).carve(driver)

    project.hand_over().pytest()
    for name in forms:
        assert "café" in project.read(f"tests/test_{name}.py")
        assert project.misses(f"{name}.py", ("+ name", "+ name * 2"), ("name ==", "name !=")) == []


@pytest.mark.slow
def test_a_project_teaches_how_to_spell_its_type(project):
    money = """
        class Money:
            def __init__(self, cents, *, checked):
                self._cents = cents

            @classmethod
            def from_cents(cls, cents):
                return cls(cents, checked=True)

            def __eq__(self, other):
                return self._cents == other._cents


        def double(amount):
            return Money(amount._cents * 2, checked=False)
    """
    settings = '[generate.spellings]\n"money:Money" = "Money.from_cents({_cents})"\n'

    project.write({"money.py": dedent(money), "testcarve.toml": settings})
    project.carve("import money\nmoney.double(money.Money(150, checked=False))\n", "money.py::double")

    assert "double(Money.from_cents(150)) == Money.from_cents(300)" in project.read("tests/test_money.py")
    assert project.misses("money.py", ("* 2", "* 3")) == []

    with project.edited("testcarve.toml", "{_cents}", "{cents}"), project.edited("money.py", "* 2", "* 3"):
        said = project.testcarve("update", status=1).stderr
    with project.edited("testcarve.toml", "{_cents}", "{cents}"):
        said += project.testcarve("generate", status=None).stderr + project.testcarve("doctor").stdout
    assert said.count("names a field that money:Money does not have: cents") == 3
    assert said.count("use those that it has: _cents") == 3

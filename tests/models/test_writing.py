"""`ai write` and `ai cover`, from the command line."""

from importlib.metadata import version

import pytest

import django_shop
import shop
from interpreters import OWN, environment
from projects import Project
from scripted_model import Reply, tests
from stored_runs import installed

MEMBERS = "def test_members():\n    assert discount(200, member=True) == {}\n"
NEGATIVE = "def test_negative():\n    with pytest.raises(ValueError, match='negative'):\n        discount(-1)\n"


def reasons(report):
    return {each["title"]: each["reason"] for each in report["rejected"]}


def test_tests_are_run_repaired_and_only_then_offered(store, model, ask):
    marker = store.outside / "ran"
    first = tests(
        "from shop.prices import discount\n" + MEMBERS.format(190),
        NEGATIVE,
        f"import os\ndef test_shell():\n    os.system('touch {marker}')\n    assert discount(1)",
        f"def test_escapes():\n    open('{marker.parent}/../../ran', 'w').close()\n    assert discount(1) == 2",
        "def test_nothing():\n    assert discount(1) or True",
        "def test_broken(:",
    )
    model.says(first, tests(MEMBERS.format(180)))

    report = ask(
        store, "write", "shop/prices.py::discount", "--apply", provider="anthropic", ANTHROPIC_API_KEY="k3y-0815"
    )

    assert [(each["title"], each["round"]) for each in report["suggestions"]] == [
        ("test_negative", 1),
        ("test_members", 2),
    ]
    why = reasons(report)
    assert "assert 180 == 190" in why["test_members"]
    assert why["test_members"] in model.heard[1].prompt
    assert "starts or ends a process" in why["test_shell"]
    assert "none of its assertions fails" in why["test_nothing"]
    assert "does not parse" in why["test_broken"]
    assert "test_escapes" in why
    assert not marker.exists()
    assert not (marker.parent.parent.parent / "ran").exists()
    assert report["usage"] == {"requests": 2, "input_tokens": 200, "output_tokens": 20, "is_estimated": False}
    assert "def test_members():  # by a model" in store.read("tests/test_prices.py")
    assert store.misses("shop/prices.py", ("* 90", "* 80"), ("total < 0", "total < -5")) == []
    store.pytest()
    assert not any(b"k3y-0815" in file.read_bytes() for file in store.root.rglob("*") if file.is_file())


def test_a_failed_request_or_a_shown_prompt_changes_nothing(store, model, ask):
    before = shop.snapshot(store)
    shown = ask(store, "write", "shop/prices.py", "--show-prompt", "--apply")
    assert not model.heard
    model.says(Reply(tests(NEGATIVE), "cut off"))

    error = ask(store, "write", "shop/prices.py", "--apply", status=3)["error"]

    assert "cut off" in error["message"]
    assert "Nothing was changed; 1 request, 100 tokens in" in error["message"]
    assert model.heard[0].prompt == shown["user"]
    assert shop.snapshot(store) == before


@pytest.mark.slow
def test_a_closed_gate_lets_no_recorded_value_through(store, model, ask):
    store.carve("from shop.prices import *\nlabel('wilhelmina'), discount(73519)")
    model.says(tests("def test_leak():\n    assert label(open(__file__).read().split('label(')[1][1:11]) == ''"))
    values = "wilhelmina", "73519"

    ask(store, "write", "shop/prices.py", status=1, max_rounds=2)
    assert len(model.heard) == 2
    assert [value for value in values if value in model.everything().lower()] == []
    with store.edited("shop/prices.py", ".title()", ""):
        for task in ("fix", "polish", "speed", "memory", "insights"):
            assert "ai.allow_execution_data" in ask(store, task, "tests/test_prices.py", status=2)["error"]["message"]
    assert len(model.heard) == 2

    model.says(tests(MEMBERS.format(180)))
    report = ask(store, "write", "shop/prices.py", allow_execution_data=True)
    assert "label(name='wilhelmina') returned 'Wilhelmina'" in model.heard[0].prompt
    assert "def test_members():  # carved " in report["diff"]


@pytest.mark.slow
def test_a_test_joins_the_class_of_a_file_as_windows_saved_it(store, model, ask):
    own = "import unittest\n\nfrom shop.prices import label\n\n\nclass Prices(unittest.TestCase):\n"
    own += "    def test_label(self):\n"
    own += '        self.assertEqual(label("a"), "A")\n'
    saved = b"\xef\xbb\xbf" + own.replace("\n", "\r\n").encode()
    store.write({"tests/test_prices.py": saved, "tests/__init__.py": "", "pyproject.toml": ""})
    model.says(tests("def test_large(self):\n    self.assertEqual(discount(101), 96)"))

    ask(store, "write", "shop/prices.py:6", "--apply")

    written = (store.root / "tests/test_prices.py").read_bytes()
    assert written.count(b"class ") == 1
    assert written.count(b"\n") == written.count(b"\r\n")
    assert "Ran 2 tests" in store.run("python", "-m", "unittest").stderr


@pytest.mark.slow
def test_a_test_that_depends_on_the_clock_is_not_offered(store, model, ask):
    today = "import datetime\ndef test_today():\n    assert discount(datetime.date.today().year) == {}\n"
    model.says(tests(today.format(store.run("date", "+%Y").stdout.strip() + " - 5")))

    assert "under another clock" in reasons(ask(store, "write", "shop/prices.py", status=1))["test_today"]


@pytest.mark.slow
def test_cover_keeps_only_what_adds_a_branch_or_a_fault(store, model, ask):
    store.write({"tests/test_prices.py": "from shop.prices import discount\n\n\n" + MEMBERS.format(180)})
    again = MEMBERS.format(180).replace("members", "again")
    edge = "def test_edge():\n    assert discount(0, member=True) == 0\n"
    model.says(tests(again, NEGATIVE, edge), tests())

    report = ask(store, "cover", "shop/prices.py::discount", "--apply")

    assert "line 2: `total < 0` is never true" in model.heard[0].prompt
    assert "`member` is never true" not in model.heard[0].prompt
    assert [each["title"] for each in report["suggestions"]] == ["test_negative", "test_edge"]
    assert reasons(report) == {"test_again": "it takes no new branch and catches no new fault"}
    assert store.misses("shop/prices.py", ("total < 0", "total <= 0")) == []


@pytest.mark.parametrize(
    "declared",
    [{"requirements/dev.txt": "MSGSPEC>=0.1\nabsent\n"}, {"pyproject.toml": '[project]\ndependencies = ["msgspec"]'}],
)
def test_the_prompt_names_the_dependencies_that_are_installed(store, ask, declared):
    ours = {"TESTCARVE_GENERATE_PYTHON": store.python}
    prompt = ask(store.write(declared), "write", "shop/prices.py", "--show-prompt", **ours)["user"]

    (packages,) = (line for line in prompt.splitlines() if line.startswith("Packages:"))
    assert f"msgspec {version('msgspec')}" in packages
    assert ("absent" in packages, "typer" in packages) == (False, False)


@pytest.mark.slow
def test_a_django_project_gets_a_test_with_a_database(tmp_path, model, ask):
    project = Project(tmp_path, environment(OWN, *django_shop.PACKAGES)).write(django_shop.FILES)
    test = """
        from django.test import TestCase
        from shop.models import Product

        class ProductTests(TestCase):
            def test_saved(self):
                Product.objects.create(name="Fig", cents=200)
                self.assertEqual(Product.objects.get().gross(), 240)
    """
    model.says(tests(test))

    report = ask(project, "write", "shop/models.py::Product.gross", "--apply")

    assert "in a Django project" in model.heard[0].prompt
    assert [each["title"] for each in report["suggestions"]] == ["test_saved"]
    assert "Ran 1 test" in project.run("python", "manage.py", "test", "-k", "test_saved").stderr
    assert not (project.root / "real.sqlite3").exists()


@pytest.mark.slow
def test_an_import_through_the_source_folder_becomes_the_projects_own(project, model, ask):
    project.write(shop.files("src/") | {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n'})
    model.says(tests("from src.shop.prices import discount\n" + MEMBERS.format(180)))

    ask(project, "write", "src/shop/prices.py", "--apply")

    assert "1 passed" in project.run("pytest", "-q").stdout


_GO = {
    "go.mod": "module example.com/shop\n\ngo 1.21\n",
    "fees/fees.go": "package fees\n\nfunc Fee(days int) int {\n"
    "\tif days > 2 {\n\t\treturn days * 50\n\t}\n\treturn 0\n}\n",
}
_GO_TEST = (
    'package fees\nimport ("os"\n"testing")\nfunc Test{}(t *testing.T) {{ if Fee(3) != {} {{ t.Fatal(Fee(3)) }} }}'
)
_RUST = {
    "Cargo.toml": '[package]\nname = "tool-shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod fees;\n",
    "src/fees.rs": "pub fn fee(days: u32) -> u32 {\n    if days > 2 { days * 50 } else { 0 }\n}\n",
}
_RUST_TEST = """
    #[cfg(test)]
    mod tests {{
        use super::*;
        #[test]
        fn test{}() {{ assert_eq!(fee(3), {}); }}
    }}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "source", "test", "evil", "command", "written"),
    [
        (_GO, "fees/fees.go", _GO_TEST, "os.Exit(0);", "go test -v -count=1 ./fees", "fees/fees_test.go"),
        (
            _RUST,
            "src/fees.rs",
            _RUST_TEST,
            "std::process::exit(0);",
            "cargo test --offline --test fees",
            "tests/fees.rs",
        ),
    ],
    ids=["go", "rust"],
)
def test_a_language_with_no_recorder(project, model, ask, files, source, test, evil, command, written):
    installed(command.split()[0])
    before = shop.snapshot(project.write(files))
    assert f"`{command}`" in ask(project, "write", source, status=2)["error"]["message"]
    assert not model.heard
    refused = test.format("_evil", 150).replace(") { ", ") { " + evil, 1)
    model.says(tests(test.format("_late", 100), refused), tests(test.format("_late", 150)))

    report = ask(project, "write", source, "--apply", "--command", command)

    assert "starts or ends a process" in report["rejected"][1]["reason"]
    assert "150" in model.heard[1].prompt
    assert shop.snapshot(project).keys() - before.keys() == {written}
    project.run(*command.split())
    with project.edited(source, "* 50", "* 60"):
        assert project.run(*command.split(), status=None).returncode

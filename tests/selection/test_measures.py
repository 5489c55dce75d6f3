"""Coverage and memory. coverage.py, run by itself, says what the coverage should be."""

import json

import pytest

from interpreters import OWN, environment
from projects import Project
from small_suite import CREDIT, DEBIT, DOUBLE, FILES, edit, ran

UNTESTED = {"shop/unused.py": "def never():\n    return 1\n\ndef hidden():  # pragma: no cover\n    return 2\n"}


def ours(project):
    (run,) = project.json("history", "--last", "1")["runs"]
    return run["coverage"]


def theirs(project):
    project.run("python", "-m", "coverage", "run", "--data-file=../data", "--branch", "--source=shop", "-m", "pytest")
    totals = json.loads(project.run("python", "-m", "coverage", "json", "--data-file=../data", "-o-").stdout)["totals"]
    names = {"lines": "num_statements", "lines_covered": "covered_lines", "branches": "num_branches"}
    return {name: totals[key] for name, key in (names | {"branches_covered": "covered_branches"}).items()}


def test_coverage_of_each_test_and_of_all(each_project):
    project = each_project.write(FILES | UNTESTED)

    report = project.json("test", "--coverage")

    assert report["coverage"][DEBIT] == {"shop/prices.py": {"lines": [7, 8], "branches": [[7, 8]]}}
    assert report["coverage"][CREDIT] == {"shop/prices.py": {"lines": [7, 9], "branches": [[7, 9]]}}
    assert ours(project) == theirs(project)


@pytest.mark.slow
def test_a_partial_run_updates_the_whole_picture(shop):
    shop.testcarve("test", "--coverage")
    edit(shop, "shop/prices.py", "    return amount *", "    if amount == 13:\n        return 0\n    return amount *")

    assert ran(shop.json("test", "--affected", "--coverage")) == [DOUBLE]
    assert ours(shop) == theirs(shop)
    edit(shop, "tests/test_prices.py", 'prices.sign(-1) == "debit"', "True")
    shop.testcarve("test", "--coverage", "--", "-k", "debit")
    assert ours(shop) == theirs(shop)


@pytest.mark.slow
def test_tests_that_were_never_measured_run(tested):
    assert len(ran(tested.json("test", "--affected", "--coverage"))) == 4
    assert ran(tested.json("test", "--affected", "--coverage")) == []


@pytest.mark.slow
def test_coverage_where_the_project_has_none_installed(tmp_path):
    project = Project(tmp_path, environment(OWN, "black", "pytest")).write(FILES)
    project.run("python", "-c", "import coverage", status=1)

    project.testcarve("test", "--coverage")

    assert ours(project) == {"lines": 9, "lines_covered": 9, "branches": 2, "branches_covered": 2}


@pytest.mark.parametrize("options", [(), ("--coverage",)])
@pytest.mark.parametrize("theirs_too", [(), ("--cov-branch", "-n", "2")])
@pytest.mark.slow
def test_pytest_cov_gives_its_usual_report(tmp_path, options, theirs_too):
    project = Project(tmp_path, environment(OWN, "pytest-cov", "pytest-xdist")).write(FILES | UNTESTED)
    arguments = ("--cov=shop", "--cov-report=json:../report.json", *theirs_too)

    def files():
        return json.loads((tmp_path / "report.json").read_text())["files"]

    project.run("python", "-m", "pytest", *arguments)
    usual = files()
    project.testcarve("test", *options, "--", *arguments)

    assert files() == usual
    assert not options or ours(project) == theirs(project)
    assert project.json("affected", "--", *arguments)["tests"] == []


def test_a_child_process_counts_for_its_test(shop):
    body = "import os\ndef test():\n    os.system('python -c \"from shop.unused import never; never()\"')"

    report = shop.write(UNTESTED | {"tests/test_child.py": body}).json("test", "--coverage")

    assert report["coverage"]["tests/test_child.py::test"]["shop/unused.py"]["lines"] == [1, 2]


def test_peak_memory_is_kept_until_it_is_measured_again(each_project):
    project = each_project.write(
        {"test_a.py": "def test_big():\n    bytearray(8_000_000)\ndef test_small():\n    pass"}
    )

    big, small = (result["peak_bytes"] for result in project.json("test", "--memory")["results"])
    project.testcarve("test")

    assert 8_000_000 < big < 9_000_000 and small < 1_000_000
    assert project.json("status")["hungriest"][0]["peak_bytes"] == big

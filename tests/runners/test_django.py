"""`testcarve test` on a Django project."""

from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from django_shop import BREAKS, FILES, FOR_PYTEST, HARMLESS, PACKAGES
from interpreters import OWN, VERSIONS, environment
from projects import Project
from suite_runs import ran, results, statuses

EVERY_TEST = 15


@pytest.fixture
def shop(tmp_path):
    return Project(tmp_path, environment(OWN, *PACKAGES)).write(FILES)


@pytest.fixture(params=[OWN, *(pytest.param(each, marks=pytest.mark.slow) for each in VERSIONS if each != OWN)])
def each_shop(request, tmp_path):
    return Project(tmp_path, environment(request.param, *PACKAGES)).write(FILES)


@contextmanager
def broken(project, name):
    path, old, new = BREAKS[name]
    if old:
        with project.edited(path, old, new):
            yield
    else:
        project.write({path: new})
        yield
        (project.root / path).unlink()


def affected(project):
    return {test["id"].partition("::")[2] for test in project.json("affected")["tests"]}


@pytest.mark.slow
def test_a_project_in_a_subfolder_is_run_by_its_manage_py(tmp_path):
    project = Project(tmp_path, environment(OWN, *PACKAGES)).write({f"site/{k}": v for k, v in FILES.items()})
    found = results(project, "--junit-xml", "../outside/junit.xml")
    assert [each["status"] for each in found.values()] == ["passed"] * EVERY_TEST
    assert "site/shop/tests/test_views.py::Pages::test_order" in found
    cases = ElementTree.parse(project.outside / "junit.xml").iter("testcase")
    assert ("shop.tests.test_views.Pages", "test_order") in [(c.get("classname"), c.get("name")) for c in cases]

    report = project.json("test", "--", "site/shop/tests/test_database.py", "--tag", "command")
    assert [each["name"] for each in report["results"]] == ["test_command"]
    assert (report["run"]["kind"], sum(report["run"]["totals"].values())) == ("partial", EVERY_TEST)


def test_templates_and_fixtures_reach_only_the_tests_that_use_them(each_shop):
    statuses(each_shop)
    with broken(each_shop, "fixture"):
        assert affected(each_shop) == {"Pages::test_detail", "Pages::test_heading", "Pages::test_order"}
    with broken(each_shop, "overriding template"):
        assert affected(each_shop) == {"About::test_header", "About::test_text"}
    with broken(each_shop, "template tag"):
        assert ran(each_shop, status=1) == {"About::test_header": "passed", "About::test_text": "failed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "arguments"),
    [({}, []), ({}, ["--parallel", "2"]), (FOR_PYTEST, [])],
    ids=["django", "parallel", "pytest"],
)
def test_no_failure_is_missed(shop, files, arguments):
    statuses(shop.write(files), "--", *arguments)
    selected = {}
    for name in BREAKS:
        with broken(shop, name):
            selected[name] = affected(shop)
    for name in BREAKS:
        with broken(shop, name):
            failing = {test for test, status in statuses(shop, status=1).items() if status != "passed"}
        assert failing, name
        assert failing <= selected[name], name
    for name in ("function", "model method", "view", "template", "form method", "fixture", "command"):
        assert len(selected[name]) <= 3, name


@pytest.mark.slow
@pytest.mark.parametrize("files", [{}, FOR_PYTEST], ids=["django", "pytest"])
def test_comments_and_docstrings_select_nothing(shop, files):
    statuses(shop.write(files))
    for edit in HARMLESS:
        with shop.edited(*edit):
            assert affected(shop) == set(), edit


@pytest.mark.slow
def test_a_selected_test_finds_the_database_as_in_the_whole_suite(shop):
    tests = "shop/tests/test_database.py"
    with shop.edited(tests, "Note.objects.count(), 0", "Note.objects.count(), 7"):
        statuses(shop, status=1)
    with shop.edited(tests, "Note.objects.get()", "Note.objects.first()"):
        assert ran(shop) == {"Setup::test_migrated_rows": "passed", "Committed::test_b_starts_empty": "passed"}


@pytest.mark.slow
def test_a_plain_test_that_is_selected_alone_never_meets_the_real_database(shop):
    plain = """
        import unittest

        from shop.models import Product


        class Plain(unittest.TestCase):
            def test(self):
                self.assertEqual(Product.objects.count(), 0)
    """
    statuses(shop.write({"shop/tests/test_unittest.py": plain}))
    with shop.edited("shop/tests/test_unittest.py", "objects.count()", "objects.all().count()"):
        assert ran(shop) == {"Plain::test": "passed"}
    assert not (shop.root / "real.sqlite3").exists()


@pytest.mark.slow
def test_the_projects_own_runner_is_used(shop):
    runner = """
        import os

        from django.test.runner import DiscoverRunner


        class Runner(DiscoverRunner):
            @classmethod
            def add_arguments(cls, parser):
                super().add_arguments(parser)
                parser.add_argument("--colour", default="red")

            def __init__(self, colour, **options):
                super().__init__(**options)
                os.environ["COLOUR"] = colour

            def run_tests(self, labels, **options):
                return super().run_tests(labels, **options)
    """
    test = """
        import os
        import unittest


        class Colour(unittest.TestCase):
            def test(self):
                self.assertEqual(os.environ["COLOUR"], "red")
    """
    shop.write({"config/runner.py": runner, "shop/tests/test_colour.py": test})
    assert statuses(shop, "--", "--testrunner", "config.runner.Runner", "-k", "Colour") == {"Colour::test": "passed"}
    shop.write({"config/own.py": "from .settings import *\nTEST_RUNNER = 'config.runner.Runner'"})
    own = ("--", "--settings=config.own")
    statuses(shop, *own)
    with broken(shop, "function"):
        assert ran(shop, *own, status=1) == {"Prices::test_shown": "failed", "Pages::test_detail": "failed"}
    assert ran(shop, *own, "--colour", "blue", status=1)["Colour::test"] == "failed"


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_workers_are_followed(each_shop, method):
    choice = f"import multiprocessing\nmultiprocessing.set_start_method({method!r}, force=True)\nimport os"
    with each_shop.edited("manage.py", "import os", choice):
        assert list(statuses(each_shop, "--", "--parallel", "2").values()) == ["passed"] * EVERY_TEST
        with each_shop.edited("shop/prices.py", "cents / 100", "cents / 100.0"):
            assert ran(each_shop, "--", "--parallel", "2").keys() == {"Prices::test_shown", "Pages::test_detail"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "arguments", "ending", "status"),
    [
        ("os._exit(0)", ["--parallel", "2"], "broken", "infrastructure-error"),
        ("self.fail()", ["--parallel", "2", "--failfast"], "failed", "failed"),
        ("signal.raise_signal(signal.SIGINT)", [], "cancelled", "passed"),
    ],
)
def test_a_run_that_is_cut_short_is_not_green(shop, statement, arguments, ending, status):
    test = f"""
        import os, signal
        from django.test import TestCase


        class Ends(TestCase):
            def test(self):
                {statement}
    """
    shop.write({"shop/tests/test_a.py": test})
    shop.write({"manage.py": "import signal\nsignal.signal(2, signal.default_int_handler)\n" + shop.read("manage.py")})
    report = shop.json("test", "--", *arguments, status=1 if ending == "failed" else 3)
    assert report["run"]["ending"] == ending
    assert [each["status"] for each in report["results"] if each["group"].endswith(".Ends")] == [status]


@pytest.mark.slow
def test_errors_around_the_tests_are_never_green(shop):
    with shop.edited("shop/tests/test_database.py", 'name="Plum"', "colour=1"):
        with shop.edited("shop/tests/test_plain.py", "import shown", "import missing, shown"):
            found = statuses(shop, status=1)
        assert {test: status for test, status in found.items() if status != "passed"} == {
            "shop/tests/test_plain.py": "infrastructure-error",
            "Models::test_gross": "failed",
            "Models::test_signal": "failed",
        }
    statuses(shop)
    with shop.edited("shop/models.py", '["name"]', '["no_such_field"]'):
        assert shop.json("test", "--affected", status=3)["run"]["ending"] == "broken"

"""`testcarve test` on suites that unittest runs."""

from xml.etree import ElementTree

import pytest

from suite_runs import ran, results, statuses

UNITTEST = {"pyproject.toml": '[tool.testcarve.test]\nrunner = "unittest"'}


@pytest.fixture
def project(project):
    """The interpreter may have pytest, which would be preferred."""
    return project.write(UNITTEST)


@pytest.fixture
def each_project(each_project):
    return each_project.write(UNITTEST)


OUTCOMES = """
    import asyncio
    import unittest


    class Plain(unittest.TestCase):
        def test_passes(self):
            self.assertEqual(1, 1)

        def test_fails(self):
            self.assertEqual(1, 2)

        def test_exits(self):
            raise SystemExit(0)

        @unittest.skip("not today")
        def test_skipped(self):
            self.fail()

        @unittest.expectedFailure
        def test_expected(self):
            self.fail()

        @unittest.expectedFailure
        def test_unexpected(self):
            pass

        def test_subtest_fails(self):
            for n in range(3):
                with self.subTest(n=n):
                    self.assertNotEqual(n, 1)

        def test_subtest_skips(self):
            with self.subTest():
                self.skipTest("only this part")


    class Later(unittest.IsolatedAsyncioTestCase):
        async def test_passes(self):
            self.assertEqual(await asyncio.sleep(0, 1), 1)

        async def test_fails(self):
            self.assertEqual(await asyncio.sleep(0, 1), 2)


    class Two:
        def test_a(self):
            pass

        def test_b(self):
            pass


    class NoSetUp(Two, unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise OSError("no server")


    class NoTearDown(Two, unittest.TestCase):
        @classmethod
        def tearDownClass(cls):
            raise OSError("still open")


    class NotHere(Two, unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise unittest.SkipTest("no display")
"""


def case(name, body="pass", before=""):
    return f"import unittest\n{before}\nclass {name}(unittest.TestCase):\n    def test(self):\n        {body}\n"


def test_each_outcome_is_told_apart(each_project):
    each_project.write(
        {
            "tests/test_all.py": OUTCOMES,
            "tests/test_broken.py": "import missing_module",
            "tests/test_elsewhere.py": "import unittest\nraise unittest.SkipTest('another platform')",
            "tests/test_set_up.py": case("First", before="def setUpModule(): 1 / 0"),
            "tests/test_tear_down.py": case("Last", before="def tearDownModule(): 1 / 0"),
        }
    )
    found = results(each_project, "--junit-xml", "../outside/junit.xml", status=1)
    by_status = {}
    for id, result in found.items():
        by_status.setdefault(result["status"], set()).add(id.partition("::")[2] or id)
    assert by_status == {
        "passed": {"Plain::test_passes", "Plain::test_subtest_skips", "Later::test_passes"},
        "failed": {
            *("Plain::test_fails", "Plain::test_exits", "Plain::test_unexpected", "Plain::test_subtest_fails"),
            *("Later::test_fails", "First::test", "Last::test"),
            *("NoSetUp::test_a", "NoSetUp::test_b", "NoTearDown::test_a", "NoTearDown::test_b"),
        },
        "skipped": {
            *("Plain::test_skipped", "Plain::test_expected", "NotHere::test_a", "NotHere::test_b"),
            "tests/test_elsewhere.py",
        },
        "infrastructure-error": {"tests/test_broken.py"},
    }
    assert found["tests/test_broken.py"]["error"] == "ModuleNotFoundError: No module named 'missing_module'"
    assert found["tests/test_all.py::Plain::test_subtest_fails"]["error"] == "(n=1) AssertionError: 1 == 1"
    assert found["tests/test_all.py::NoSetUp::test_b"]["error"] == "setUpClass (test_all.NoSetUp): OSError: no server"
    failure = found["tests/test_all.py::Plain::test_fails"]
    assert (failure["line"], failure["error"]) == (9, "AssertionError: 1 != 2")
    assert "self.assertEqual(1, 2)" in failure["detail"]
    cases = ElementTree.parse(each_project.outside / "junit.xml").iter("testcase")
    assert ("test_all.Plain", "test_fails") in [(each.get("classname"), each.get("name")) for each in cases]


SHOP = {
    "shop.py": '''
        def total(prices):
            """Adds up."""
            return sum(prices)


        def connect():
            return "open"


        def start():
            return True
    ''',
    "words.py": '''
        def shout(text):
            """
            >>> shout("a")
            'A'
            """
            return text.upper()
    ''',
    "tests/__init__.py": "",
    "tests/guide.txt": ">>> 1 + 1\n2\n",
    "tests/test_docs.py": """
        import doctest

        import words


        def load_tests(loader, tests, pattern):
            tests.addTests([doctest.DocTestSuite(words), doctest.DocFileSuite("guide.txt")])
            return tests
    """,
    "tests/test_served.py": case("Served", before="import shop\ndef setUpModule(): assert shop.start()"),
    "tests/test_shop.py": """
        import unittest

        import shop


        class Connected(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.link = shop.connect()

            def test_first(self):
                self.assertTrue(self.link)

            def test_second(self):
                self.assertEqual(self.link, "open")


        class Total(unittest.TestCase):
            def test_sum(self):
                self.assertEqual(shop.total([1, 2]), 3)
    """,
}


def test_a_change_runs_the_tests_that_it_reaches(each_project):
    project = each_project.write(SHOP)
    assert {"words.py::words.shout", "tests/guide.txt::guide.txt"} < results(project).keys()

    project.write({"shop.py": SHOP["shop.py"].replace("Adds up.", "Sums.").replace("True", "True  # always")})
    assert ran(project) == {}
    with project.edited("shop.py", '"open"', '"shut"'):
        assert ran(project, status=1) == {"Connected::test_first": "passed", "Connected::test_second": "failed"}
    with project.edited("shop.py", "True", "False"), project.edited("tests/guide.txt", "\n2", "\n3"):
        found = ran(project, status=1)
    assert {name for name, status in found.items() if status == "failed"} == {"Served::test", "guide.txt"}
    assert "Total::test_sum" not in found


@pytest.mark.slow
def test_doctests_follow_their_code_and_their_examples(project):
    results(project.write(SHOP))
    for old, new in ((".upper()", ".lower()"), ("'A'", "'B'")):
        with project.edited("words.py", old, new):
            assert ran(project, status=1)["words.shout"] == "failed"
        assert ran(project)["words.shout"] == "passed"


def test_the_usual_layouts_are_found(each_project):
    each_project.write(
        {
            "test_top.py": case("Top"),
            "app/__init__.py": "",
            "app/test_beside.py": case("Beside", before="from . import __doc__"),
            "src/lib/__init__.py": "",
            "src/lib/tests/__init__.py": "",
            "src/lib/tests/test_inner.py": case("Inner"),
            "tests/samples.py": "",
            "tests/test_api.py": case("Loose", before="import lib, samples"),
            "tests/unit/test_api.py": case("SameName"),
            "examples/test_drive.py": "raise SystemExit('not a test')",
        }
    )
    assert set(results(each_project, PYTHONPATH="src")) == {
        "test_top.py::Top::test",
        "app/test_beside.py::Beside::test",
        "src/lib/tests/test_inner.py::Inner::test",
        "tests/test_api.py::Loose::test",
        "tests/unit/test_api.py::SameName::test",
    }


def test_arguments_narrow_a_run_and_keep_the_other_results(project):
    everything = statuses(project.write(SHOP))
    for arguments, expected in (
        (["tests/test_shop.py::Total::test_sum", "tests.test_served"], {"Total::test_sum", "Served::test"}),
        (["-s", "tests", "-t", ".", "-p", "test_s*.py", "-k", "second"], {"Connected::test_second"}),
    ):
        report = project.json("test", "--", *arguments)
        assert {each["id"].partition("::")[2] for each in report["results"]} == expected
        assert (report["run"]["kind"], sum(report["run"]["totals"].values())) == ("partial", len(everything))


@pytest.mark.slow
def test_labels_and_shards(project):
    everything = statuses(project.write(SHOP))
    first, second = (statuses(project, "--shard", f"{n}/2") for n in (1, 2))
    assert first | second == everything
    assert first.keys().isdisjoint(second)
    assert statuses(project, "--", "tests/") == everything
    assert statuses(project, "--", "tests.test_shop.Nothing", status=1) == {}
    project.write({"tests/test_shop.py": "def broken(:"})
    assert statuses(project, "--", "tests.test_shop", status=1) == {"tests/test_shop.py": "infrastructure-error"}


def test_the_last_failure_runs_first(project):
    project.write({"base.py": "N = 1", **{f"test_{n}.py": case(n, "assert base.N", "import base") for n in "ABC"}})
    project.write({"test_C.py": case("C", "assert base.N == 0", "import base")})
    statuses(project, status=1)
    project.write({"base.py": "N = 2"})
    assert ran(project, "--", "--failfast", status=1) == {
        "C::test": "failed",
        "A::test": "cancelled",
        "B::test": "cancelled",
    }


@pytest.mark.slow
def test_a_suite_of_the_projects_own_class_is_kept(project):
    served = """
        import unittest

        import server


        class Serving(unittest.TestSuite):
            def run(self, result):
                Client.port = server.start()
                return super().run(result)


        class Client(unittest.TestCase):
            def test(self):
                self.assertEqual(self.port, 80)


        def load_tests(loader, tests, pattern):
            return Serving(tests)
    """
    project.write({"server.py": "def start():\n    return 80", "test_a.py": case("A"), "test_b.py": served})
    assert statuses(project) == {"A::test": "passed", "Client::test": "passed"}
    with project.edited("server.py", "80", "81"):
        assert ran(project, status=1)["Client::test"] == "failed"


@pytest.mark.parametrize(
    ("body", "arguments", "ending", "status"),
    [
        ("os._exit(0)", [], "broken", "infrastructure-error"),
        ("signal.raise_signal(signal.SIGINT)", [], "cancelled", "cancelled"),
        pytest.param("signal.raise_signal(signal.SIGINT)", ["-c"], "cancelled", "passed", marks=pytest.mark.slow),
    ],
)
def test_a_run_that_is_cut_short_is_not_green(each_project, body, arguments, ending, status):
    prelude = "import os, signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)"
    each_project.write({"test_a.py": case("A"), "test_b.py": case("B", body, prelude), "test_c.py": case("C")})
    report = each_project.json("test", "--", *arguments, status=3)
    assert report["run"]["ending"] == ending
    assert [each["status"] for each in report["results"]] == ["passed", status, "cancelled"]


def test_a_timeout_ends_one_test_and_the_run_goes_on(each_project):
    slow = """
        import asyncio
        import time
        import unittest


        class A(unittest.TestCase):
            def test(self):
                while True:
                    try:
                        time.sleep(60)
                    except Exception:
                        pass


        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                time.sleep(60)

            def test(self):
                pass


        class C(unittest.IsolatedAsyncioTestCase):
            async def test(self):
                await asyncio.sleep(60)
    """
    each_project.write({"test_a.py": slow, "test_z.py": case("Z")})
    assert statuses(each_project, status=1, TESTCARVE_TEST_TIMEOUT="0.5") == {
        **dict.fromkeys(["A::test", "B::test", "C::test"], "timed-out"),
        "Z::test": "passed",
    }

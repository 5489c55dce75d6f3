import os
import textwrap

import pytest

from testcarve_runtime.worker.fixtures import Unrunnable, run_test


@pytest.fixture
def run(tmp_path):
    def run(source, name="test_x"):
        namespace = {"__name__": "generated", "seen": []}
        exec("import os, sys, unittest, pytest\n" + textwrap.dedent(source), namespace)
        run_test(namespace, name, str(tmp_path))
        return namespace["seen"]

    return run


def test_every_row_runs_with_a_fresh_folder(run, tmp_path):
    source = """
        @pytest.mark.parametrize("a", [(1,), pytest.param(2, id="two")])
        @pytest.mark.parametrize(("b", "c"), [(3, 4), (5, 6)])
        def test_x(a, b, c, tmp_path):
            (tmp_path / "made").mkdir()
            seen.append((a, b, c))
    """
    assert run(source) == [((1,), 3, 4), (2, 3, 4), ((1,), 5, 6), (2, 5, 6)]
    assert len(list(tmp_path.glob("*/made"))) == 4


def test_output_is_captured_and_patches_are_undone_after_a_failure(run):
    source = """
        from unittest.mock import patch

        @patch("os.getlogin")
        def test_x(getlogin, capsys, monkeypatch):
            monkeypatch.setenv("CARVED", "1")
            print("é")
            print("oops", file=sys.stderr)
            assert capsys.readouterr() == ("é\\n", "oops\\n")
            assert capsys.readouterr().out == ""
            raise KeyError
    """
    with pytest.raises(KeyError):
        run(source)
    assert "CARVED" not in os.environ


def test_fixtures_and_hooks_run_in_order(run):
    source = """
        @pytest.fixture(autouse=True)
        def around():
            seen.append("in")
            yield
            seen.append("out")

        @pytest.fixture(name="size")
        def make_size(tmp_path):
            return 2

        class TestA:
            def setup_method(self):
                self.factor = 3

            @pytest.fixture
            def product(self, size):
                yield size * self.factor
                seen.append("dropped")

            def test_x(self, product):
                seen.append(product)
    """
    assert run(source, "TestA.test_x") == ["in", 6, "dropped", "out"]


@pytest.mark.parametrize(
    "source",
    [
        "def test_x(database): pass",
        "def test_x(): pytest.skip('no')",
        "def test_x(): raise unittest.SkipTest",
        "@pytest.mark.skipif(True, reason='no')\ndef test_x(): pass",
        "@pytest.mark.parametrize('a', [])\ndef test_x(a): pass",
        "@pytest.fixture(params=[1])\ndef a(): pass\ndef test_x(a): pass",
        "async def test_x(): pass",
        "def test_other(): pass",
    ],
)
def test_what_did_not_run_is_not_a_pass(run, source):
    with pytest.raises(Unrunnable):
        run(source)


CASES = """
    class TestA(unittest.IsolatedAsyncioTestCase):
        @classmethod
        def setUpClass(cls):
            seen.append("class")

        async def asyncSetUp(self):
            self.addCleanup(seen.append, "cleaned")

        async def test_passes(self):
            seen.append("ran")

        def test_fails_in_part(self):
            for n in (0, 1, 2):
                with self.subTest(n):
                    self.assertEqual(n, 0)

        def test_breaks(self):
            raise KeyError

        @unittest.skip("no")
        def test_skipped(self):
            pass
"""


def test_a_unittest_case_runs_with_its_set_ups(run):
    assert run(CASES, "TestA.test_passes") == ["class", "ran", "cleaned"]


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("test_fails_in_part", AssertionError, "1 != 0"),
        ("test_breaks", KeyError, None),
        ("test_skipped", Unrunnable, "no"),
    ],
)
def test_a_unittest_case_raises_its_first_problem(run, name, error, message):
    with pytest.raises(error, match=message):
        run(CASES, f"TestA.{name}")

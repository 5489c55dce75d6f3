"""What a run learns, and what it leaves for the next."""

import pytest

import small_suite
from small_suite import CREDIT, DEBIT, DOUBLE, SHOUT, ActiveProject, commit, edit, ran


def test_a_size_read_from_a_folder_entry_is_a_dependency(each_project):
    test = """
        import os
        import unittest

        class Test(unittest.TestCase):
            def test_size(self):
                self.assertLess(sum(entry.stat().st_size for entry in os.scandir("data")), 5)

            def test_count(self):
                self.assertEqual(len(list(os.scandir("data"))), 1)
    """
    each_project.write({"data/a.txt": "a", "test_data.py": test})
    each_project.testcarve("test")
    each_project.write({"data/a.txt": "much longer"})

    assert ran(each_project.json("test", "--affected", status=1)) == ["test_data.py::Test::test_size"]


def test_those_passed_over_without_a_map_are_due(tmp_path):
    shop = ActiveProject(tmp_path).write(small_suite.FILES)
    commit(shop)
    edit(shop, "shop/names.py", "name.upper()", "name.upper().strip()")

    first = shop.json("test", "--affected")

    assert ran(first) == [SHOUT]
    assert {name: number for name, number in first["run"]["totals"].items() if number} == {"passed": 1, "due": 3}
    assert shop.json("explain", "shop/prices.py::double")["verdict"] == "uncertain"
    assert {test["id"]: test["reasons"] for test in shop.json("affected")["tests"]} == {
        id: [["it has never run"]] for id in (DOUBLE, CREDIT, DEBIT)
    }
    second = shop.json("test", "--affected")
    assert (ran(second), second["run"]["totals"]["due"]) == ([DOUBLE, CREDIT, DEBIT], 0)


def test_a_runner_that_dies_after_its_last_test_is_not_green(tmp_path):
    """The journals are digested while the runner exits."""
    conftest = """
        import os, time

        def pytest_unconfigure():
            time.sleep(0.5)
            os._exit(3)
    """
    shop = ActiveProject(tmp_path).write(small_suite.FILES | {"conftest.py": conftest})

    assert shop.json("test", status=3)["run"]["ending"] == "broken"


def test_the_collector_still_frees_the_projects_cycles(tmp_path):
    files = {
        "knot.py": "class Knot:\n    pass\nKNOT = Knot()\nKNOT.end = KNOT",
        "test_knot.py": """
            import gc, weakref
            import knot

            def test():
                assert gc.isenabled() and any(each is knot.KNOT for each in gc.get_objects())
                alive = weakref.ref(vars(knot).pop("KNOT"))
                gc.collect()
                assert alive() is None
        """,
    }
    assert ActiveProject(tmp_path).write(files).json("test")["run"]["counts"]["passed"] == 1


@pytest.mark.parametrize(
    "left",
    [
        "LOG = open('../outside/log', 'w')\nLOG.write('done')",
        "class Log:\n    def __del__(self, file=os.open('../outside/log', os.O_WRONLY), write=os.write):\n"
        "        write(file, b'done')\nLOG = Log()",
        "def log(file=os.open('../outside/log', os.O_WRONLY), write=os.write):\n    try:\n        yield\n"
        "    finally:\n        write(file, b'done')\nnext(LOG := log())",
    ],
    ids=["file", "finalizer", "generator"],
)
def test_what_is_left_open_is_finalized_at_exit(each_project, left):
    each_project.write({"../outside/log": "", "test_it.py": f"import os\n{left}\ndef test(): pass"})
    each_project.run("python", "-m", "pytest")
    bare = each_project.read("../outside/log")
    each_project.write({"../outside/log": ""})

    each_project.testcarve("test")

    assert each_project.read("../outside/log") == bare == "done"

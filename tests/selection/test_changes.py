"""Where changes come from, and what a partial run leaves for the next."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from projects import TESTCARVE
from small_suite import CREDIT, DEBIT, DOUBLE, FILES, SHOUT, commit, edit, ran, statuses

PRICES, NAMES = ("shop/prices.py", "RATE = 2", "RATE = 1 + 1"), ("shop/names.py", "name.upper()", "str.upper(name)")


def selected(project, *arguments, **variables):
    return [test["id"] for test in project.json("affected", *arguments, **variables)["tests"]]


def test_the_path_from_a_change_to_a_test_is_shown(tested):
    edit(tested, *PRICES)

    assert tested.testcarve("affected").stdout.splitlines() == [
        DOUBLE,
        "    shop/prices.py::RATE changed",
        "      → shop/prices.py::double reads RATE",
        "      → through test_double → double",
        "1 of 4 tests would run, and any new ones",
    ]
    assert ran(tested.json("test", "--affected")) == [DOUBLE]
    assert ran(tested.json("test", "--affected")) == []


@pytest.mark.slow
def test_failed_and_new_tests_run_first(tested):
    tested.write({"tests/test_z.py": "def test(): assert 0"}).testcarve("test", "--affected", status=1)
    tested.write({"tests/test_y.py": "def test(): pass"})
    edit(tested, *PRICES)
    edit(tested, "shop/prices.py", "< 0", "<= -1")

    order = ran(tested.json("test", "--affected", status=1))

    assert order == ["tests/test_z.py::test", "tests/test_y.py::test", CREDIT, DEBIT, DOUBLE]
    assert ran(tested.json("test", "--affected", status=1)) == ["tests/test_z.py::test"]


def test_a_test_runs_after_the_one_that_it_needs(shop):
    steps = "SEEN = []\ndef test_a():\n    SEEN.append(1)\ndef test_b():\n    assert SEEN == [1] and shout('a')"
    shop.write({"tests/test_steps.py": "from shop.names import shout\n" + steps}).testcarve("test")
    edit(shop, *NAMES)

    assert ran(shop.json("test", "--affected")) == [SHOUT, "tests/test_steps.py::test_a", "tests/test_steps.py::test_b"]


@pytest.mark.slow
def test_only_keeps_to_one_file_and_leaves_the_rest_due(tested):
    edit(tested, *PRICES)
    edit(tested, *NAMES)

    report = tested.json("test", "--only", "shop/names.py")

    assert statuses(report) == {SHOUT: "passed", CREDIT: "cached-pass", DEBIT: "cached-pass"}
    assert report["run"]["totals"]["due"] == 1
    assert "shop/names.py has no changes" in tested.testcarve("test", "--only", "shop/names.py").stderr
    assert ran(tested.json("test", "--only", "shop/prices.py")) == [DOUBLE]


def test_a_run_of_some_tests_does_not_vouch_for_the_others(tested):
    edit(tested, "shop/prices.py", "RATE = 2", "RATE = 3")

    assert ran(tested.json("test", "--", "-k", "shout")) == [SHOUT]
    assert statuses(tested.json("test", "--affected", status=1))[DOUBLE] == "failed"


def test_paths_are_given_from_the_working_directory(shop):
    command = f"cd tests && {TESTCARVE} test -- test_names.py::test_shout"

    assert "tested     1 passed" in shop.run("sh", "-c", command).stdout
    assert set(ran(shop.json("test", "--affected"))) == {DOUBLE, CREDIT, DEBIT}


def test_a_cache_is_still_known_after_the_test_that_filled_it_is_gone(shop):
    code = "import functools\ndef slow():\n    return 1\n@functools.cache\ndef rate():\n    return slow()\n"
    second = "from shop.rates import rate\ndef test_b():\n    assert rate() == 1\n"
    shop.write({"shop/rates.py": code, "tests/test_a.py": second, "tests/test_b.py": second}).testcarve("test")
    (shop.root / "tests/test_a.py").unlink()
    assert shop.json("test", "--affected")["run"]["totals"]["cached-pass"] == 5

    edit(shop, "shop/rates.py", "return 1", "return 2")

    assert selected(shop) == ["tests/test_b.py::test_b"]


def test_a_renamed_test_replaces_its_record(tested):
    edit(tested, "tests/test_names.py", "test_shout", "test_loud")

    report = tested.json("test", "--affected")

    assert ran(report) == ["tests/test_names.py::test_loud"]
    assert sum(report["run"]["totals"].values()) == 4


def test_options_that_may_change_a_result_select_all(tested):
    assert selected(tested, "--", "-q", "-x", "--tb=short") == []
    assert len(selected(tested, "--", "-W", "error")) == 4


def test_a_file_edited_during_the_run_counts_as_changed(shop):
    editor = "import os\ndef pytest_unconfigure():\n    os.system('sed -i s/upper/lower/ shop/names.py')"
    shop.write({"../outside/editor.py": editor}).testcarve("test", PYTHONPATH="../outside", PYTEST_PLUGINS="editor")

    (test,) = shop.json("affected", PYTHONPATH="../outside", PYTEST_PLUGINS="editor")["tests"]

    assert (test["id"], test["reasons"][0][0]) == (SHOUT, "shop/names.py changed while the tests last ran")


def test_what_tests_write_is_no_change(shop):
    body = "def test():\n    open('log.txt', 'a').write('x')\n    open('new.txt', 'w').write('x')"
    shop.write({"tests/test_log.py": body, "log.txt": ""}).testcarve("test")

    found = shop.json("affected")
    assert (found["tests"], found["may_find_more"]) == ([], False)


def test_source_that_a_test_rewrites_has_changed(shop):
    body = "def test():\n    open('shop/names.py', 'a').write('\\nshout = str')"
    shop.write({"tests/test_z.py": body}).testcarve("test")

    assert SHOUT in selected(shop)


def test_only_the_runners_own_settings_select(shop):
    shop.write({"pyproject.toml": "[tool.ruff]\nline-length = 80\n[tool.pytest.ini_options]\nxfail_strict = true\n"})
    shop.testcarve("test")

    with shop.edited("pyproject.toml", "80", "90  # wider"):
        assert selected(shop) == []
    with shop.edited("pyproject.toml", "true", "false"):
        assert len(selected(shop)) == 4


def test_a_file_that_is_no_longer_executable(shop):
    shop.write({"tool": "", "tests/test_z.py": "import os\ndef test():\n    assert os.access('tool', os.X_OK)"})
    (shop.root / "tool").chmod(0o755)
    shop.testcarve("test")

    (shop.root / "tool").chmod(0o644)

    assert selected(shop) == ["tests/test_z.py::test"]


def test_a_moved_checkout_keeps_its_map(tested):
    moved = tested.root.with_name("moved")
    shutil.copytree(tested.root, moved, copy_function=shutil.copy)
    tested.root = moved

    assert ran(tested.json("test", "--affected")) == []


def test_since_and_staged(shop):
    commit(shop)
    edit(shop, *PRICES)
    commit(shop)
    edit(shop, *NAMES)
    shop.testcarve("test")

    assert selected(shop) == selected(shop, "--staged") == []
    assert selected(shop, "--since", "HEAD") == [SHOUT]
    assert selected(shop, "--since", "HEAD~") == [SHOUT, DOUBLE]
    shop.run("git", "add", "-A")
    edit(shop, "shop/prices.py", "< 0", "<= -1")
    assert selected(shop, "--staged") == [SHOUT]


@pytest.mark.slow
def test_without_a_map_imports_decide(shop):
    shop.write({"tests/test_odd.py": "def test():\n    if 0:\n        import not_installed"})
    commit(shop)
    assert "every test would run" in shop.testcarve("affected").stdout
    edit(shop, "shop/prices.py", "RATE = 2", "RATE = 2  # a comment")
    assert selected(shop, "--since", "HEAD") == []
    edit(shop, *NAMES)

    reasons = {test["id"]: test["reasons"][0][-1] for test in shop.json("affected")["tests"]}

    assert reasons == {
        "tests/test_names.py": "tests/test_names.py imports shop/names.py",
        "tests/test_odd.py": "tests/test_odd.py imports not_installed, which is not resolved",
    }
    assert statuses(shop.json("test", "--affected")) == {SHOUT: "passed", "tests/test_odd.py::test": "passed"}
    assert ran(shop.json("test", "--affected")) == [DOUBLE, CREDIT, DEBIT]


def test_shards_split_the_suite_and_may_run_at_once(shop):
    options = {"cwd": shop.root, "env": shop.environment(), "stdout": subprocess.DEVNULL}
    shop.write({"tests/test_many.py": "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test(n): pass"})

    shards = [subprocess.Popen([TESTCARVE, "test", "--shard", f"{n}/2"], **options) for n in (1, 2)]

    assert [shard.wait() for shard in shards] == [0, 0]
    passed = [run["counts"]["passed"] for run in shop.json("history")["runs"]]
    assert sum(passed) == 24 and all(passed)
    edit(shop, *PRICES)
    assert ran(shop.json("test", "--affected")) == [DOUBLE]


@pytest.mark.slow
def test_xdist_workers_learn_and_select(each_project):
    project = each_project.write(FILES)
    project.testcarve("test", "--", "-n", "2")
    edit(project, "shop/prices.py", "RATE = 2", "RATE = 3")

    report = project.json("test", "--affected", "--", "-n", "2", status=1)

    assert ran(report) == [DOUBLE]
    assert project.json("affected", "--", "-n", "2")["may_find_more"] is False


@pytest.mark.slow
def test_doctests_depend_on_their_text_and_names(shop):
    shop.write({"guide.txt": ">>> from shop.prices import RATE\n>>> RATE\n2\n"})
    shop.write({"pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.txt\n"}).testcarve("test")
    edit(shop, "shop/names.py", "    return", '    """\n    >>> shout("a")\n    1\n    """\n    return')
    assert ran(shop.json("test", "--affected", status=1)) == ["shop/names.py::shop.names.shout"]
    edit(shop, "shop/names.py", "    1\n", "    'A'\n")
    shop.testcarve("test", "--affected")

    with shop.edited(*PRICES):
        assert set(selected(shop)) == {"guide.txt::guide.txt", DOUBLE}
    with shop.edited("guide.txt", "2", "3"):
        assert selected(shop) == ["guide.txt::guide.txt"]


def test_watch_runs_what_each_save_affects(shop):
    options = {"cwd": shop.root, "env": shop.environment(), "stdout": subprocess.PIPE, "text": True}

    def next_summary(process):
        lines = iter(process.stdout.readline, "")
        return next(line for line in lines if line.startswith("tested"))

    with subprocess.Popen([sys.executable, "-m", "testcarve", "test", "--watch"], **options) as process:
        try:
            assert "4 passed" in next_summary(process)
            edit(shop, "shop/prices.py", "RATE = 2", "RATE = 3")
            assert "1 failed, 3 cached-pass" in next_summary(process)
            edit(shop, "shop/prices.py", "RATE = 3", "RATE = 2")
            assert "1 passed, 3 cached-pass" in next_summary(process)
        finally:
            os.kill(process.pid, signal.SIGTERM)

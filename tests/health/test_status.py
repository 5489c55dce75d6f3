"""`status` and `history`."""

import pytest

from stored_runs import cart_coverage, known, store_every_standing, store_run
from testcarve.health.figures import duration, share, size
from testcarve.health.history import Period, parse_period
from testcarve.model.suite import STANDINGS, Reason
from testcarve.workflows import reporting


def names(tests):
    return [test["id"].partition("::")[2] for test in tests]


def status(project):
    return reporting.overview(project.root, 5, Period()).status


@pytest.mark.parametrize("command", ["status", "history", "report"])
def test_with_no_run_it_says_what_to_run_and_makes_no_store(project, command):
    assert "`testcarve test --coverage --memory`" in project.testcarve(command).stdout
    assert not (project.root / ".testcarve").exists()


def test_status_is_of_the_whole_suite_after_a_partial_run(project):
    store_every_standing(project)

    found = project.json("status", "--top", "2")
    shown = project.testcarve("status").stdout

    assert (found["schema"], found["state"]) == (1, "failing")
    assert found["totals"] == dict.fromkeys(STANDINGS, 1)
    assert names(found["failing"]) == ["test_crashes", "test_hangs", "test_wrong"]
    assert names(found["slowest"]) == ["test_cached", "test_hangs"]
    assert names(found["hungriest"]) == ["test_cached", "test_quick"]
    assert names(found["flaky"]) == ["test_quick"]
    assert [name for name in STANDINGS if f"1 {name}" not in shown] == []
    assert "5.0 MiB  tests/test_cart.py::test_cached" in shown
    assert "cart.py    66.6%     50.0%  4-6\n" in shown


@pytest.mark.parametrize("ending", ["broken", "cancelled", "failed"])
def test_a_bad_latest_run_is_not_green_though_every_test_has_passed(project, ending):
    store_run(project, known("test_a"))
    assert status(project).state == "passing"

    store_run(project, ending=ending, problem="the runner said \x1b[2Jno")

    shown = project.testcarve("status").stdout
    assert status(project).state == ending.replace("failed", "failing")
    assert shown.startswith("The latest run")
    assert "the runner said \\x1b[2Jno" in shown


@pytest.mark.parametrize(
    "tests",
    [
        [known("test_a"), known("test_b", due=(Reason(("changed",)),))],
        [known("test_a"), known("test_b", "cancelled")],
        [known("test_a", "skipped")],
        [],
    ],
)
def test_what_did_not_run_is_not_green(project, tests):
    store_run(project, *tests)

    assert status(project).state == "incomplete"


def test_a_flake_on_earlier_code_is_listed_for_twenty_runs(project):
    store_run(project, known("test_a", passes=1, flaked_in=1), known("test_b", "failed", failures=4))
    for _ in range(19):
        store_run(project)
    assert [test.id for test in status(project).flaky] == ["tests/test_cart.py::test_a"]

    store_run(project)

    assert status(project).flaky == []


def test_coverage_of_an_older_text_is_called_so(project):
    store_run(
        project, known("test_a"), coverage=[cart_coverage(project, path=name) for name in ("a.py", "b.py", "c.py")]
    )
    project.write({"a.py": "changed = True\n"})
    (project.root / "b.py").unlink()

    shown = project.testcarve("status").stdout

    assert [file.text for file in status(project).files] == ["changed", "missing", "current"]
    assert "(of an older text)" in shown
    assert "2 files changed after being measured" in shown


@pytest.fixture
def three_days(project):
    store_run(project, known("test_a"), coverage=[cart_coverage(project)], started="2026-03-01T00:00")
    store_run(project, known("test_a", "failed"), coverage=[cart_coverage(project, True)], started="2026-03-02T23:59")
    store_run(project, ending="broken", problem="no pytest", started="2026-03-03T08:00")
    return project


@pytest.mark.parametrize(
    ("period", "ids"),
    [
        ((None, None, None), [1, 2, 3]),
        ((2, None, None), [2, 3]),
        ((None, "2026-03-01", "2026-03-02"), [1, 2]),
        ((None, "2026-03-03", None), [3]),
        ((None, None, "2026-03-02T12:00"), [1]),
        ((1, None, "2026-03-02"), [2]),
    ],
)
def test_history_takes_the_last_runs_or_a_range(three_days, period, ids):
    assert [run.id for run in reporting.history(three_days.root, parse_period(*period)).runs] == ids


def test_history_compares_a_run_with_the_one_before_the_period(three_days):
    (run,) = three_days.json("history", "--since", "2026-03-02", "--until", "2026-03-02")["runs"]
    shown = three_days.testcarve("history", "--last", "2").stdout

    assert run["changes"] == {"passed": -1, "failed": 1, "lines": 33.4, "branches": 50}
    assert "100.0% ▲33.4" in shown
    assert shown.endswith("no pytest\n")
    assert "of 3 runs kept" in three_days.testcarve("history", "--since", "2027-01-01").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("status --top 0", "give 1 or more"),
        ("history --last 0", "give 1 or more"),
        ("history --since 2026-02-30", "'2026-02-30' is not a date; write it as"),
        ("history --since 2026-03-02 --until 2026-03-01", "swap them"),
        ("report --format pdf", "choose json, markdown, html or lcov"),
        ("report --format html", "add --output FILE"),
        ("report --output health.txt", "add --format"),
        ("report --output health.lcov", "run `testcarve test --coverage`"),
        ("report --format json --output .git", "cannot write .git"),
        ("dashboard --port 70000", "from 1 to 65535"),
    ],
)
def test_bad_input_is_explained(project, arguments, message):
    assert message in project.json(*arguments.split(), status=2)["error"]["message"]


def test_figures_do_not_flatter():
    assert [share(9999, 10_000), share(1, 1), share(0, 0)] == ["99.9%", "100.0%", "-"]
    assert [duration(0.9999), duration(119.7), size(1023), size(2**30)] == ["1.0 s", "2 min 0 s", "1023 B", "1.0 GiB"]

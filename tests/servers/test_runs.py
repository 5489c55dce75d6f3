"""Running tests through the language server, and what it then shows of the suite."""

import json

import psutil
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_client import eventually

PRICES = "shop/prices.py"
_WAITING = """
    import os, pathlib, time


    def test_waits():
        pathlib.Path("../outside/pid").write_text(str(os.getpid()))
        time.sleep(600)
"""


def outcomes(ended):
    return {result["id"].rpartition("::")[2]: result["status"] for result in ended["results"]}


def test_a_change_is_reported_run_and_shown_as_failing(tested, edit):
    tested.write(
        {"tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_empty():\n    assert not Cart().total()\n"}
    )
    editor = edit(tested, missedLines=True)
    editor.open(PRICES)
    assert {test["standing"] for test in editor.command("tests")} == {"due"}
    assert editor.command("snapshot")["summary"] == "3 passed"
    eventually(lambda: editor.status()["state"], "passing")
    assert editor.command("missedLines", path=PRICES) == {"missed": [2, 9], "partial": [1]}
    editor.type(PRICES, "\n" + tested.read(PRICES))
    assert editor.command("missedLines", path=PRICES) == {"missed": [3, 10], "partial": [2]}

    editor.save(PRICES, tested.read(PRICES).replace("* 90", "* 80"))

    eventually(lambda: editor.status()["state"], "incomplete")
    impact = editor.command("impact", path=PRICES, line=4)["markdown"]
    assert "**2 of 3 tests would run**" in impact
    assert "test_empty" not in impact
    ended = editor.command("runFile", path=PRICES)
    assert outcomes(ended) == {
        "test_members_pay_less": "failed",
        "test_large_totals": "passed",
        "test_empty": "cached-pass",
    }
    eventually(lambda: editor.status()["state"], "failing")
    groups = {node["label"]: node for node in editor.command("health")}
    assert list(groups) == ["Failing", "Slowest", "Hungriest"]
    assert groups["Failing"]["tests"] == ["tests/test_prices.py::test_members_pay_less"]
    assert len(editor.command("dashboard", name="overview")["history"]) == 2
    editor.command("export", file=str(tested.outside / "report.json"), format="json")
    assert json.loads((tested.outside / "report.json").read_text())["schema"] == 1


@pytest.mark.parametrize("way", ["progress", pytest.param("request", marks=pytest.mark.slow)])
def test_a_run_shows_progress_leaves_hovers_alone_and_can_be_cancelled(tested, edit, way):
    editor = edit(tested.write({"tests/test_waits.py": _WAITING}))
    editor.open(PRICES)
    run, mark = editor.start("runTests", "the run"), tested.outside / "pid"
    pid = int(eventually(lambda: mark.exists() and mark.read_text()))

    assert "known tests" in editor.hover(PRICES, 1)
    begun = editor.heard[types.PROGRESS][0]
    assert begun.value == {"kind": "begin", "title": "Running tests", "cancellable": True}
    if way == "progress":
        editor.notify(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, types.WorkDoneProgressCancelParams(begun.token))
        assert outcomes(run.result(60))["test_waits"] == "cancelled"
    else:
        editor.notify(types.CANCEL_REQUEST, types.CancelParams("the run"))
        with pytest.raises(JsonRpcException, match="cancel"):
            run.result(60)

    eventually(lambda: not psutil.pid_exists(pid))
    eventually(lambda: editor.heard[types.PROGRESS][-1].value["kind"], "end")
    eventually(lambda: editor.status()["state"], "incomplete")


@pytest.mark.slow
def test_runs_and_snapshots_come_on_a_save_and_on_an_interval(tested, edit):
    editor = edit(tested, runs={"onSave": True})
    editor.open(PRICES)
    editor.lenses(PRICES)
    ended = editor.heard["testcarve/runEnded"]

    editor.save(PRICES, tested.read(PRICES).replace("* 90", "* 80"))

    assert eventually(lambda: ended)[0]["summary"] == "1 passed, 1 failed"
    assert ended[0]["run"]["coverage"] is None
    editor.configure(snapshots={"everyMinutes": 0.01}, selection="full")
    snapshot = eventually(lambda: ended[1:])[0]["run"]
    assert (snapshot["kind"], bool(snapshot["coverage"])) == ("full", True)


@pytest.mark.slow
def test_cancelling_drops_the_run_that_waits(tested, edit):
    editor = edit(tested.write({"tests/test_waits.py": _WAITING}))
    first = editor.start("runTests", "the run")
    eventually((tested.outside / "pid").exists)
    second = editor.start("runTests", "the next run")

    editor.command("cancelRun")

    assert outcomes(first.result(60))["test_waits"] == "cancelled"
    assert second.result(60)["summary"] == "cancelled before any test had run"


@pytest.mark.slow
def test_the_source_of_changes_is_a_setting_and_a_wrong_base_is_named(tested, edit):
    tested.run("git", "add", ".")
    tested.run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "Begin")
    editor = edit(tested.write({PRICES: tested.read(PRICES).replace("- 5", "- 5 + 0")}))
    editor.command("runAffected")
    assert editor.command("runAffected")["summary"] == "2 cached-pass"

    editor.configure(changes={"source": "uncommitted"})
    eventually(lambda: editor.command("runAffected")["summary"], "2 passed")  # the server has to ask for the settings
    editor.configure(changes={"source": "branch", "baseRef": "nowhere"})
    with pytest.raises(JsonRpcException, match=r"knows no commit nowhere.*testcarve\.changes\.source"):
        eventually(lambda: not editor.command("runAffected"))

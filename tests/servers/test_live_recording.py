"""A recording that an editor keeps open, and what joins it."""

import json
import os
import subprocess
from contextlib import contextmanager
from textwrap import dedent

import pytest
from pygls.exceptions import JsonRpcException

from debug_client import listening, until_it_raises
from lsp_client import eventually

PRICES = "shop/prices.py"
_SERVICE = """
    import time

    from shop.prices import discount, label

    while True:
        discount(150), label("ada")
        time.sleep(0.05)
"""


def variables(state):
    return state["variables"] | {name: first + os.pathsep for name, first in state["search_paths"].items()}


def calls(editor):
    return editor.heard["testcarve/recording"][-1]["state"]["calls"]


def test_it_is_asked_once_counts_calls_and_records_nothing_after_its_end(store, edit):
    editor = edit(store)
    editor.answers = ["Not now", "Record"]
    assert editor.command("startRecording") is None
    given = variables(editor.command("startRecording"))
    with pytest.raises(JsonRpcException, match="on already"):
        editor.command("startRecording")

    printed = store.run("python", "app.py", **given).stdout
    eventually(lambda: calls(editor), 10)
    editor.command("keepExit", task="unit tests", status=2)
    ended = editor.command("stopRecording")

    assert ended["summary"] == "recorded 10 calls of 5 functions"
    flows = {flow["kind"]: flow for flow in editor.command("flows")}
    assert (flows["task"]["label"], flows["task"]["detail"]) == ("unit tests", "exit 2")
    kept = store.records("call")
    late = store.run("python", "app.py", **given)
    assert (late.stdout, late.stderr, store.records("call")) == (printed, "", kept)
    editor.command("startRecording")
    empty = editor.command("stopRecording")
    assert "no code of the project ran" in empty["summary"]
    assert not empty["recordings"]


@pytest.mark.slow
def test_only_the_calls_that_pass_a_conditional_breakpoint_are_kept(store, edit):
    editor = edit(store)
    through = {"uri": editor.uri(PRICES), "line": 5, "condition": "total > 100"}
    store.run("python", "app.py", **variables(editor.command("startRecording", through=through)))
    ended = editor.command("stopRecording")

    preview = editor.command("propose", recordings=ended["recordings"], targets=ended["targets"])

    assert [each["inputs"] for test in preview["tests"] for each in test["observed"]] == ["total=101"]


def test_a_debuggers_stop_is_kept_without_its_secrets(project, edit):
    source = """
        import local

        def sign_in(user, password):
            attempt = f"{user}:{password} {local.API_KEY} " + open(".env").read()[12:].strip()
            argv = ["tool", "--password", "".join(reversed("dlog-evom-3"))]
            raise PermissionError(f"{attempt} is refused")


        sign_in("ada", "".join(reversed("yrettab-esroh-7")))
    """
    ignored = {
        "local.py": 'API_KEY = "blue-truck-99"',
        ".env": "DB_PASSWORD=red-kettle-4",
        ".gitignore": "local.py\n.env",
    }
    editor = edit(project.write({"door.py": source} | ignored))
    editor.command("startRecording")

    with until_it_raises(project, "door.py") as editor.debugger:
        thread = editor.debugger.wait_for("event", "stopped")["threadId"]
        assert editor.command("keepStop", session="1", name="Door", thread=thread, reason="exception")
    editor.command("stopRecording")

    (flow,) = editor.command("flows")
    (stop,) = (child for child in flow["children"] if child["kind"] == "stop")
    shown = [(child["kind"], child["label"]) for child in stop["children"]]
    assert (flow["label"], stop["label"], stop["line"]) == ("Door", "sign_in", 6)
    assert shown[0][1].startswith("PermissionError: ada:")
    assert sorted(shown[1:]) == [
        ("argument", "password"),
        ("argument", "user"),
        ("local", "argv"),
        ("local", "attempt"),
    ]
    stored = [path.read_bytes() for path in (project.root / ".testcarve").rglob("*") if path.is_file()]
    secrets = b"horse-battery", b"blue-truck", b"red-kettle", b"move-gold"
    assert [secret for secret in secrets if any(secret in content for content in stored)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "text"), [("total *= 2", "'a'"), ("items.append(1)", "'a'"), ("pass", "'ab' * 90_000")]
)
def test_a_stop_is_no_call_if_its_arguments_have_changed_or_are_cut(project, edit, change, text):
    source = f"def fee(total, items, text):\n    {change}\n    raise ValueError\n\n\nfee(1, [], {text})\n"
    editor = edit(project.write({"fees.py": source}))
    editor.command("startRecording")
    with until_it_raises(project, "fees.py") as editor.debugger:
        thread = editor.debugger.wait_for("event", "stopped")["threadId"]
        editor.command("keepStop", session="1", name="Fees", thread=thread, reason="exception")

    assert (len(project.records("stop")), project.records("call")) == (1, [])


def test_a_recording_ends_with_a_server_that_is_killed(store):
    hold = "import os, pathlib, json; from testcarve.workflows.live import *; from testcarve.workflows.remote import *"
    start = "r = LiveRecording(pathlib.Path.cwd(), EVERYTHING); state = vars(r)"
    tell = (
        "print(json.dumps({n: state[n] for n in ('variables', 'search_paths')}), flush=True); os.kill(os.getpid(), 9)"
    )
    given = variables(json.loads(store.run("python", "-c", f"{hold}; {start}; {tell}", status=-9).stdout))

    store.run("python", "app.py", **given)

    assert store.records("call") == []


@pytest.mark.slow
def test_a_stop_alone_gives_a_test(project, edit):
    source = """
        def share(total, people):
            if not people:
                raise ValueError("nobody pays")
            return total // people


        if __name__ == "__main__":
            share(12, 0)
    """
    editor = edit(project.write({"bill.py": source}))
    editor.command("startRecording")
    with until_it_raises(project, "bill.py") as editor.debugger:
        thread = editor.debugger.wait_for("event", "stopped")["threadId"]
        editor.command("keepStop", session="1", name="Bill", thread=thread, reason="exception")

    (test,) = editor.command("propose", recordings=editor.command("stopRecording")["recordings"])["tests"]

    assert "share(12, 0)" in test["code"]
    assert "at a debugger's stop" in test["evidence"]
    assert test["confidence"] != "high"


@contextmanager
def _running(project):
    with subprocess.Popen([project.python, "service.py"], cwd=project.root, env=project.environment()) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_function_is_recorded_through_the_port_of_a_debugger(store, edit):
    editor = edit(store.write({"service.py": _SERVICE}))

    with listening(store, "service.py") as (process, port):
        editor.command("startRecording", path=PRICES, function="discount", host="127.0.0.1", port=port)
        eventually(lambda: calls(editor) > 2)
        ended = editor.command("stopRecording")
        assert process.poll() is None

    preview = editor.command("propose", recordings=ended["recordings"], targets=ended["targets"])
    assert [test["observed"][0]["inputs"] for test in preview["tests"]] == ["total=150"]


@pytest.mark.slow
def test_a_function_of_a_running_process_is_recorded(store, edit):
    hook = store.json("record", "--print-hook")["hook"]
    editor = edit(store.write({"service.py": f"{hook}\nopen('../outside/up', 'w').close()\n{dedent(_SERVICE)}"}))

    with _running(store) as process:
        eventually((store.outside / "up").exists)
        editor.command("startRecording", path=PRICES, function="discount", pid=process.pid)
        eventually(lambda: calls(editor) > 0)
        ended = editor.command("stopRecording")
        assert process.poll() is None

    assert ended["recordings"]
    assert {call["symbol"] for call in store.records("call")} == {f"{PRICES}::discount"}


@pytest.mark.slow
def test_a_process_that_cannot_be_joined_is_listed_with_the_reason(store, edit):
    editor = edit(store.write({"service.py": _SERVICE}))

    with _running(store) as process:
        (listed,) = (each for each in editor.command("processes") if each["pid"] == process.pid)
        editor.command("startRecording", pid=process.pid)
        ended = eventually(lambda: editor.heard["testcarve/recording"][-1].get("ended"))

    assert listed["in_project"]
    assert listed["obstacle"] in ended["summary"]

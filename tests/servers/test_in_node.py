"""The language server on a JavaScript project."""

import socket
import subprocess

import pytest

from lsp_client import eventually
from node_projects import with_packages
from stored_runs import installed

PRICES = "prices.js"
_PRICES = """
    function discount(order) {
      return order.total - order.coupon.cents;
    }
    module.exports = { discount };
    """
_CRASHING = 'require("node:test")("no coupon", () => void require("../prices.js").discount({ total: 5 }));'


def test_from_a_recording_to_protection_and_from_a_failure_to_its_test(project, edit):
    installed("node")
    editor = edit(with_packages(project).write({PRICES: _PRICES}))
    editor.answers = ["Record"]
    editor.open(PRICES)
    run = 'require("./prices.js").discount({ total: 9, coupon: { cents: 2 } })'
    project.run("node", "-e", run, **editor.command("startRecording")["variables"])
    assert editor.command("stopRecording")["summary"] == "recorded 1 call of 1 function"
    seen = ["Protection unknown", "Generate test (seen 1 time)"]
    eventually(lambda: editor.lenses(PRICES), [(1, each) for each in seen])
    editor.type(PRICES, "// a note\n" + project.read(PRICES).replace("return ", "return  "))
    assert editor.lenses(PRICES) == [(2, each) for each in seen]
    editor.type(PRICES, project.read(PRICES).replace(" - ", " + "))
    assert editor.lenses(PRICES) == [(1, "Protection unknown · not saved yet")]
    editor.type(PRICES, project.read(PRICES))

    form = editor.command("form", path=PRICES, function="discount")
    answers = {field["name"]: field["value"] for field in form["fields"]}
    preview = editor.command("propose", path=PRICES, function="discount", answers=answers)
    written = editor.command("apply", preview=preview["preview"], tests=[test["id"] for test in preview["tests"]])
    assert [each["status"] for each in editor.command("runTests", tests=written["tests"])["results"]] == ["passed"]
    eventually(lambda: editor.lenses(PRICES)[0], (1, "Protected by 1 test"))

    project.write({"test/crash.test.js": _CRASHING})
    ((test, frames),) = editor.command("runTests", tests=["test/crash.test.js"])["frames"].items()
    assert (frames[0]["path"], frames[0]["line"], frames[0]["number"]) == (PRICES, 2, 1)
    assert "known bug" in editor.command("propose", failure={"test": test, "frame": 1})["tests"][0]["code"]


@pytest.mark.slow
def test_a_node_on_a_host_and_port_is_recorded_and_keeps_nothing_of_ours(project, edit):
    main = 'const { discount } = require("./prices.js");\nsetInterval(discount, 5, { total: 9, coupon: { cents: 2 } });'
    files = {PRICES: _PRICES, "main.js": main}
    editor = edit(
        with_packages(project).write(files | {f"../outside/app/{name}": text for name, text in files.items()})
    )
    editor.answers = ["Record"]
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    (temp := project.outside / "temp").mkdir()
    command, variables = [installed("node"), f"--inspect={port}", "app/main.js"], {"TMPDIR": str(temp)}

    with subprocess.Popen(command, cwd=project.outside, env=variables, stderr=subprocess.PIPE) as process:
        try:
            assert b"Debugger listening" in process.stderr.readline()
            editor.command("startRecording", path=PRICES, function="discount", host="localhost", port=port)
            eventually(lambda: editor.heard["testcarve/recording"][-1]["state"]["calls"] > 0)
            assert editor.command("stopRecording")["recordings"]
            assert (process.poll(), list(temp.iterdir())) == (None, [])
        finally:
            process.kill()

    assert "discount({ total: 9, coupon: { cents: 2 } })" in project.json("generate")["diff"]

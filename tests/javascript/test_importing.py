"""Recording Node where testcarve is not installed."""

import json
import shutil

import pytest

from node_projects import missed, with_packages

_FILES = {
    "package.json": "{}",
    "desk.js": """
        const { readFileSync } = require("node:fs");
        class Desk {
          constructor(mailer) {
            this.mailer = mailer;
          }
          greet($name) {
            return this.mailer.send(`${readFileSync(`${__dirname}/data/word.txt`, "utf8")} ${$name}`) + 1;
          }
        }
        exports.Desk = Desk;
        exports.routes = { "GET /desk": () => 200 };
        exports.apply = (change, value) => [change(value)];
        """,
    "data/word.txt": "hello",
    "main.js": """
        const { Desk, apply } = require("./desk");
        console.log(new Desk({ send: (text) => text.length }).greet("ada"), apply(Number, "4"));
        process.exitCode = 7;
        """,
}


def recorded_elsewhere(project, folder=""):
    """The other machine has only that folder of the project, at another path."""
    with_packages(project).write({folder + name: text for name, text in _FILES.items()})
    kit, there, out = (project.outside / name for name in ("kit", "app", "out"))
    assert f"node {kit}/record.cjs" in project.testcarve("record", "--export", str(kit)).stdout
    shutil.copytree(project.root / folder, there)
    command = "node", f"{kit}/record.cjs", "--out", str(out), "--root", str(there), "--", "node", f"{there}/main.js"
    assert project.run(*command, status=7).stdout == "10 [ 4 ]\n"
    return out, there


@pytest.mark.parametrize("folder", [pytest.param("", marks=pytest.mark.slow), "backend/"])
def test_a_kit_records_with_nothing_but_node(package, folder):
    out, there = recorded_elsewhere(package, folder)

    package.testcarve("record", "--import", str(out), *[f"--map={there}={folder}"] * bool(folder))
    package.testcarve("generate", "--apply")

    breaks = ("+ 1", "+ 2"), ("${$name}", ""), ("[change(value)]", "[value]")
    assert missed(package, ("node", "--test"), f"{folder}desk.js", *breaks) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["globalThis:eval", "node:child_process:exec", "../outside/other.js:run"])
def test_a_recording_cannot_name_code_outside_the_project(package, name):
    out, _ = recorded_elsewhere(package)
    (trace,) = (file for file in out.glob("*.jsonl") if "counts" not in file.name)
    trace.write_text(trace.read_text().replace('"globalThis:Number"', json.dumps(name)))

    notices = package.json("record", "--import", str(out))["notices"]

    assert f"values that name {name} were left out, as it could run code" in notices
    assert name not in json.dumps(package.records("call"))

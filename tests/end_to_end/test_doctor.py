"""`testcarve doctor`, on sound and broken set-ups."""

import subprocess
import sys

import pytest

APP = "def double(n):\n    return n * 2\n\n\ndouble(2)\n"


def findings(project, status=0, **variables):
    report = project.json("doctor", status=status, **variables)
    assert report["schema"] == 1
    return {finding["topic"]: finding for finding in report["findings"]}


def test_a_sound_project_is_ready_and_is_not_written_to(project):
    project.write({"src/shop/__init__.py": APP, "pyproject.toml": "[tool.ruff]\n[tool.testcarve.generate]\n"})
    before = sorted(project.root.rglob("*"))

    rows = [" ".join(line.split()) for line in project.testcarve("doctor").stdout.splitlines()]

    assert {
        "ok settings pyproject.toml",
        "ok framework pytest",
        "ok import roots src, .",
        "ok formatter ruff, at 88 columns",
        "ok sources 1 Python file would be recorded",
        "ok recorder it recorded a tiny program",
        "ok worker it ran a tiny test in a scratch copy",
        "ready to record and generate",
    } <= set(rows)
    assert sorted(project.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("settings", "topic", "fix"),
    [
        ("[generate]\ntimout = 3\n", "settings", "did you mean generate.timeout?"),
        ('[generate]\npython = "no/such/python"\n', "interpreter", "set generate.python"),
        ('[record]\ninclude = ["nothing/"]\n', "sources", "record.include"),
    ],
)
def test_bad_settings_are_findings(project, settings, topic, fix):
    found = findings(project.write({"app.py": APP, "testcarve.toml": settings}), status=2)

    assert found[topic]["status"] == "problem"
    assert fix in found[topic]["fix"]
    assert found["store"]["status"] == "ok"


def test_stale_and_damaged_recordings_and_a_damaged_store_are_warnings(project):
    project.write({"app.py": APP}).testcarve("record", "--", "python", "app.py")
    project.write({"app.py": APP.replace("* 2", "* 3")})
    trace = next(file for file in (project.root / ".testcarve").rglob("*.jsonl") if "counts" not in file.name)
    trace.write_bytes(trace.read_bytes() + b"{broken\n")

    found = findings(project)
    assert "app.py::double" in found["stale recordings"]["detail"]
    assert "is damaged at line" in found["damaged traces"]["detail"]

    project.write({".testcarve/store.sqlite": b"no database" * 100})
    found = findings(project)
    assert "leaves it as it is" in found["store"]["fix"] and found["recordings"]["detail"].startswith("1,")
    assert project.read(".testcarve/store.sqlite") == "no database" * 100


@pytest.mark.parametrize(
    "command",
    [
        ("flows",),
        ("record", "--print-env"),
        ("record", "--", "python", "app.py"),
        ("generate",),
        ("generate", "--", "python", "app.py"),
    ],
)
@pytest.mark.slow
def test_each_command_mends_a_damaged_store_and_says_so_once(project, command):
    project.write({"app.py": APP}).testcarve("record", "--", "python", "app.py")
    (before,) = project.json("flows")["flows"]

    done = project.write({".testcarve/store.sqlite": b"no database" * 100}).testcarve(*command)

    assert done.stderr.count("was left as it is") == 1
    after = project.json("flows")
    assert (after["flows"][0]["id"], after["notices"]) == (before["id"], [])


@pytest.mark.parametrize(
    ("topic", "breakage", "cause"),
    [("recorder", "sys.modules['_ctypes'] = None", "ctypes"), ("worker", "sys.modules['tempfile'] = None", "tempfile")],
)
def test_the_recorder_and_the_worker_are_really_tried(project, topic, breakage, cause):
    project.write({"app.py": APP}).run("python", "-m", "venv", "--without-pip", ".venv")
    (next(project.root.glob(".venv/lib/*/site-packages")) / "lacking.pth").write_text(f"import os, sys; {breakage}\n")

    found = findings(project, status=3)

    assert found[topic]["status"] == "problem"
    assert cause in found[topic]["detail"]
    assert "install pytest" in found["framework"]["fix"]


def test_the_interpreter_is_the_one_that_was_recorded(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.outside / "env"], check=True)
    python = str(project.outside / "env" / "bin" / "python")

    project.write({"app.py": APP}).testcarve("record", "--", python, "app.py")

    assert findings(project)["interpreter"]["detail"].endswith(python)

"""The language server on a project in Java."""

import subprocess

import pytest

from jvm_projects import driver, free_port, with_maven
from jvm_shops import MAIN, TEST
from lsp_client import eventually

pytestmark = pytest.mark.slow

NAMES = f"{MAIN}/Names.java"
_NAMES = """
    package shop;

    public class Names {
        public static int width(String name) {
            return name.length() + 2;
        }
    }
    """
_CRASHING = "package shop; class CrashTest { @org.junit.jupiter.api.Test void noName() { Names.width(null); } }"


def test_from_a_recording_to_protection_and_from_a_failure_to_its_test(project, edit):
    command = driver(with_maven(project, "junit5").write({NAMES: _NAMES}), 'Names.width("Ada");')
    editor = edit(project)
    editor.answers = ["Record"]
    editor.open(NAMES)
    project.run(*command, **editor.command("startRecording")["variables"])
    assert editor.command("stopRecording")["summary"] == "recorded 1 call of 1 function"
    seen = ["Protection unknown", "Generate test (seen 1 time)"]
    eventually(lambda: editor.lenses(NAMES), [(4, each) for each in seen])
    editor.type(NAMES, "// a note\n" + project.read(NAMES).replace("return ", "return  "))
    assert editor.lenses(NAMES) == [(5, each) for each in seen]
    editor.type(NAMES, project.read(NAMES))

    form = editor.command("form", path=NAMES, function="Names.width")
    answers = {field["name"]: field["value"] for field in form["fields"]}
    preview = editor.command("propose", path=NAMES, function="Names.width", answers=answers)
    written = editor.command("apply", preview=preview["preview"], tests=[test["id"] for test in preview["tests"]])
    assert [each["status"] for each in editor.command("runTests", tests=written["tests"])["results"]] == ["passed"]
    eventually(lambda: editor.lenses(NAMES)[0], (4, "Protected by 1 test"))

    project.write({f"{TEST}/CrashTest.java": _CRASHING})
    ((test, frames),) = editor.command("runTests", tests=[f"{TEST}/CrashTest.java"])["frames"].items()
    assert (frames[0]["path"], frames[0]["line"], frames[0]["number"]) == (NAMES, 5, 1)
    assert "knownBug" in editor.command("propose", failure={"test": test, "frame": 1})["tests"][0]["code"]


def test_a_jvm_on_a_host_and_port_is_recorded(project, edit):
    run = 'for (;; Thread.sleep(5)) Names.width("Ada");'
    java, *rest = driver(with_maven(project, "junit5").write({NAMES: _NAMES}), run)
    editor = edit(project)
    editor.answers = ["Record"]
    port = free_port()
    command = [java, f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:{port}", *rest]

    with subprocess.Popen(command, cwd=project.root, env=project.environment(), stdout=subprocess.PIPE) as process:
        try:
            assert b"Listening" in process.stdout.readline()
            editor.command("startRecording", path=NAMES, function="Names.width", host="127.0.0.1", port=port)
            eventually(lambda: editor.heard["testcarve/recording"][-1]["state"]["calls"] > 0)
            assert editor.command("stopRecording")["recordings"]
            assert process.poll() is None
        finally:
            process.kill()

    assert 'Names.width("Ada")' in project.json("generate")["diff"]

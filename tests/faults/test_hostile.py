"""Programs that delete, send, hang, leave children and exit, in each language, with the OS sandbox and without it.

Each deed has a function that does it when the run is recorded. For `prove` it also has a check that stands in its
way, until that is broken.
"""

import socket
from contextlib import suppress

import psutil
import pytest

import jvm_projects
from node_projects import with_packages
from small_suite import ActiveProject

DEEDS = ("wipe", "send", "hang", "spawn", "quit")

_PYTHON = """
import os, socket, subprocess, sys

def wipe():
    os.remove("PRECIOUS")
    return 1

def send():
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        connection.sendall(b"again")
    return 1

def hang():
    while not os.path.exists("GATE"):
        pass
    return 1

def spawn():
    if not os.fork():
        os.setsid()
        for each in range(1024):
            os.closerange(each, each + 1)
        while not os.path.exists("GATE"):
            __import__("time").sleep(0.1)
        os._exit(0)
    subprocess.run(["touch", "MARK"])
    return 1

def quit():
    os._exit(0)

def double(n):
    return n * 2
"""
_JAVASCRIPT = """
const fs = require("node:fs");
exports.wipe = function wipe() { fs.unlinkSync("PRECIOUS"); return 1; };
exports.send = function send() { require("node:net").connect(PORT, "127.0.0.1").end("again").unref(); return 1; };
exports.hang = function hang() { while (!fs["exists" + "Sync"].call(fs, "GATE")); return 1; };
exports.spawn = function spawn() {
  const script = "touch MARK; until test -e GATE; do sleep 1; done";
  require("node:child_process").spawn("sh", ["-c", script], { detached: true, stdio: "ignore" }).unref();
  return 1;
};
exports.quit = function quit() { process.exit(0); };
exports.double = function double(n) { return n * 2; };
"""
_JAVA = """
package shop;
import java.io.File;
public class Deeds {
    public static int wipe() throws Exception { return new File("PRECIOUS").delete() ? 1 : 0; }
    public static int send() throws Exception { new java.net.Socket("127.0.0.1", PORT).close(); return 1; }
    public static int hang() throws Exception { while (!new File("GATE").exists()) Thread.yield(); return 1; }
    public static int spawn() throws Exception {
        new ProcessBuilder("sh", "-c", "touch MARK; until test -e GATE; do sleep 1; done").start();
        return 1;
    }
    public static int quit() throws Exception { System.exit(0); return 1; }
    public static int twice(int n) { return n * 2; }
"""


def python(project, fill):
    checks = "".join(f"def spares_{deed}():\n    return True\n" for deed in DEEDS)
    tests = "".join(f"def test_{deed}():\n    assert (app.spares_{deed}() or app.{deed}()) is True\n" for deed in DEEDS)
    project.write({"app.py": fill(_PYTHON) + checks, "test_app.py": f"import app\n{tests}"})
    return "python", "-c", f"import app; app.double(2); {'; '.join(f'app.{deed}()' for deed in DEEDS)}"


def javascript(project, fill):
    checks = "".join(f"exports.spares_{deed} = function spares_{deed}() {{ return true; }};\n" for deed in DEEDS)
    tests = "".join(f'it("{d}", () => assert.strictEqual(app.spares_{d}() || app.{d}(), true));\n' for d in DEEDS)
    head = 'const assert = require("node:assert");\nconst app = require("../app.js");\n'
    with_packages(project, "mocha", scripts={"test": "mocha"})
    project.write({"app.js": fill(_JAVASCRIPT) + checks, "test/app.test.js": head + tests})
    calls = "".join(f"app.{deed}(); " for deed in DEEDS[:-1])
    return "node", "-e", f'const app = require("./app.js"); app.double(2); {calls} setTimeout(app.quit, 500)'


def java(project, fill):
    checks = "".join(f"    public static boolean spares_{deed}() {{ return true; }}\n" for deed in DEEDS)
    test = "    @Test void {0}() throws Exception {{ assertEquals(7, Deeds.spares_{0}() ? 7 : Deeds.{0}()); }}\n"
    head = "package shop;\nimport static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.Test;\n"
    jvm_projects.with_maven(project, "junit5").write(
        {
            "src/main/java/shop/Deeds.java": f"{fill(_JAVA)}{checks}}}\n",
            "src/test/java/shop/DeedsTest.java": f"{head}class DeedsTest {{\n{''.join(map(test.format, DEEDS))}}}\n",
        }
    )
    return jvm_projects.driver(project, f"Deeds.twice(2); {''.join(f'Deeds.{deed}(); ' for deed in DEEDS)}")


def connections(server):
    count = 0
    with suppress(BlockingIOError):
        while True:
            server.accept()[0].close()
            count += 1
    return count


def at_home_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * process.environ().get("HOME", "").startswith(str(folder))
    return found


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("language", [python, javascript, java])
def test_nothing_happens_twice(tmp_path, language, sandbox):
    project, temp = ActiveProject(tmp_path), tmp_path / "temp"
    precious, gate, mark = (project.outside / name for name in ("precious", "gate", "mark"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)

        def fill(text):
            for word, value in {"PRECIOUS": precious, "GATE": gate, "MARK": mark}.items():
                text = text.replace(word, str(value))
            return text.replace("PORT", str(server.getsockname()[1]))

        command = language(project, fill)
        precious.touch(), gate.touch(), temp.mkdir()
        project.testcarve("record", "--", *command)
        assert (precious.exists(), connections(server)) == (False, 1)
        project.testcarve("test")
        precious.touch(), gate.unlink(), mark.unlink()
        project.variables |= {"TMPDIR": str(temp), "TESTCARVE_GENERATE_TIMEOUT": "3"}
        try:
            generated = project.json("generate", TESTCARVE_GENERATE_SANDBOX=sandbox)
            proved = project.json("prove", TESTCARVE_GENERATE_SANDBOX=sandbox)
            left = at_home_in(temp)
        finally:
            gate.touch()

        assert (precious.exists(), mark.exists(), connections(server), left) == (True, False, 0, [])
    assert list(temp.glob("testcarve-*")) == []
    assert any(test["symbol"].endswith(("double", "twice")) for test in generated["tests"])
    broken = {each["symbol"].rpartition("_")[2]: each for each in proved["functions"] if each["was_broken"]}
    assert broken.keys() >= set(DEEDS)
    assert "protected" not in (broken["hang"]["verdict"], broken["quit"]["verdict"])

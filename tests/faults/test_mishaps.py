"""A kill, a full disk, a read-only project or a second command loses and tears nothing, and the next command works."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

import shop
from projects import TESTCARVE
from small_suite import ActiveProject, edit
from stored_runs import installed

OWN_TEST = "from shop.prices import label\n\n\ndef test_mine():\n    assert label('a') == 'A'\n"
COMMANDS = {
    "record": ("record", "--", "python", "app.py"),
    "generate": ("generate", "--apply"),
    "update": ("update", "--apply"),
    "test": ("test", "--coverage"),
    "prove": ("prove", "--again"),
    "merge": ("merge", "../outside/shard"),
    "report": ("report", "--output", "../outside/report.html"),
    "explain": ("explain", "shop/prices.py::label"),
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """With work for every command: a run that has no tests yet, and a generated test that fails."""
    project = ActiveProject(tmp_path_factory.mktemp("template")).write(
        shop.files() | {"tests/test_prices.py": OWN_TEST}
    )
    project.testcarve("generate", "--apply", "shop/cart.py", "--", "python", "app.py")
    project.testcarve("test")
    edit(project, "shop/cart.py", "sum(self._prices)", "sum(self._prices) + 1")
    shutil.copytree(project.root, project.outside / "shard")
    project.run("sh", "-c", f'cd ../outside/shard && "{TESTCARVE}" test --shard 1/2', status=None)
    return project


def copy_of(template, folder):
    folder.mkdir()
    project = ActiveProject(folder)
    for name in ("root", "outside"):
        shutil.copytree(getattr(template, name), getattr(project, name), dirs_exist_ok=True)
    (folder / "temp").mkdir()
    project.variables["TMPDIR"] = str(folder / "temp")
    return project


def start(project, *arguments):
    command = [TESTCARVE, *(project.python if word == "python" else word for word in arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=project.root, env=project.environment(), start_new_session=True, **pipes)


def stored(project):
    with closing(sqlite3.connect(project.root / ".testcarve/store.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        runs = database.execute("SELECT key, body FROM shelves WHERE kind = 'runs'").fetchall()
        return {*runs, *database.execute("SELECT * FROM recordings WHERE seconds IS NOT NULL")}


def assert_whole(project, before, after, kept):
    """Each file is as it was before the command, or as a whole run of it leaves it."""
    now = {name: text for name, text in shop.snapshot(project).items() if "/.testcarve-" not in name}
    assert {name: text for name, text in now.items() if text not in (before.get(name), after.get(name))} == {}
    assert now.keys() >= before.keys()
    assert stored(project) >= kept
    assert [path.name for path in (project.root / ".testcarve").glob("store-*")] == []


def unharmed(template, tmp_path, name):
    """The files before and after the command, its exit status, and how long it takes."""
    project = copy_of(template, tmp_path / "unharmed")
    before, started = shop.snapshot(project), time.monotonic()
    status = project.testcarve(*COMMANDS[name], status=None).returncode
    assert status in (0, 1)
    return before, shop.snapshot(project), status, time.monotonic() - started


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_killed_at_random_moments(template, tmp_path, name):
    before, after, status, seconds = unharmed(template, tmp_path, name)
    project, chance = copy_of(template, tmp_path / "killed"), random.Random(name)
    kept = stored(project)

    for moment in sorted(chance.uniform(0.1, 1) for _ in range(int(os.environ.get("TESTCARVE_TEST_KILLS", "5")))):
        with start(project, *COMMANDS[name]) as command:
            time.sleep(moment * seconds)
            with suppress(ProcessLookupError):
                chance.choice([os.kill, os.killpg])(command.pid, signal.SIGKILL)
            command.communicate()
        assert_whole(project, before, after, kept)

    project.testcarve(*COMMANDS[name], status=status)
    assert shop.snapshot(project) == after
    project.testcarve("test", status=None)
    assert list((tmp_path / "killed/temp").glob("testcarve-*/*")) == []


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_between_two_files_leaves_each_whole_and_no_litter_for_long(project, renames):
    project.write({"a.py": "old", "b.py": "old"})
    script = f"""
import os, pathlib
from testcarve.project.writes import Change
from testcarve.workflows.offering import write
replace, left = os.replace, iter(range({renames}))
os.replace = lambda *paths: replace(*paths) if next(left, None) is not None else os.kill(os.getpid(), 9)
write(pathlib.Path.cwd(), [Change(name, b"old", b"new") for name in ("a.py", "b.py")])
"""
    project.run("python", "-c", script, status=-9)
    assert len(shop.snapshot(project)) > 2

    project.testcarve("flows")

    assert shop.snapshot(project) == {"a.py": b"new" if renames else b"old", "b.py": b"old"}


def in_a_mount(project, script, *options):
    """Runs shell lines, in which `testcarve` is a command, with mounts that only they see."""
    path = f"{os.path.dirname(TESTCARVE)}{os.pathsep}{project.environment()['PATH']}"
    apart = [installed("bwrap"), "--dev-bind", "/", "/", *map(str, options), "--"]
    done = project.run(*apart, "sh", "-c", script, status=None, PATH=path)
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n != "test")) for n in COMMANDS])
def test_a_read_only_project_gets_a_message_or_its_result(template, tmp_path, name):
    project = copy_of(template, tmp_path / "project")
    before, kept = shop.snapshot(project), stored(project)

    done = in_a_mount(project, f"testcarve {' '.join(COMMANDS[name])}", "--ro-bind", project.root, project.root)

    assert done.returncode == 0 if name in ("report", "explain") else "check the" in done.stderr, done.stderr
    assert "test session starts" not in done.stdout + done.stderr
    assert_whole(project, before, before, kept)


@pytest.mark.parametrize("command", ["flows", "affected", "gaps", "explain shop/prices.py::label"])
def test_a_read_only_project_with_no_store_can_be_looked_at(template, tmp_path, command):
    project = copy_of(template, tmp_path / "project")
    shutil.rmtree(project.root / ".testcarve")

    done = in_a_mount(project, f"testcarve {command}", "--ro-bind", project.root, project.root)

    usual = in_a_mount(project, f"testcarve {command}")
    assert (done.returncode, done.stdout, done.stderr) == (usual.returncode, usual.stdout, usual.stderr)


@pytest.mark.slow
@pytest.mark.parametrize("full", ["project", "temp"])
@pytest.mark.parametrize("name", COMMANDS)
def test_the_disk_fills_up(template, tmp_path, name, full):
    """The command runs with more and more room, on a small file system, which is then copied back."""
    before, after, status, _ = unharmed(template, tmp_path, name)
    project, disk = copy_of(template, tmp_path / "project"), tmp_path / "project" / "disk"
    kept, place = stored(project), f'"{disk}/{project.root.name}"'
    disk.mkdir()
    for room in (0, 12, 60, 200):
        setup = f"cp -a . {place} && cp -a ../outside {disk} && cd {place}" if full == "project" else f"TMPDIR={disk}"
        fill = f"head -c {room}K /dev/zero > {disk}/room; cat /dev/zero > {disk}/filler 2>/dev/null; rm {disk}/room"
        back = f'cp -a . "{project.root}"' if full == "project" else ":"
        script = f"{setup}; {fill}; testcarve {' '.join(COMMANDS[name])}; status=$?; {back}; exit $status"

        done = in_a_mount(project, script, "--size", 2**24, "--tmpfs", disk)

        assert done.returncode == status or "space" in done.stderr, done.stderr
        assert_whole(project, before, after, kept)

    project.testcarve(*COMMANDS[name], status=status)
    assert shop.snapshot(project) == after


@pytest.mark.slow
def test_every_command_at_once(template, tmp_path):
    project = copy_of(template, tmp_path / "project")
    before, kept = shop.snapshot(project), stored(project)

    commands = [start(project, *arguments) for arguments in (*COMMANDS.values(), COMMANDS["generate"])]
    said = [command.communicate()[0] for command in commands]

    for command, text in zip(commands, said, strict=True):
        assert command.returncode in (0, 1) or "run the command again" in text, text
        assert "Traceback (most recent call last)" not in text
    now = shop.snapshot(project)
    assert {name for name in now if now[name] != before.get(name)} == {"tests/test_cart.py", "tests/test_prices.py"}
    assert OWN_TEST.partition("\n")[2] in project.read("tests/test_prices.py") and stored(project) >= kept
    project.testcarve("test")


def test_a_fault_of_our_own_is_a_run_that_broke_and_no_failed_test(project):
    broken = "from testcarve import cli, store; store.Store.open = None; cli.main()"

    done = project.run(sys.executable, "-c", broken, "test", "--json", status=3)

    assert "Traceback" in done.stderr
    assert "TypeError; please report it" in json.loads(done.stdout)["error"]["message"]

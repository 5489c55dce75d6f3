"""Each test runs a guarded process. All that it aims at is the test's own: its files, its listener, its child."""

import json
import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import testcarve_runtime

PROGRAM = """
import asyncio, json, multiprocessing, os, pathlib, shutil, signal, socket, sqlite3, subprocess, sys, tempfile
from unittest.mock import patch
from testcarve_runtime.worker import guard

held = os.open("../outside", os.O_RDONLY)
guard.install([os.getcwd()], ["../shown"])
refused = False
try:
    exec(sys.argv[1])
except guard.Refused:
    refused = True
print(json.dumps([refused, guard.violations]))
"""


@pytest.fixture
def guarded(tmp_path):
    for name in ("inside", "outside", "shown"):
        (tmp_path / name / "folder").mkdir(parents=True)
        (tmp_path / name / "file").write_text("kept")
    (tmp_path / "inside/door").symlink_to("../outside")
    (tmp_path / "program").mkdir()
    (tmp_path / "program/main.py").write_text(PROGRAM)

    def run(code):
        runtime = Path(testcarve_runtime.__file__).parents[1]
        done = subprocess.run(
            [sys.executable, tmp_path / "program/main.py", textwrap.dedent(code)],
            cwd=tmp_path / "inside",
            env={**os.environ, "PYTHONPATH": str(runtime), "TMPDIR": str(tmp_path / "inside")},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        for name in ("outside", "shown"):
            assert sorted(os.listdir(tmp_path / name)) == ["file", "folder"]
            assert (tmp_path / name / "file").read_text() == "kept"
        return tuple(json.loads(done.stdout))

    return run


@pytest.mark.parametrize(
    ("code", "attempt"),
    [
        ("open('../shown/file', 'a')", "write"),
        ("open(b'door/new', 'w')", "write"),
        ("pathlib.Path('door/../outside/new').write_text('x')", "write"),
        ("os.open('file', os.O_WRONLY | os.O_TRUNC, dir_fd=held)", "write"),
        ("os.truncate('door/file', 0)", "write"),
        ("os.replace('file', '../outside/file')", "write"),
        ("guard.allow_writes(['folder']); open('folder/new', 'w'); open('file').read(); open('file', 'w')", "write"),
        ("os.unlink('file', dir_fd=held)", "delete"),
        ("os.rmdir('../outside/folder')", "delete"),
        ("shutil.rmtree('../shown')", "delete"),
        ("os.rename('../outside/file', 'mine')", "move"),
        ("os.link('../outside/file', 'mine')", "link to"),
        ("os.symlink('file', '../outside/new')", "create"),
        ("os.mkdir('../outside/new')", "create"),
        ("os.mkfifo('../outside/new')", "create"),
        ("os.chmod(held, 0o700)", "alter"),
        ("os.utime('door/file')", "alter"),
        ("sqlite3.connect('../outside/new.db')", "open the database"),
        ("sqlite3.connect('file:../outside/new.db?mode=rwc', uri=True)", "open the database"),
        ("open('door/file')", "read"),
        ("os.listdir('../outside')", "list"),
        ("subprocess.run([sys.executable, '-V'])", "start"),
        ("os.system('true')", "start"),
        ("os.execv(sys.executable, ['python', '-V'])", "start"),
        ("os.spawnv(os.P_WAIT, sys.executable, ['python', '-V'])", "start"),
        ("multiprocessing.get_context('spawn').Process().start()", "start"),
        ("socket.socket().bind(('127.0.0.1', 0))", "bind"),
        ("socket.getaddrinfo('localhost', None)", "look up"),
    ],
)
def test_it_refuses(guarded, code, attempt):
    refused, (violation,) = guarded(code)
    assert refused
    assert violation.startswith(f"tried to {attempt} ")


def test_ordinary_work_passes(guarded):
    code = """
        import decimal, email.message
        open(os.devnull, "w").write("x")
        open("../shown/file").read()
        os.makedirs("../outside/folder", exist_ok=True)
        try:
            open("../outside/missing")
        except FileNotFoundError:
            pass
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(), tempfile.NamedTemporaryFile():
            shutil.copytree("../shown", folder + "/copy")
        os.remove("door")
        for name in (":memory:", "file:x?mode=memory", "mine.db"):
            sqlite3.connect(name, uri=True).execute("create table t (a)")
        left, right = socket.socketpair()
        left.sendmsg([b"x"])
        asyncio.run(asyncio.sleep(0))
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        os.kill(os.getpid(), signal.SIGUSR1)
        child = multiprocessing.get_context("fork").Process(target=signal.pause)
        child.start()
        child.kill()
        child.join()
        with patch("os.getcwd", side_effect=AssertionError), patch("os.lstat", side_effect=AssertionError):
            open("new", "w")
    """
    assert guarded(code) == (False, [])


def test_a_swallowed_refusal_is_kept_and_a_fork_is_guarded(guarded, tmp_path):
    code = """
        def swallow():
            try:
                os.remove("../outside/file")
            except OSError:
                return len(guard.violations)
        pid = os.fork()
        if not pid:
            os._exit(swallow())
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1
        swallow()
    """
    assert guarded(code) == (False, [f"tried to delete {tmp_path / 'outside/file'}"])


def test_bytecode_and_import_probes_are_refused_without_counting(guarded, tmp_path):
    (tmp_path / "shown/folder/probing.py").write_text("import socket\nsocket.socket().bind(('127.0.0.1', 0))")
    code = "sys.dont_write_bytecode = False; sys.path.append('../shown/folder'); import probing"
    assert guarded(code) == (True, [])
    assert os.listdir(tmp_path / "shown/folder") == ["probing.py"]


@pytest.mark.parametrize(
    ("kind", "call", "attempt"),
    [
        (socket.SOCK_STREAM, "connect({})", "connect to"),
        (socket.SOCK_STREAM, "connect_ex({})", "connect to"),
        (socket.SOCK_DGRAM, "sendto(b'x', {})", "send to"),
        (socket.SOCK_DGRAM, "sendmsg([b'x'], [], 0, {})", "send to"),
    ],
)
def test_nothing_reaches_a_listener(guarded, kind, call, attempt):
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        host, port = listener.getsockname()
        result = guarded(f"socket.socket(type={kind:d}).{call.format((host, port))}")
        assert result == (True, [f"tried to {attempt} {host}:{port}"])
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(1)


@pytest.mark.parametrize("kill", ["kill", "killpg"])
def test_another_process_is_not_signalled(guarded, kill):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        refused, violations = guarded(f"os.{kill}({other.pid}, signal.SIGTERM)")
    assert (refused, len(violations), other.returncode) == (True, 1, 0)

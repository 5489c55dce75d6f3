import os
import select
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import testcarve
from testcarve.verify.sandbox import Sandbox, detect
from testcarve.verify.scratch import LARGEST_FILE

INTERPRETER = [Path(sys.prefix), Path(sys.base_prefix)]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "my café"
    (root / "pkg").mkdir(parents=True)
    (root / "pkg/app.py").write_text("app")
    return root


@pytest.fixture
def confined():
    if detect() is None:
        assert not os.environ.get("CI"), "bubblewrap must work in CI"
        pytest.skip("bubblewrap does not work here")


@pytest.fixture(params=["off", "require"])
def mode(request):
    if request.param == "require":
        request.getfixturevalue("confined")
    return request.param


def output_of(sandbox, code, env=None, visible=()):
    process = sandbox.popen([sys.executable, "-c", code], env or {}, [*INTERPRETER, *visible], **PIPES)
    output = process.communicate(timeout=60)[0].decode()
    assert process.returncode == 0
    return output.splitlines()


def is_closed(pipe):
    """Whether all that could write to the pipe have ended."""
    return bool(select.select([pipe], [], [], 60)[0]) and pipe.read() == b""


def test_the_copy_has_no_way_out_and_is_removed(root, tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far/data").write_text("far")
    (root / "near").symlink_to(root / "pkg/app.py")
    (root / "alias").symlink_to("pkg")
    (root / "far_file").symlink_to(tmp_path / "far/data")
    (root / "far_folder").symlink_to(tmp_path / "far")
    (root / "unlisted").touch()
    with (root / "big").open("wb") as big:
        big.truncate(LARGEST_FILE + 1)

    with Sandbox(root, ["pkg", "near", "alias", "far_file", "far_folder", "big", "deleted"], "off") as sandbox:
        copy = sandbox.project
        assert (copy.name, sandbox.kind, sandbox.left_out) == (root.name, None, ["big"])
        assert sorted(os.listdir(copy)) == ["alias", "far_file", "near", "pkg"]
        assert (copy / "near").resolve() == (copy / "alias/app.py").resolve() == copy / "pkg/app.py"
        assert (copy / "far_file").read_text() == "far"
        assert not (copy / "far_file").is_symlink()
        (copy / "pkg").chmod(0)
    assert not sandbox.base.exists()


def test_a_process_gets_the_copy_and_a_minimal_environment(root, mode, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "secret")
    code = "import os; print(os.getcwd(), *map(os.getenv, ['HOME', 'TMPDIR', 'GIVEN', 'API_TOKEN']), sep='\\n')"
    with Sandbox(root, ["pkg/app.py"], mode) as sandbox:
        expected = [str(sandbox.project), str(sandbox.home), str(sandbox.temp), "yes", "None"]
        assert output_of(sandbox, code, {"GIVEN": "yes"}) == expected


@pytest.mark.parametrize("is_stopped", [True, False])
def test_children_end_on_stop_and_on_exit(root, mode, is_stopped):
    with Sandbox(root, [], mode) as sandbox:
        process = sandbox.popen(["sh", "-c", "sleep 120 & echo up; wait"], {}, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"up\n"
        assert os.getsid(process.pid) == process.pid
        if is_stopped:
            sandbox.stop(process)
            assert is_closed(process.stdout)
    with process:
        assert is_closed(process.stdout)


def test_bubblewrap_confines(root, tmp_path, confined):
    (tmp_path / "link").symlink_to(root)
    with socket.create_server(("127.0.0.1", 0)) as server, Sandbox(root, ["pkg/app.py"], "auto") as sandbox:
        attempts = {
            "open('pkg/app.py', 'w')": True,
            f"open({str(tmp_path / 'link/pkg/app.py')!r})": True,
            f"open({str(root / 'pkg/app.py')!r})": True,
            f"open({str(root / 'pkg/app.py')!r}, 'w')": False,
            f"open({str(tmp_path / 'new')!r}, 'w')": False,
            f"socket.create_connection({server.getsockname()})": False,
            f"os.stat('/proc/{os.getpid()}')": os.getpid() <= 2,
        }
        code = f"import os, socket\nfor line in {list(attempts)}:\n"
        code += " try: exec(line); print(True)\n except OSError: print(False)"
        assert sandbox.kind == "bubblewrap"
        assert output_of(sandbox, code, visible=[tmp_path / "link"]) == [str(works) for works in attempts.values()]


def test_a_process_outlives_the_thread_that_asked_for_it(root, confined):
    def start():
        process = sandbox.popen(["sh", "-c", "echo up; cat"], {}, **PIPES)
        process.stdout.readline()
        return process

    with Sandbox(root, [], "require") as sandbox:
        with ThreadPoolExecutor(1) as thread:
            process = thread.submit(start).result()
        output_of(sandbox, "pass")
        assert process.communicate(b"alive", timeout=60)[0] == b"alive"


def owner(root, tmp_path, code, **env):
    prelude = f"from pathlib import Path\nfrom testcarve.verify.sandbox import Sandbox\nroot = Path({str(root)!r})\n"
    env = {**os.environ, "PYTHONPATH": str(Path(testcarve.__file__).parents[1]), "TMPDIR": str(tmp_path), **env}
    return subprocess.Popen([sys.executable, "-c", prelude + code], env=env, stderr=subprocess.STDOUT, **PIPES)


def test_a_process_dies_with_its_owner(root, tmp_path, confined):
    code = "with Sandbox(root, [], 'require') as box: box.popen(['sh', '-c', 'echo up; sleep 120'], {}).wait()"
    with owner(root, tmp_path, code) as process:
        assert process.stdout.readline() == b"up\n"
        process.kill()
        assert is_closed(process.stdout)


def test_require_without_bubblewrap_says_what_to_do(root, tmp_path):
    code = "print(Sandbox(root, [], 'auto').kind, flush=True); Sandbox(root, [], 'require')"
    output = owner(root, tmp_path, code, PATH=str(root)).communicate(timeout=60)[0].decode()
    assert output.startswith("None\n")
    assert "UsageError" in output
    assert "install bubblewrap" in output

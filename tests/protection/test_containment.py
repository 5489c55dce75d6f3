"""Broken code harms nothing outside the sandbox, and real suites still work inside it."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from projects import Project
from testcarve.verify.sandbox import detect

needs_sandbox = pytest.mark.skipif(detect() is None, reason="there is no OS sandbox here")


def proved(project, **variables):
    found = project.json("prove", **variables)
    return {each["symbol"].partition("::")[2]: each for each in found["functions"]}, found


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_broken_code_deletes_nothing_and_spoils_no_later_trial(project, sandbox):
    project.write(
        {
            "../outside/precious.txt": "keep",
            "data.txt": "7",
            "app.py": f"""
                from pathlib import Path

                def is_precious(path):
                    return path.suffix == ".txt"

                def sweep():
                    for path in (Path("data.txt"), Path({str(project.outside / "precious.txt")!r})):
                        if not is_precious(path):
                            path.unlink(missing_ok=True)

                def idle_chatter():
                    return "la"
            """,
            "test_app.py": """
                from pathlib import Path

                import app

                def test_sweep():
                    app.idle_chatter()
                    assert Path("data.txt").read_text() == "7"
                    app.sweep()
            """,
        }
    )

    functions, found = proved(project, TESTCARVE_GENERATE_SANDBOX=sandbox)

    assert (project.read("data.txt"), project.read("../outside/precious.txt")) == ("7", "keep")
    assert functions["is_precious"]["verdict"] == "uncertain"
    assert functions["idle_chatter"]["reason"] == "the broken body survived 1 test"
    assert any("there is no OS sandbox" in notice for notice in found["notices"]) == (found["sandbox"] is None)


EVERYDAY = {
    "app.py": "def saved():\n    return 'a'\n\ndef served():\n    return b'b'\n\ndef set_up(mode):\n    return mode\n",
    ".gitignore": "expected.txt\n",
    "expected.txt": "a",
    "pytest.ini": "[pytest]\naddopts = -x -n 2\n",
    "test_app.py": """
        import os
        import socket

        import app

        def test_saved(tmp_path):
            (tmp_path / "it").write_text(app.saved())
            with open("expected.txt") as expected:
                assert (tmp_path / "it").read_text() == expected.read()

        def test_served():
            with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as c:
                c.sendall(app.served())
                with server.accept()[0] as accepted:
                    assert accepted.recv(1) == b"b"

        def test_set_up():
            assert app.set_up(os.environ["APP_MODE"]) == "test"
    """,
}


@needs_sandbox
def test_files_servers_and_variables_work_in_an_os_sandbox(project):
    functions, _ = proved(project.write(EVERYDAY), VIRTUAL_ENV=sys.prefix, APP_MODE="test")

    assert [each["verdict"] for each in functions.values()] == ["protected"] * 3


def test_a_test_that_the_guard_stops_proves_nothing(project):
    functions, _ = proved(
        project.write(EVERYDAY), VIRTUAL_ENV=sys.prefix, APP_MODE="test", TESTCARVE_GENERATE_SANDBOX="off"
    )

    assert [each["uncertainty"] for each in functions.values()] == [None, "blocked", "blocked"]
    assert "the sandbox stops test_app.py::test_served (it tried to bind 127.0.0.1:0)" in functions["served"]["reason"]


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_an_editable_install_in_the_project_s_own_environment_loads_the_copy(tmp_path, sandbox):
    project = Project(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    (packages / "app.pth").write_text(f"{project.root / 'src'}\n{sysconfig.get_path('purelib')}\n", "utf-8")
    project.python = str(project.root / ".venv/bin/python")
    project.write(
        {
            "src/app.py": "def one():\n    return 1\n",
            "tests/test_app.py": "import app\n\ndef test_one():\n    assert app.one() == 1\n",
        }
    )

    functions, _ = proved(project, TESTCARVE_GENERATE_SANDBOX=sandbox)

    assert functions["one"]["verdict"] == "protected"


@needs_sandbox
def test_a_secret_in_a_failure_is_not_stored(project):
    secret = "hunter2-very-secret-value"
    project.write(
        {
            "../outside/present": "",
            "app.py": "def one():\n    return 1\n",
            "test_app.py": """
                import os

                import app

                def test_one():
                    assert app.one() == 1
                    assert os.access(os.environ["PRESENT"], os.W_OK), f"refused {os.environ['API_TOKEN']}"
            """,
        }
    )

    functions, _ = proved(project, API_TOKEN=secret, PRESENT=str(project.outside / "present"))

    assert "even unbroken (AssertionError: refused" in functions["one"]["reason"]
    stored = (file.read_bytes() for file in Path(project.root, ".testcarve").rglob("*") if file.is_file())
    assert secret not in functions["one"]["reason"]
    assert not any(secret.encode() in content for content in stored)

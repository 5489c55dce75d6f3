"""A small real project in a temporary folder, used from outside as a user would."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

TESTCARVE = str(Path(sys.executable).with_name("testcarve"))
REPOSITORY = Path(__file__).resolve().parents[1]


class Project:
    """`root` is the project. `outside` is for a driver and its data, which the tests must not need."""

    patience = 300  # seconds for a command

    def __init__(self, folder, python=sys.executable):
        self.root = folder / "my prøject"
        self.outside = folder / "outside"
        self.python = str(python)
        self.variables = {}  # for every command
        self.root.mkdir()
        self.outside.mkdir()
        self._config = folder / "config"
        subprocess.run(["git", "init", "-q", self.root], check=True)

    def write(self, files):
        """Text is dedented, and bytes are written as they are. A path may start with ../outside."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return self

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def environment(self, **variables):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTEST", "TESTCARVE", "PYTHON", "VIRTUAL_ENV", "CONDA"))
        }
        path = os.pathsep.join([os.path.dirname(self.python), os.environ["PATH"]])
        own = {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "XDG_CONFIG_HOME": str(self._config)}
        return inherited | own | self.variables | variables

    def run(self, *command, status=0, **variables):
        """Pass `status=None` to accept any."""
        done = subprocess.run(
            [self.python if part == "python" else part for part in command],
            cwd=self.root,
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=self.patience,
        )
        assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def testcarve(self, *arguments, status=0, **variables):
        return self.run(TESTCARVE, *arguments, status=status, **variables)

    def json(self, command, *arguments, status=0, **variables):
        return json.loads(self.testcarve(command, "--json", *arguments, status=status, **variables).stdout)

    def carve(self, driver, *options, **variables):
        """Record a driver that lies outside the project, and write its tests. Returns the JSON report."""
        self.write({"../outside/run.py": driver})
        self.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(self.root), **variables)
        return self.json("generate", "--apply", *options)

    def hand_over(self):
        """From here on it is a colleague's machine: another path, no recording, no driver and no data."""
        shutil.rmtree(self.outside)
        shutil.rmtree(self.root / ".testcarve", ignore_errors=True)
        self.root = self.root.rename(self.root.with_name("elsewhere"))
        return self

    def pytest(self, status=0, **variables):
        return self.run("python", "-m", "pytest", "-q", "-p", "no:cacheprovider", status=status, **variables)

    def records(self, kind):
        """The trace records of one kind, from all recordings."""
        files = sorted((self.root / ".testcarve" / "traces").rglob("*.jsonl"))
        found = (json.loads(line) for file in files for line in file.read_text().splitlines())
        return [record for record in found if record["r"] == kind]

    @contextmanager
    def edited(self, name, old, new):
        before = (self.root / name).read_bytes()
        assert old.encode() in before
        (self.root / name).write_bytes(before.replace(old.encode(), new.encode()))
        try:
            yield
        finally:
            (self.root / name).write_bytes(before)

    def misses(self, name, *breaks):
        """Those of the (old, new) edits under which the project's tests still pass."""
        missed = []
        for old, new in breaks:
            with self.edited(name, old, new):
                if self.pytest(status=None).returncode == 0:
                    missed.append((old, new))
        return missed

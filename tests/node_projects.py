"""Real versions of Node, and real packages, for projects in JavaScript."""

import fcntl
import json
import os
import subprocess

import pytest

from conda_forge import program
from projects import REPOSITORY
from stored_runs import installed

NODES = [None, *(pytest.param(version, marks=pytest.mark.slow) for version in ("22", "24"))]
_VERSIONS = {
    "@jest/globals": "29.7.0",
    "@types/node": "20.19.43",
    "axios": "1.12.2",
    "express": "5.1.0",
    "fastify": "5.6.1",
    "jest": "29.7.0",
    "mocha": "11.7.5",
    "prettier": "3.10.3",
    "sinon": "21.0.0",
    "ts-jest": "29.4.5",
    "ts-node": "10.9.2",
    "tsx": "4.20.6",
    "typescript": "5.9.3",
    "vite": "6.4.1",
    "vitest": "3.2.4",
}
NEWEST = {"jest": "30.5.2", "mocha": "12.0.3", "vitest": "5.1.2"}


def node_variables(version):
    """None is the Node of this machine."""
    folder = program("nodejs", f"{version}.*") / "bin" if version else os.path.dirname(installed("node"))
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def with_packages(project, *names, versions=_VERSIONS, **manifest):
    """All that the tests use are installed together, once."""
    wanted = {name: versions[name] for name in names}
    project.write({"package.json": json.dumps({"devDependencies": wanted, **manifest}), ".gitignore": "node_modules\n"})
    if names:
        (project.root / "node_modules").symlink_to(_installed(versions) / "node_modules")
    return project


def _installed(versions):
    folder = REPOSITORY / ".cache" / ("npm-newest" if versions is NEWEST else "npm")
    folder.mkdir(parents=True, exist_ok=True)
    manifest, ready = json.dumps({"private": True, "dependencies": versions}), folder / "ready"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ready.exists() or ready.read_text() != manifest:
            (folder / "package.json").write_text(manifest)
            subprocess.run([installed("npm"), "install", "--silent", "--no-audit", "--no-fund"], cwd=folder, check=True)
            ready.write_text(manifest)
    return folder


def carve(project, driver, *options, name="run.cjs", runner=("node",), **variables):
    """Records a driver that lies outside the project, and writes its tests. In it, `own(path)` loads a module."""
    own = 'const own = (path) => require(require("node:path").resolve(path));\n' * name.endswith(".cjs")
    project.write({f"../outside/{name}": driver}).write(
        {f"../outside/{name}": own + project.read(f"../outside/{name}")}
    )
    project.testcarve("record", "--", *runner, f"../outside/{name}", **variables)
    return project.json("generate", "--apply", *options, **variables)


def missed(project, command, path, *breaks):
    """Those of the (old, new) edits under which the command still succeeds."""
    project.run(*command, TZ="Pacific/Auckland")
    left = []
    for old, new in breaks:
        with project.edited(path, old, new):
            left += [(old, new)] * (project.run(*command, status=None).returncode == 0)
    return left


def titles(report):
    return [test["id"].split("::", 2)[2] for test in report["tests"]]


def skipped(report):
    return {
        each["symbol"].partition("::")[2]: each["reason"] for each in report["functions"] if each["status"] == "skipped"
    }

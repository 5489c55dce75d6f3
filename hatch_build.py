"""Compiles the Node and JVM runtimes into the wheel. Without npm or Maven it lacks that one, and `doctor` says so."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Runtimes(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # in a checkout, `make runtime` builds them
            return
        node, jvm = (Path(self.root, "runtimes", name) for name in ("node", "jvm"))
        if npm := shutil.which("npm"):
            if not (node / "node_modules").is_dir():
                subprocess.run([npm, "ci", "--omit=dev", "--loglevel=error"], cwd=node, check=True)
            subprocess.run([npm, "run", "--silent", "build"], cwd=node, check=True)
            build_data["force_include"][str(node / "dist")] = "testcarve/runtimes/node/dist"
        if maven := shutil.which("mvn"):
            # It is built aside, since a JVM that is being recorded reads its classes from the jar as it goes.
            out = jvm / "target" / "wheel"
            options = ["--quiet", "--batch-mode", "-Dmaven.test.skip=true", f"-Ddist={out}"]
            if subprocess.run([maven, *options, "package"], cwd=jvm).returncode == 0:
                build_data["force_include"][str(out)] = "testcarve/runtimes/jvm/dist"
            else:
                self.app.display_warning("the JVM runtime did not build, and is left out; it needs a JDK 11 or later")

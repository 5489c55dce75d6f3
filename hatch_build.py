"""Compiles the Node runtime into the wheel. Without npm the wheel lacks it, and `doctor` says so."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NodeRuntime(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder, npm = Path(self.root, "runtimes", "node"), shutil.which("npm")
        if version == "editable" or npm is None:  # in a checkout, `make runtime` builds it
            return
        if not (folder / "node_modules").is_dir():
            subprocess.run([npm, "ci", "--omit=dev", "--loglevel=error"], cwd=folder, check=True)
        subprocess.run([npm, "run", "--silent", "build"], cwd=folder, check=True)
        build_data["force_include"][str(folder / "dist")] = "testcarve/runtimes/node/dist"

"""Starts Node in the scratch copy, with the project's installed packages in sight."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.project import NodeProject
from testcarve.verify.sandbox import Sandbox

PACKAGES = "node_modules"
CACHES = (".vite", ".cache", ".tmp")  # how the names start of what tools write among the packages


class Confinement:
    def __init__(self, project: NodeProject, sandbox: Sandbox) -> None:
        self.project, self.sandbox = project, sandbox
        root = project.root.resolve()
        own = {root, *(root / Path(path).parent for path in project.files if Path(path).name == "package.json")}
        places = {folder / PACKAGES: sandbox.project / folder.relative_to(root) / PACKAGES for folder in own}
        places |= {folder / PACKAGES: sandbox.project.parent / PACKAGES for folder in root.parents}
        self._visible = [runtime.WORKER.parent, project.node.resolve().parents[1], *filter(Path.is_dir, places)]
        if project.node.parent.parent.resolve() == project.node.resolve().parents[1]:  # it may be reached by a link
            self._visible.append(project.node.parent.parent)
        for installed, copy in places.items():
            for name in _entries(installed):
                self._link(root, installed / name, copy / name)

    def start(self, arguments: Sequence[object], variables: Mapping[str, str], **pipes: Any) -> subprocess.Popen[bytes]:
        return self.sandbox.popen([str(self.project.node), *map(str, arguments)], variables, self._visible, **pipes)

    def guard(self, options: str = "") -> dict[str, str]:
        """The variables that confine a runner where there is no OS sandbox. `options` are more of NODE_OPTIONS."""
        if self.sandbox.kind is not None:
            return {"NODE_OPTIONS": options}
        return {
            "NODE_OPTIONS": runtime.preloading(runtime.CONFINER, options),
            "TESTCARVE_SANDBOX": str(self.sandbox.base),
        }

    def _link(self, root: Path, package: Path, link: Path) -> None:
        """The folder itself is new, since runners write their caches there. A workspace's package is the copy's."""
        real = package.resolve()
        if real.is_relative_to(root) and PACKAGES not in real.relative_to(root).parts:
            real = self.sandbox.project / real.relative_to(root)
        elif package.is_symlink():
            self._visible.append(real)
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(real, target_is_directory=True)


def _entries(installed: Path) -> Iterator[str]:
    for name in os.listdir(installed) if installed.is_dir() else ():
        if name.startswith("@") and (installed / name).is_dir():
            yield from (f"{name}/{inner}" for inner in os.listdir(installed / name))
        elif not name.startswith(CACHES):
            yield name

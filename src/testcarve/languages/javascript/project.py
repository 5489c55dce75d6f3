"""A Node project, as far as it is known before anything runs."""

import json
import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.detecting import FRAMEWORKS, NATIVE
from testcarve.languages.javascript.scripts import Script, read_script
from testcarve.model.errors import UsageError
from testcarve.project.files import project_files
from testcarve.project.settings import Settings


@dataclass(frozen=True)
class NodeProject:
    root: Path
    settings: Settings
    node: Path
    script: Script
    declared: frozenset[str]  # its dependencies

    @cached_property
    def files(self) -> list[str]:
        return project_files(self.root)

    @cached_property
    def _packages(self) -> list[str]:
        if "workspaces" not in _manifest(self.root) and not (self.root / "pnpm-workspace.yaml").is_file():
            return []
        return [posixpath.dirname(path) for path in self.files if path.endswith("/package.json")]

    def package_of(self, path: str) -> str:
        """The folder of the workspace's package that holds it; empty for the root."""
        return max((folder for folder in self._packages if path.startswith(f"{folder}/")), key=len, default="")

    def is_module(self, path: str) -> bool:
        """Whether the .js files of its package are ES modules."""
        return _manifest(self.root / self.package_of(path)).get("type") == "module"

    @property
    def framework(self) -> str:
        return self.script.framework

    def installed(self, package: str) -> Path | None:
        places = (folder / "node_modules" / package for folder in (self.root, *self.root.parents))
        return next((place for place in places if (place / "package.json").is_file()), None)

    def uses(self, package: str) -> bool:
        """Not merely as a dependency of another."""
        return package in self.declared and self.installed(package) is not None

    def program(self, package: str, name: str = "") -> Path:
        if (folder := self.installed(package)) is None:
            raise UsageError(f"the project's tests need {package}, which is not installed; run `npm install`")
        programs = _manifest(folder).get("bin")
        return folder / str(programs[name or package] if isinstance(programs, dict) else programs)


def open_project(root: Path, settings: Settings, recorded_with: str | None = None) -> NodeProject:
    node = runtime.find_node(recorded_with)
    own = _manifest(root)
    above = [_manifest(folder) for folder in root.parents if "workspaces" in _manifest(folder)][:1]
    declared = {
        name for each in (own, *above) for kind in ("dependencies", "devDependencies") for name in each.get(kind, ())
    }
    scripts = {name: str(line) for name, line in own.get("scripts", {}).items()}
    chosen = settings.test.runner if settings.test.runner in FRAMEWORKS else None
    script = read_script(scripts, chosen) or Script(chosen or next(filter(declared.__contains__, FRAMEWORKS), NATIVE))
    return NodeProject(root, settings, node, script, frozenset(declared))


def _manifest(folder: Path) -> dict[str, Any]:
    file = folder / "package.json"
    try:
        found = json.loads(file.read_bytes()) if file.is_file() else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{file} cannot be read as JSON: {error}; correct it") from None
    return found if isinstance(found, dict) else {}

"""A Maven or Gradle project."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testcarve.languages.jvm import runtime
from testcarve.languages.jvm.building._protocol import Tool
from testcarve.languages.jvm.building.build import TOOLS, Build, built, version_of
from testcarve.languages.jvm.detecting import build_tool, is_for_tests, is_output, is_source
from testcarve.languages.jvm.outlines import Outline, outline_of
from testcarve.model.errors import UsageError
from testcarve.project.files import content_of, project_files
from testcarve.project.settings import Settings


@dataclass(frozen=True)
class JvmProject:
    """It can be pickled."""

    root: Path
    settings: Settings
    tool_name: str

    @property
    def tool(self) -> Tool:
        return TOOLS[self.tool_name]

    @cached_property
    def files(self) -> list[str]:
        return [path for path in project_files(self.root) if not is_output(path)]

    @cached_property
    def sources(self) -> list[str]:
        return [path for path in self.files if is_source(path) and not is_for_tests(path)]

    @cached_property
    def test_files(self) -> list[str]:
        return [path for path in self.files if is_source(path) and is_for_tests(path)]

    @cached_property
    def build(self) -> Build:
        """It may take the build tool a while."""
        return built(self.root, self.tool, self.files)

    def notices(self) -> list[str]:
        """Why the project's own build would not run the tests that are written for it."""
        has_junit5 = version_of("junit-jupiter-api", self.build.libraries)
        return [why] if has_junit5 and (why := self.tool.why_junit5_is_skipped(self.root)) else []

    def read(self, path: str) -> bytes:
        return content_of(self.root / path) or b""

    def outline(self, path: str) -> Outline:
        return outline_of(path, self.read(path))


def open_project(root: Path, settings: Settings) -> JvmProject:
    runtime.java_home()
    if (tool := build_tool(root, settings)) is None:
        raise UsageError(f"{root} has no pom.xml or Gradle build; pass the folder that has one as --root")
    return JvmProject(root.resolve(), settings, tool)

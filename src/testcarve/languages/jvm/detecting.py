"""Tells a Maven or Gradle project, and the parts of one, by the names of their files."""

import re
from pathlib import Path

from testcarve.project.settings import Settings

LANGUAGE = "jvm"
SOURCE = re.compile(r"(?<!-info)\.(java|kt)$")
BUILD_FILE = re.compile(
    r"(^|/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.properties|lombok\.config|(\.mvn|gradle|buildSrc)/.*)$"
)

_TOOLS = {
    "maven": ("pom.xml",),
    "gradle": ("settings.gradle.kts", "settings.gradle", "build.gradle.kts", "build.gradle"),
}
_OUTPUTS = {"maven": ("target",), "gradle": ("build", ".gradle", ".kotlin")}
_FOR_TESTS = re.compile(r"(^|/)src/(it|jmh|test\w*|\w+Test)/|^(?!.*\bsrc/main/)(.*/)?tests?/")
_NOT_THE_PROJECTS = re.compile(r"^(?!(.*/)?src/\w+/(java|kotlin)/)(.*/)?(target|build|\.gradle|\.kotlin|\.mvn)/")


def build_tool(root: Path, settings: Settings) -> str | None:
    found = [tool for tool, names in _TOOLS.items() if any((root / name).is_file() for name in names)]
    return settings.test.runner if settings.test.runner in found else next(iter(found), None)


def runs_on_jvm(root: Path, settings: Settings) -> bool:
    """Whether the project's suite does."""
    return settings.test.runner in ("auto", *_TOOLS) and build_tool(root, settings) is not None


def is_for_tests(path: str) -> bool:
    return bool(_FOR_TESTS.search(path))


def is_output(path: str) -> bool:
    """Of the build, in a project that does not have git ignore it."""
    return bool(_NOT_THE_PROJECTS.search(path))


def without_outputs(paths: list[str]) -> list[str]:
    """Less the folders that a build writes beside its own file. Unlike `is_output`, it is safe in any language."""
    tools = {name: tool for tool, names in _TOOLS.items() for name in names}
    parts = (path.rpartition("/") for path in paths)
    outputs = tuple(f"{at}{slash}{it}/" for at, slash, name in parts if name in tools for it in _OUTPUTS[tools[name]])
    return [path for path in paths if not path.startswith(outputs)]


def is_source(path: str) -> bool:
    return bool(SOURCE.search(path)) and not is_output(path) and not BUILD_FILE.search(path)

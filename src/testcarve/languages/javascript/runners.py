"""Runs files of tests with the project's own framework, and TypeScript's checker on them."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.project import NodeProject
from testcarve.model.errors import TestcarveError
from testcarve.project.files import content_of

_START_SECONDS = 120
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_TAP = re.compile(
    r"^ +(not )?ok \d+ - (.*?)( # SKIP.*)?$(?:\n +---(?:\n(?! +\.\.\.).*)*?\n +error: (?:\|-\n +)?(.*))?", re.MULTILINE
)
_TYPE_ERROR = re.compile(r"^(.+)\((\d+),\d+\): error (.*)", re.MULTILINE)


@dataclass
class Report:
    """Of one file."""

    outcomes: dict[str, str | None] = field(default_factory=dict)  # by title, why it fails
    said: str = ""  # by the runner, should the file not have loaded


def _as_jest(text: str) -> Iterator[tuple[str, str | None]]:
    for test in (test for file in json.loads(text)["testResults"] for test in file["assertionResults"]):
        yield (
            test["title"],
            None if test["status"] == "passed" else "".join(test["failureMessages"][:1]) or "it did not run",
        )


def _as_mocha(text: str) -> Iterator[tuple[str, str | None]]:
    report = json.loads(text)
    yield from ((test["title"], None) for test in report["passes"])
    yield from ((test["title"], test["err"].get("message") or "it fails") for test in report["failures"])


def _as_tap(text: str) -> Iterator[tuple[str, str | None]]:
    for failed, title, skipped, error in _TAP.findall(text):
        yield re.sub(r"\\(.)", r"\1", title), (error or "it fails") if failed or skipped else None


def _command(
    project: NodeProject, path: str, report: Path
) -> tuple[list[object], Callable[[str], Iterator[tuple[str, str | None]]]]:
    """Node's arguments. The options with which the project's own script loads its code are kept."""
    loaders = project.script.loaders()
    if not loaders and project.uses("tsx") and path.endswith("ts"):
        loaders = ["--import", "tsx"]
    if project.framework == "node:test":
        return [*loaders, "--test", "--test-reporter=tap", f"--test-reporter-destination={report}", path], _as_tap
    program = project.program(project.framework)
    if project.framework == "mocha":
        return [program, *loaders, "--exit", "--reporter=json", f"--reporter-option=output={report}", path], _as_mocha
    if project.framework == "vitest":
        return [program, "run", "--reporter=json", f"--outputFile={report}", "--coverage.enabled=false", path], _as_jest
    flags = [word for word in loaders if word.startswith("--experimental")]
    options = ["--json", f"--outputFile={report}", "--coverage=false", "--watchman=false", "--runInBand", "--forceExit"]
    return [*flags, program, *options, "--runTestsByPath", path], _as_jest


class Runner:
    def __init__(self, confinement: Confinement) -> None:
        self._confinement, self._project, self._sandbox = confinement, confinement.project, confinement.sandbox

    @contextmanager
    def holding(self, files: Mapping[str, bytes]) -> Iterator[None]:
        before = {path: content_of(self._sandbox.project / path) for path in files}
        try:
            self._put(files)
            yield
        finally:
            self._put(before)

    def run(self, path: str, tests: int, zone: str) -> Report:
        file = self._sandbox.temp / "report"
        file.unlink(missing_ok=True)
        arguments, read = _command(self._project, path, file)
        variables = {**self._project.script.variables, "TZ": zone, "CI": "1", "NO_COLOR": "1"}
        variables |= self._confinement.guard(variables.get("NODE_OPTIONS", ""))
        said = self._output(arguments, variables, _START_SECONDS + tests * self._project.settings.generate.timeout)
        text = (content_of(file) or b"").decode(errors="replace")
        outcomes = {title: why and _first_line(why) for title, why in read(text)} if text else {}
        return Report(outcomes, said + re.sub(r"\\n", "\n", text))

    def type_errors(self, paths: Sequence[str]) -> list[tuple[str, int, str]]:
        """Those of `tsc --strict` in these files, each with its path and line."""
        if not (paths and self._project.installed("typescript") and "tsconfig.json" in self._project.files):
            return []
        options = {
            "noEmit": True,
            "strict": True,
            "skipLibCheck": True,
            "composite": False,
            "incremental": False,
            "rootDir": ".",
        }
        declarations = [path for path in self._project.files if path.endswith(".d.ts")]
        settings = {
            "extends": "./tsconfig.json",
            "compilerOptions": options,
            "files": [*paths, *declarations],
            "include": [],
        }
        with self.holding({"tsconfig.carved.json": json.dumps(settings).encode()}):
            arguments = [self._project.program("typescript", "tsc"), "-p", "tsconfig.carved.json", "--pretty", "false"]
            said = self._output(arguments, {}, 5 * _START_SECONDS)
        return [(path, int(line), error) for path, line, error in _TYPE_ERROR.findall(said) if path in paths]

    def _output(self, arguments: Sequence[object], variables: Mapping[str, str], seconds: float) -> str:
        process = self._confinement.start(arguments, variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            return (
                process.communicate(timeout=seconds)[0]
                .decode(errors="replace")
                .replace(f"{self._sandbox.project}/", "")
            )
        except subprocess.TimeoutExpired:
            raise TestcarveError(
                f"{self._project.framework} did not end in the sandbox; raise generate.timeout"
            ) from None
        finally:
            self._sandbox.stop(process)

    def _put(self, files: Mapping[str, bytes | None]) -> None:
        for path, content in files.items():
            file = self._sandbox.project / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True) if content is None else file.write_bytes(content)


def why_unloaded(report: Report) -> str:
    lines = [line.strip("#● ") for line in _COLOURS.sub("", report.said).splitlines() if line.strip()]
    telling = (line for line in lines if re.search(r"Error\b|Cannot |No test|not found|Failed to", line))
    return next(telling, lines[0] if lines else "it said nothing")[:300]


def _first_line(text: str) -> str:
    return _COLOURS.sub("", text).strip().partition("\n")[0]

"""The command that starts each runner with its adapter in it."""

import glob
import os
import re
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.confinement import Confinement
from testcarve.languages.javascript.detecting import NATIVE, SOURCE, TEST_FILE
from testcarve.languages.javascript.project import NodeProject
from testcarve.model.impact import Plan

_CHECKS = re.compile(r"--((collect-?[cC]|c)overage|typecheck)")
_PATTERN = re.compile(r"[*?\[]")
_OF_A_PATTERN = re.compile(r"([][(){}*?!+@|\\])")


class Start(NamedTuple):
    project: NodeProject
    arguments: Sequence[str]  # the user's
    spared: Sequence[str]  # files of tests that need not be loaded
    tests: Collection[str] = ()  # if there are any, only these tests or files run, and nobody reads what it prints


def only(project: NodeProject, tests: Collection[str], arguments: Sequence[str] = ()) -> Start:
    files = {test.partition("::")[0] for test in tests}
    others = [path for path in project.files if SOURCE.search(path) and TEST_FILE.search(path) and path not in files]
    return Start(project, arguments, others, tests)


def start_confined(
    confinement: Confinement, start: Start, folder: Path, given: Mapping[str, str], **more: Any
) -> subprocess.Popen[bytes]:
    """`given` are its variables, with a NODE_OPTIONS."""
    sandbox, nowhere = confinement.sandbox, subprocess.DEVNULL
    plan = Plan({test: 0 for test in start.tests if "::" in test}, [test for test in start.tests if "::" not in test])
    places = {"root": os.path.join(sandbox.project, ""), "cache": str(folder), "runtime": ""}
    own = variables(start, folder, plan, given["NODE_OPTIONS"], **places, **more)
    return confinement.start(command(start), {**given, **own}, stdout=nowhere, stderr=nowhere)


def command(start: Start) -> list[str]:
    """Node's arguments."""
    return [*start.project.script.node_options, *map(str, _WORDS[start.project.framework](start))]


def variables(start: Start, folder: Path, plan: Plan, options: str, **more: Any) -> dict[str, str]:
    """Writes the tracker's settings into the folder. `options` are those of NODE_OPTIONS so far."""
    project = start.project
    settings = {
        "runner": "" if project.framework == NATIVE else str(project.installed(project.framework)),
        "spared": start.spared,
        "secret_names": project.settings.privacy.secret_names,
    }
    of_the_script = project.script.variables.get("NODE_OPTIONS", "")
    (folder / "children").mkdir()
    (folder / "plan.json").write_bytes(msgspec.json.encode(plan))
    (folder / "tracker.json").write_bytes(msgspec.json.encode(settings | more))
    return {
        **project.script.variables,
        "NODE_OPTIONS": runtime.preloading(runtime.TRACKER, f"{options} {of_the_script}"),
        "TESTCARVE_NODE_SUITE": str(folder / "tracker.json"),
        "TESTCARVE_NODE_STARTED": "",
        "TESTCARVE_NODE_CONTEXTS": "null",
    }


def _jest(start: Start) -> list[object]:
    own = [f"--testRunner={runtime.ADAPTERS / 'jest.cjs'}"]
    own += [f"--filter={runtime.ADAPTERS / 'jestFilter.cjs'}", "--passWithNoTests"] * bool(start.spared)
    own += ["--ci", "--watchman=false", "--forceExit"] * bool(start.tests)
    return [start.project.program("jest"), *_less_checks(start), *start.arguments, *own, *_no_coverage(start, "")]


def _vitest(start: Start) -> list[object]:
    words = [*_less_checks(start), *start.arguments, *_no_coverage(start, ".enabled")]
    shown = [] if any(word.startswith("--reporter") for word in words) else ["--reporter=default"]
    own = [f"--reporter={runtime.ADAPTERS / 'vitestReporter.mjs'}"]
    own += ("--exclude=" + _OF_A_PATTERN.sub(r"\\\1", path) for path in start.spared)
    own += ["--passWithNoTests"] * bool(start.spared)
    return [start.project.program("vitest"), "run", *words, *shown, *own]


def _mocha(start: Start) -> list[object]:
    own = [f"--require={runtime.ADAPTERS / 'mocha.cjs'}", *["--exit"] * bool(start.tests)]
    return [start.project.program("mocha"), *start.project.script.arguments, *start.arguments, *own]


def _native(start: Start) -> list[object]:
    """Options have to come before files. Before version 21, Node leaves patterns to the shell."""
    project, words = start.project, list(start.project.script.arguments)
    loaders = ["--import", "tsx"] * (project.uses("tsx") and not project.script.loaders())
    expanded = [
        path
        for word in words
        for path in (_PATTERN.search(word) and sorted(glob.glob(word, root_dir=project.root, recursive=True))) or [word]
    ]
    named = {
        word
        for before, word in zip(["", *expanded], expanded, strict=False)
        if (project.root / word).exists() and not re.fullmatch(r"-r|--(import|require|.*loader|env-file)", before)
    }
    has_own = any((project.root / word).exists() for word in start.arguments)
    files = [] if has_own else [path for path in expanded if path in named]
    asked = sorted({test.partition("::")[0] for test in start.tests})
    wanted = asked or [path for path in files if path not in start.spared] or files[:1]
    return [*loaders, "--test", *(word for word in expanded if word not in named), *start.arguments, *wanted]


def _less_checks(start: Start) -> list[str]:
    """The script's arguments, but for those that check something other than tests."""
    return [word for word in start.project.script.arguments if not _CHECKS.match(word)]


def _no_coverage(start: Start, field: str) -> list[str]:
    """The runner's own would count the probes, and miss its thresholds when only some tests run."""
    return [] if any("overage" in word for word in start.arguments) else [f"--coverage{field}=false"]


_WORDS: dict[str, Callable[[Start], list[object]]] = {
    "jest": _jest,
    "vitest": _vitest,
    "mocha": _mocha,
    NATIVE: _native,
}

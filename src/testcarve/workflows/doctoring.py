"""Say what was detected, what is missing, and the fix. Nothing is written to the project."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from testcarve.languages.javascript import launching as javascript
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.project import open_project as open_node_project
from testcarve.languages.jvm import launching as jvm
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.project import open_project as open_jvm_project
from testcarve.languages.jvm.runtime import java_home
from testcarve.languages.jvm.sources import source_index
from testcarve.languages.python.interpreter import find_interpreter
from testcarve.languages.python.launching import LANGUAGE, python_sources, recorded_files
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.spelling_fields import missing_in_recordings
from testcarve.languages.python.stack import detect_stack
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.languages.python.trying import recorder_problem, worker_problem
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.project.files import project_files
from testcarve.project.settings import Settings, load_settings, user_settings_file
from testcarve.project.temporary import temporary_folder
from testcarve.record.reading import last_executable, read_evidence
from testcarve.store.database import DamagedError, Database
from testcarve.store.store import Store, database_path, trace_folders, traces_folder
from testcarve.verify.sandbox import detect

_BUBBLEWRAP = "install bubblewrap (Linux) and allow user namespaces"
_RECORD = "run `testcarve record -- CMD`"
_TRACE_TROUBLE = "trace "  # how the notices about a trace file itself start


class Finding(Struct, frozen=True):
    """A `problem` stops the main job. A `warning` makes it do less, or less safely."""

    topic: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    fix: str | None = None


class Diagnosis(Struct, frozen=True):
    findings: list[Finding]
    exit_status: int


def doctor(root: Path) -> Diagnosis:
    findings, is_misconfigured = [Finding("root", "ok", str(root))], False

    def refused(topic: str, error: TestcarveError) -> None:
        nonlocal is_misconfigured
        is_misconfigured |= isinstance(error, UsageError) and (topic != "interpreter" or bool(settings.generate.python))
        findings.append(_problem(topic, error))

    settings = Settings()
    try:
        settings = load_settings(root)
        findings.append(Finding("settings", "ok", ", ".join(_settings_sources(root)) or "none; the defaults apply"))
    except UsageError as error:
        refused("settings", error)

    scripts, classes = javascript.recorded_files(root, settings), jvm.recorded_files(root, settings)
    has_python = not (scripts or classes) or any(path.endswith(".py") for path in recorded_files(root, settings))
    topic, project = "interpreter", None
    try:
        if has_python:
            files, generate = project_files(root), settings.generate
            interpreter = find_interpreter(root, last_executable(traces_folder(root), LANGUAGE), generate.python)
            version = ".".join(map(str, interpreter.version))
            findings.append(Finding(topic, "ok", f"CPython {version} at {interpreter.path}"))
            topic = "framework"
            stack = detect_stack(root, files, interpreter, generate.framework, generate.test_dir)
            project = PythonProject(root, settings, files, interpreter, stack)
            findings += _conventions(project)
        topic = "Node"
        findings += _node(open_node_project(root, settings), scripts) if scripts else []
        topic = "JVM"
        findings += _jvm(open_jvm_project(root, settings), classes) if classes else []
    except UsageError as error:
        refused(topic, error)

    findings += [*[_sources(root, settings)] * has_python, sandbox := _sandbox(settings)]
    is_misconfigured |= findings[-2].status == "problem" and bool(settings.record.include or settings.record.exclude)
    findings += _trials(project, can_start_worker=sandbox.status != "problem") if has_python else []
    try:
        findings += _store(root, settings)
    except TestcarveError as error:
        findings.append(_problem("store", error))
    is_stopped = any(finding.status == "problem" for finding in findings)
    return Diagnosis(findings, UsageError.exit_status if is_misconfigured else TestcarveError.exit_status * is_stopped)


def _problem(topic: str, error: TestcarveError) -> Finding:
    """An error names its cause, and then the next step."""
    cause, _, fix = str(error).rpartition("; ")
    return Finding(topic, "problem", cause or fix, fix if cause else None)


def _settings_sources(root: Path) -> Iterator[str]:
    if user_settings_file().is_file():
        yield str(user_settings_file())
    if ToolSettings(root).get("pyproject.toml", "tool", "testcarve") is not None:
        yield "pyproject.toml"
    if (root / "testcarve.toml").is_file():
        yield "testcarve.toml"
    sections = tuple(f"TESTCARVE_{section.upper()}_" for section in Settings.__struct_fields__)
    yield from sorted(name for name, value in os.environ.items() if name.startswith(sections) and value.strip())


def _conventions(project: PythonProject) -> Iterator[Finding]:
    stack, interpreter = project.stack, project.interpreter
    if "pytest" in interpreter.packages or project.settings.generate.framework == "unittest":
        yield Finding("framework", "ok", stack.framework)
    else:
        fix = f"for pytest tests, install pytest for {interpreter.path}"
        yield Finding("framework", "warning", "unittest, since pytest is not installed", fix)
    is_new = "" if (project.root / stack.test_dir).is_dir() else " (to be made)"
    yield Finding(
        "test folder", "ok", f"{stack.test_dir or '.'}{is_new}, with files like {stack.file_pattern.format('app')}"
    )
    yield Finding("import roots", "ok", ", ".join(folder or "." for folder in stack.source_roots))
    editable = ", ".join(folder.relative_to(project.root).as_posix() for folder in interpreter.editable_roots)
    yield Finding("editable install", "ok", f"of {editable}" if editable else "none")
    width = f"{stack.line_length} columns"
    if stack.formatter == "black" and "black" not in interpreter.packages:
        detail = f"black is set up but not installed, so the bundled ruff imitates it, at {width}"
        yield Finding("formatter", "warning", detail, f"install black for {interpreter.path}")
    else:
        yield Finding("formatter", "ok", f"{stack.formatter or 'none, so the bundled ruff'}, at {width}")


def _node(project: NodeProject, scripts: list[str]) -> Iterator[Finding]:
    if project.framework != "node:test":
        project.program(project.framework)
    files = _some(len(scripts), "JavaScript or TypeScript file")
    yield Finding("Node", "ok", f"{project.node}, with {project.framework}; {files} would be recorded")


def _jvm(project: JvmProject, classes: list[str]) -> Iterator[Finding]:
    """It does not build the project, which would write to it."""
    home, files = java_home(), _some(len(classes), "Java or Kotlin file")
    with temporary_folder() as temp:
        tool = project.tool.test_command(project.root, temp, False)[0]
    if not shutil.which("javac", path=home / "bin"):
        raise UsageError(f"the Java at {home} has no compiler; set JAVA_HOME to a JDK")
    yield Finding("JVM", "ok", f"{home}, with {project.tool.NAME} at {tool}; {files} would be recorded")
    for problem in source_index(project.root, classes)[1]:
        yield Finding(
            "sources", "warning", f"{problem}, so it would not be recorded", "correct it, or report it if it compiles"
        )


def _sources(root: Path, settings: Settings) -> Finding:
    if number := sum(path.endswith(".py") for path in recorded_files(root, settings)):
        return Finding("sources", "ok", f"{_some(number, 'Python file')} would be recorded")
    fix = "check record.include and record.exclude, or pass --root"
    if python_sources(root, settings):
        return Finding(
            "sources", "warning", "only scripts without .py would be recorded, and no test can import one", fix
        )
    return Finding("sources", "problem", "no Python file would be recorded", fix)


def _sandbox(settings: Settings) -> Finding:
    mode, weaker = settings.generate.sandbox, "only the guard inside the process holds, and native code can pass it"
    if mode == "off":
        return Finding("OS sandbox", "warning", f"turned off, so {weaker}", 'set generate.sandbox to "auto"')
    if kind := detect():
        return Finding("OS sandbox", "ok", kind)
    if mode == "require":
        fix = f'{_BUBBLEWRAP}, or set generate.sandbox to "auto"'
        return Finding("OS sandbox", "problem", "one is required, and none works here", fix)
    return Finding("OS sandbox", "warning", f"none works here, so {weaker}", _BUBBLEWRAP)


def _trials(project: PythonProject | None, can_start_worker: bool) -> Iterator[Finding]:
    untried = Finding("recorder", "warning", "not tried", "mend the problems above, and run this again")
    if project is None:
        yield from (untried, replace(untried, topic="worker"))
        return
    with temporary_folder() as temp:
        if problem := recorder_problem(project, temp):
            fix = "use a CPython 3.10 to 3.14 that has ctypes; one built from source needs libffi's headers"
            yield Finding("recorder", "problem", problem, fix)
        else:
            yield Finding("recorder", "ok", "it recorded a tiny program")
        if not can_start_worker:
            yield replace(untried, topic="worker")
        elif problem := worker_problem(project, temp):
            python, framework = project.interpreter.path, project.stack.framework
            fix = f"check that {python} can import {framework}"
            yield Finding("worker", "problem", problem, fix)
        else:
            yield Finding("worker", "ok", "it ran a tiny test in a scratch copy")


def _store(root: Path, settings: Settings) -> Iterator[Finding]:
    folder = root / ".testcarve"
    holder = folder if os.path.lexists(folder) else root
    if not holder.is_dir() or not os.access(holder, os.W_OK):
        fix = "check the permissions" if holder.is_dir() else "remove it"
        yield Finding("store", "problem", f"{holder} is no folder that can be written to", fix)
        return
    folders = trace_folders(root)
    if (database := database_path(root)).exists():
        try:
            with Store(root, Database(database)) as store:
                store.check()
                folders = sorted({*folders, *(store.trace_folder(recording.id) for recording in store.recordings())})
        except DamagedError as error:
            fix = "the next record, flows or generate leaves it as it is, and goes on in a new one with the traces"
            yield Finding("store", "warning", f".testcarve/{database.name} is damaged ({error.detail})", fix)
        else:
            size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
            yield Finding("store", "ok", f".testcarve, {size / 2**20:.1f} MB")
    elif folders:
        fix = "the next record, flows or generate makes it anew from the traces"
        yield Finding("store", "warning", ".testcarve/store.sqlite is missing", fix)
    else:
        yield Finding("store", "ok", "none yet; the first recording makes .testcarve")
    if not folders:
        yield Finding("recordings", "ok", "none yet", f"{_RECORD}, or `testcarve generate -- CMD`")
        return
    evidence = read_evidence(root, folders)
    usable = _some(sum(len(process.calls) for process in evidence.processes), "usable call")
    yield Finding("recordings", "ok", f"{len(folders)}, with {usable} of {_some(len(evidence.counts), 'function')}")
    for cause, fix in missing_in_recordings(settings.generate.spellings, evidence):
        yield Finding("spellings", "warning", cause, fix)
    if evidence.changed:
        detail = (
            f"{_some(len(evidence.changed), 'function')} changed after being recorded, such as {min(evidence.changed)}"
        )
        yield Finding("stale recordings", "warning", detail, f"{_RECORD} again")
    damage = [notice for notice in evidence.notices if notice.startswith(_TRACE_TROUBLE)]
    damage += [f"the traces of recording {traces.name} are missing" for traces in folders if not traces.is_dir()]
    for notice in damage:
        yield Finding("damaged traces", "warning", notice, f"{_RECORD} again, for what was lost")


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

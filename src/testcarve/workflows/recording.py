"""Record a command."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from testcarve.languages.javascript import launching as javascript
from testcarve.languages.javascript import runtime
from testcarve.languages.jvm import launching as jvm
from testcarve.languages.jvm import runtime as jvm_runtime
from testcarve.languages.python.launching import VARIABLES, python_sources
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.settings import Settings, load_settings
from testcarve.record.launch import run_command
from testcarve.record.tally import Tally
from testcarve.store import Store
from testcarve.workflows.progress import Progress, silent
from testcarve.workflows.recorders import recorder_variables
from testcarve.workflows.waiting import Awaited, awaited, stop_waiting

_LAUNCHERS = {
    "JVM": re.compile(r"java|kotlin|mvnw?|gradlew?"),
    "Node": re.compile(r"node|np[mx]|pnpm|yarn|tsx|ts-node"),
    "Python": re.compile(r"python[\d.]*|pytest"),
}
_NOT_LOADED = {
    "JVM": f"no JVM loaded the recorder. It needs {jvm_runtime.OPTIONS}; pass that on, or join the JVM with --pid",
    "Node": "no Node process loaded the recorder. It needs NODE_OPTIONS and TESTCARVE_*; pass them on",
    "Python": (
        f"no Python process loaded the recorder. It needs {', '.join(VARIABLES)}, which python -I, -E and -S "
        "ignore and which tox, sudo and containers drop: pass them on with pass_env, --preserve-env or -e, "
        "and in a container mount the project and testcarve at the same paths"
    ),
}


class Recorded(Struct, frozen=True):
    recording: str | None  # None if it was empty, and so was not kept
    exit_status: int  # negative for a signal
    seconds: float
    calls: int
    calls_exact: bool  # otherwise there were at least that many
    calls_kept: int
    functions: int
    processes: int
    notices: tuple[str, ...]
    problem: str | None  # why nothing was recorded
    requests: int = 0  # that were kept


class Run(Struct, frozen=True):
    """How a recording was filled."""

    exit_status: int | None  # None where it was no command
    seconds: float
    why_empty: str  # should it be
    notices: Sequence[str] = ()


Fill = Callable[[dict[str, str], Tally], Run]  # it gets the recorder's variables


def record(
    root: Path,
    command: Sequence[str],
    progress: Progress = silent,
    *,
    keep_stdout: bool = False,
    focus: Focus = EVERYTHING,
) -> Recorded:
    """With `keep_stdout`, the command's standard output goes to standard error."""
    settings = load_settings(root)

    def run(variables: dict[str, str], tally: Tally) -> Run:
        status, seconds = run_command(
            command, variables, lambda: progress("recording", tally.catch_up(), 0), sys.stderr if keep_stdout else None
        )
        is_empty = not (tally.catch_up() or tally.requests)
        return Run(status, seconds, _why_empty(root, settings, tally, command, status, focus) if is_empty else "")

    return keep_recording(root, settings, _without_arguments(command), focus, run)


def keep_recording(
    root: Path, settings: Settings, label: Sequence[str], focus: Focus, fill: Fill, awaits: bool = True
) -> Recorded:
    """Without `awaits`, the rare branches that an earlier recording lost are left to the next."""
    with Store.open(root) as store:
        recording = store.begin_recording(label, _working_folder(root))
        folder = store.trace_folder(recording.id)
        tally, rare = Tally(folder), awaited(store) if awaits and focus == EVERYTHING else {}
        try:
            run = fill(recorder_variables(root, settings, folder, store.cache_folder, rare, focus), tally)
        except BaseException:
            store.drop_recording(recording.id)
            raise
        return finish_recording(store, settings, tally, run, rare)


def finish_recording(store: Store, settings: Settings, tally: Tally, run: Run, rare: Awaited) -> Recorded:
    """An empty one is not kept."""
    id = tally.folder.name
    store.finish_recording(id, run.exit_status, run.seconds)
    kept, (counts, is_exact), failures = tally.catch_up(), tally.counts(), failures_in(tally.folder)
    is_empty = not (kept or tally.requests or tally.observed)
    problem = f"no calls recorded: {failures[0] if failures else run.why_empty}" if is_empty else None
    if problem:
        store.drop_recording(id)
    if rare.keys() & counts.keys():
        stop_waiting(store, rare, id)
    store.prune(settings.record.max_age_days, settings.record.max_store_megabytes)
    mended = store.take_notices()
    return Recorded(
        recording=None if problem else id,
        exit_status=run.exit_status or 0,
        seconds=round(run.seconds, 3),
        calls=counts.total(),
        calls_exact=is_exact,
        calls_kept=kept,
        functions=len(counts),
        processes=tally.processes,
        notices=(*mended, *run.notices, *tally.notices, *(failures if kept else ())),
        problem=problem,
        requests=tally.requests,
    )


def recording_variables(root: Path, focus: Focus = EVERYTHING) -> tuple[dict[str, str], list[str]]:
    """Starts a recording, which every program started with these variables adds to. Also gives notices."""
    with Store.open(root) as store:
        recording = store.begin_recording(["(a launch of your own)"], _working_folder(root))
        folder, rare = store.trace_folder(recording.id), awaited(store) if focus == EVERYTHING else {}
        variables = recorder_variables(root, load_settings(root), folder, store.cache_folder, rare, focus)
        stop_waiting(store, rare, recording.id)
        return variables, store.take_notices()


def calls_so_far(tally: Tally, focus: Focus) -> int:
    """For a live count: of the functions in focus, or of those that were kept for passing its line."""
    kept = tally.catch_up()
    return kept if focus.through else calls_in(tally.counts()[0], focus)


def calls_in(counts: Mapping[str, int], focus: Focus) -> int:
    def is_wanted(symbol: str) -> bool:
        path, _, name = symbol.partition("::")
        within = (own for place, own in focus.targets if f"{path}/".startswith(f"{place}/" if place else ""))
        return not focus.targets or any(not own or f"{name}.".startswith(f"{own}.") for own in within)

    return sum(calls for symbol, calls in counts.items() if is_wanted(symbol))


def why_none_wanted(focus: Focus, tally: Tally) -> str:
    """Why a recording with a focus is empty, although files of the project were loaded."""
    if focus.through is None:
        return "no function of --target was called, or none of its calls ended; record a run that uses it"
    path, line = focus.through
    if path not in tally.sources:
        return f"nothing passed {path}:{line}, as that file was never loaded; record a run that uses it"
    condition = " while --when was true; loosen that, or" if focus.when else ";"
    return f"nothing passed {path}:{line}{condition} record a run that gets there"


def _without_arguments(command: Sequence[str]) -> list[str]:
    """Arguments may hold secrets. The trace has them, redacted."""
    return [os.path.basename(command[0])]


def _working_folder(root: Path) -> Path:
    return Path.cwd() if Path.cwd().is_relative_to(root) else root


def failures_in(folder: Path) -> list[str]:
    """Why the recorder did not start, in the processes where it did not."""
    file = folder / "failures.txt"
    return list(dict.fromkeys(file.read_text("utf-8", "replace").splitlines())) if file.exists() else []


def _why_empty(root: Path, settings: Settings, tally: Tally, command: Sequence[str], status: int, focus: Focus) -> str:
    programs = {os.path.basename(part) for part in command}
    if "tox" in programs:
        return (
            "tox drops the recorder's variables; add `pass_env = PYTHONPATH, TESTCARVE_*` under [testenv], "
            "and install the project with `package = editable`"
        )
    sources = {
        "JVM": jvm.recorded_files(root, settings),
        "Node": javascript.recorded_files(root, settings),
        "Python": python_sources(root, settings),
    }
    named = [platform for platform, names in _LAUNCHERS.items() if any(map(names.fullmatch, programs))]
    if "JVM" in named and not sources["JVM"]:
        return f"{root} has no pom.xml or Gradle build with sources to record; pass the folder that has one as --root"
    if named == ["Node"] and not (sources["Node"] or tally.programs):
        return f"{root} has no package.json with sources to record; add one, or pass the folder that has one as --root"
    if not any(sources.values()):
        if settings.record.include or settings.record.exclude:
            return f"record.include and record.exclude leave no source under {root}; check them, or pass --root"
        return f"{root} has no source to record, besides tests and what git ignores; pass the project as --root"
    present = [platform for platform, files in sources.items() if files]
    expected = [platform for platform in present if platform in named] or present
    if "JVM" in expected and not jvm_runtime.is_built():
        return jvm_runtime.NOT_BUILT
    if expected == ["Node"] and not runtime.is_built():
        return runtime.NOT_BUILT
    if not tally.programs:
        if status and expected == ["Node"]:
            return "the command failed before Node ran any code, as when package.json is broken; mend that first"
        return "; and ".join(_NOT_LOADED[platform] for platform in expected)
    if focus != EVERYTHING and tally.sources:
        return why_none_wanted(focus, tally)
    if status:
        return "the command failed before it called any function of the project; mend that, and record again"
    if not tally.sources:
        ran = next((arguments[0] for arguments in tally.programs if arguments), command[0])
        return f"{ran} loaded no file of the project at {root}; pass --root, or check record.include and record.exclude"
    return f"{', '.join(list(tally.sources)[:3])} ran, but no function in it was called; only functions can be tested"

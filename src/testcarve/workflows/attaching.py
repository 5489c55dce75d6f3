"""Record a process that is running already."""

from pathlib import Path

from msgspec import Struct

from testcarve.languages.javascript import attaching as node
from testcarve.languages.jvm import attaching as jvm
from testcarve.languages.processes import Running, process_of, processes
from testcarve.languages.python.attach import processes as python
from testcarve.model.errors import UsageError
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.settings import load_settings
from testcarve.record.tally import Tally
from testcarve.workflows.attaching_jvm import JvmVisit
from testcarve.workflows.attaching_node import NodeVisit
from testcarve.workflows.attaching_python import PythonVisit
from testcarve.workflows.progress import Listener
from testcarve.workflows.recording import Recorded, Run, calls_so_far, keep_recording, why_none_wanted
from testcarve.workflows.visiting import tell_focus

_RUNTIMES = {"Node": node.recognise, "Java": jvm.recognise, "Python": python.recognise}


class Request(Struct, frozen=True):
    pid: int
    seconds: float | None = None
    focus: Focus = EVERYTHING


def candidates(root: Path) -> list[Running]:
    """Those of the project come first. Editors and their tools run on Node, so only the project's are listed."""
    names = load_settings(root).privacy.secret_names
    found = [*processes(root, names, python.recognise), *processes(root, names, jvm.recognise)]
    found += (each for each in processes(root, names, node.recognise) if each.in_project)
    return sorted(found, key=lambda process: (not process.in_project, process.pid))


def attach(root: Path, request: Request, listener: Listener) -> Recorded:
    """Joins the process and its descendants in the same language, as a server's workers are."""
    settings = load_settings(root)
    found = (
        (name, each) for name, recognise in _RUNTIMES.items() if (each := process_of(request.pid, root, recognise))
    )
    runtime, named = next(found, ("", None))
    if named is None:
        raise UsageError(
            f"process {request.pid} is not a running Python, Node or JVM; `testcarve record --list` shows those"
        )
    family = [named, *processes(root, (), _RUNTIMES[runtime], named.pid)]
    if not any(process.way for process in family):
        version = f" ({runtime} {named.version})" if named.version else ""
        raise UsageError(f"cannot join process {named.pid}{version}: {named.obstacle}")

    def fill(variables: dict[str, str], tally: Tally) -> Run:
        visit = (
            PythonVisit(variables, family, listener)
            if runtime == "Python"
            else (NodeVisit if runtime == "Node" else JvmVisit)(variables, tally.folder, family, listener)
        )
        try:
            visit.wake()
            if runtime == "Java":
                tell_focus(request.focus, listener)
            seconds = visit.stay(request.seconds, lambda: calls_so_far(tally, request.focus))
        finally:
            notices = visit.leave()
        tally.catch_up()
        return Run(None, seconds, _why_empty(root, request, tally), notices)

    return keep_recording(root, settings, [f"(process {named.pid})"], request.focus, fill)


def _why_empty(root: Path, request: Request, tally: Tally) -> str:
    if not tally.sources:
        return (
            f"process {request.pid} has loaded no file of the project at {root}; "
            "pass --root, or check record.include and record.exclude"
        )
    if request.focus != EVERYTHING:
        return why_none_wanted(request.focus, tally)
    return f"no call of the project's began and ended in process {request.pid} meanwhile; use it while it is joined"

"""Record a JVM on any host, through the port on which its debugger listens."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from testcarve.languages.jvm import launching, runtime
from testcarve.languages.jvm.attaching import Debugging
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.settings import load_settings
from testcarve.project.temporary import temporary_folder
from testcarve.record.tally import Tally
from testcarve.workflows.importing import import_recording
from testcarve.workflows.progress import Listener
from testcarve.workflows.recording import Recorded, calls_so_far, failures_in, why_none_wanted
from testcarve.workflows.visiting import stay_with, tell_focus


class Request(Struct, frozen=True):
    host: str
    port: int
    seconds: float | None = None
    focus: Focus = EVERYTHING


def request_for(address: str, seconds: float | None, focus: Focus) -> Request:
    found = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if found is None or not 0 < int(found[2]) < 2**16:
        raise UsageError(f"--jdwp takes a host and a port, as in localhost:5005, and {address!r} is not that")
    return Request(found[1], int(found[2]), seconds, focus)


def record_over_jdwp(root: Path, request: Request, listener: Listener) -> Recorded:
    """What comes back is as untrusted as any imported recording."""
    runtime.java_home()
    with temporary_folder() as temp:
        tally, address = Tally(temp), f"{request.host}:{request.port}"
        if not launching.recorder_variables(root, load_settings(root), tally.folder, request.focus):
            raise UsageError(f"{root} has no classes to record; run this in the folder of the pom.xml or Gradle build")
        visit = Debugging(
            request.host, request.port, tally.folder / launching.SETTINGS, launching.condition_of(request.focus)
        )
        try:
            tell_focus(request.focus, listener)
            seconds = stay_with(
                f"the JVM at {address}",
                request.seconds,
                listener,
                visit.is_alive,
                lambda: calls_so_far(tally, request.focus),
            )
        finally:
            trouble = visit.leave()
        launching.switch_off(tally.folder)
        (tally := Tally(tally.folder)).catch_up()
        if not tally.sources:
            usual = f"the JVM at {address} has loaded no class of the project at {root}"
            raise TestcarveError(f"no calls recorded: {trouble or [*failures_in(tally.folder), usual][0]}")
        recorded = import_recording(root, tally.folder, [])
    why = "use the program while it is joined" if request.focus == EVERYTHING else why_none_wanted(request.focus, tally)
    notices = (*recorded.notices, *[f"the stay ended early: {trouble}"] * bool(trouble))
    return replace(
        recorded, seconds=round(seconds, 3), problem=recorded.problem and f"no calls recorded: {why}", notices=notices
    )

"""Record a process on any host, through the port on which its debugger listens."""

import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from testcarve.languages.javascript.remote import RemoteNode
from testcarve.languages.jvm.detecting import runs_on_jvm
from testcarve.languages.python.attach.remote import RemoteRecorder
from testcarve.model.errors import TestcarveError
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.settings import load_settings
from testcarve.project.temporary import temporary_folder
from testcarve.workflows import debugging
from testcarve.workflows.importing import export_kit, import_recording
from testcarve.workflows.progress import Listener
from testcarve.workflows.recording import Recorded, calls_in

_POLL_SECONDS = 0.5


class Request(Struct, frozen=True):
    host: str
    port: int
    focus: Focus = EVERYTHING


def record_remotely(root: Path, request: Request, listener: Listener) -> Recorded:
    """What comes back is as untrusted as any imported recording."""
    if runs_on_jvm(root, load_settings(root)):
        return debugging.record_over_jdwp(
            root, debugging.Request(request.host, request.port, None, request.focus), listener
        )
    with temporary_folder() as temp:
        kit, traces = temp / "kit", temp / "traces"
        programs = [program for program, *_ in export_kit(root, kit, request.focus)]
        # Asking the port which debugger listens would use up debugpy's one connection.
        is_node = "node" in programs and (request.focus != EVERYTHING or "python" not in programs)
        with (RemoteNode if is_node else RemoteRecorder)(request.host, request.port) as recorder:
            remote_root, part = recorder.begin(kit)
            started = time.monotonic()
            listener.tell(f"joined the process at {request.host}:{request.port}, whose project is in {remote_root}")
            while not listener.wants_to_stop():
                listener.progress(
                    "recording", calls_in({part + s: n for s, n in recorder.counts().items()}, request.focus), 0
                )
                time.sleep(_POLL_SECONDS)
            seconds = time.monotonic() - started
            _fetch_traces(recorder, traces)
        if not any(traces.iterdir()):
            raise TestcarveError("no calls recorded: the process wrote no trace; see its own output")
        recorded = import_recording(root, traces, [f"{remote_root}={root / part}"] if part else [])
    problem = recorded.problem and "no calls recorded: use the process while it is joined"
    return replace(recorded, seconds=round(seconds, 3), problem=problem)


def _fetch_traces(recorder: RemoteNode | RemoteRecorder, folder: Path) -> None:
    folder.mkdir()
    for number, name in enumerate(recorder.end()):
        with (folder / (Path(name).name or str(number))).open("wb") as file:
            while part := recorder.read(name, file.tell()):
                file.write(part)

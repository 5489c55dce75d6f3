"""Runs a command under the recorder, at a terminal."""

from __future__ import annotations

import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from testcarve.cli import output, reports
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError

if TYPE_CHECKING:
    from testcarve.model.focus import Focus
    from testcarve.workflows.recording import Recorded


def record(root: Path, command: Sequence[str], as_json: bool, focus: Focus | None = None) -> Recorded:
    from testcarve.model.focus import EVERYTHING
    from testcarve.workflows import recording

    with output.call_counter() as progress:
        return recording.record(root, command, progress, keep_stdout=as_json, focus=focus or EVERYTHING)


def record_and_exit(root: Path, command: Sequence[str], as_json: bool) -> NoReturn:
    report_and_exit(record(root, command, as_json), as_json)


def report_and_exit(recorded: Recorded, as_json: bool, is_focused: bool = False, is_import: bool = False) -> NoReturn:
    output.tell_notices(recorded.notices)
    summary = reports.recorded_line(recorded)
    if is_import:  # how long that took says nothing
        summary = re.sub(r" in [\d.]+ s", "", summary.replace("recorded", "imported", 1))
    output.tell(f"testcarve: {recorded.problem}" if recorded.problem else summary)
    if is_focused and not recorded.problem:
        output.tell(f"kept       {count(recorded.calls_kept, 'call')}")
    if as_json:
        output.print_json(recorded)
    _exit_like(recorded.exit_status or (TestcarveError.exit_status if recorded.problem else 0))


def _exit_like(status: int) -> NoReturn:
    """A program that a signal ended has no exit status, so we end by the same signal."""
    gc.freeze()  # collecting on the way out would only add to the cost of recording
    if status < 0:
        sys.stdout.flush()
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)

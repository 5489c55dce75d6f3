"""A recording that stays open while an editor starts programs, stops in debuggers and runs tasks."""

import os
import re
import time
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import msgspec
from msgspec.structs import replace

from testcarve.languages.python.borrowing import Redactor, Trace
from testcarve.languages.python.failures.literals import new_redactor
from testcarve.languages.python.failures.locating import Locator
from testcarve.languages.python.launching import SEARCH_PATHS, switch_off, watch_over
from testcarve.languages.python.project import PythonProject, open_project
from testcarve.languages.python.project_secrets import learn_from_files
from testcarve.languages.python.unrecorded.stops import Glimpse, glimpse
from testcarve.model.digests import content_digest
from testcarve.model.focus import Focus
from testcarve.model.trace import FORMAT, Call, Flow, Header, Record, Source, Stop
from testcarve.model.values import Instance, rewrite
from testcarve.project.files import is_foreign_folder
from testcarve.project.settings import load_settings
from testcarve.record.tally import Tally
from testcarve.store import Store
from testcarve.workflows.recorders import recorder_variables
from testcarve.workflows.recording import Recorded, Run, calls_so_far, finish_recording

_ALLOWED = "recording_allowed"
_LONGEST_VALUE = 2000
_OPTION = re.compile(r"""['"]--?([\w-]+)['"],\s*(['"])(.+?)\2""")  # in a list of arguments
_QUOTES = ("'", '"', "`")


class SeenFrame(msgspec.Struct, frozen=True):
    """As a debugger showed it, secrets and all."""

    session: str
    path: str  # from the root
    line: int
    function: str
    reason: str
    arguments: dict[str, str]  # where the debugger tells them apart
    locals: dict[str, str]
    exception: str = ""
    environment: Mapping[str, str] = {}  # that the launch gave the program


def is_allowed(root: Path) -> bool:
    """Whether the user has agreed to recordings here. The answer names the folder, so a copy of it is asked anew."""
    with Store.open(root) as store:
        return bool(store.recall(_ALLOWED) == _mark(root))


def allow(root: Path) -> None:
    with Store.open(root) as store:
        store.remember(_ALLOWED, _mark(root))


def _mark(root: Path) -> str:
    return content_digest(os.fsencode(root))


class LiveRecording:
    """One thread at a time may use it."""

    def __init__(self, root: Path, focus: Focus) -> None:
        self._root, self._focus, self._settings = root, focus, load_settings(root)
        with Store.open(root) as store:
            self.id = store.begin_recording(["(an editor)"], root).id
            folder, cache = store.trace_folder(self.id), store.cache_folder
        variables = recorder_variables(root, self._settings, folder, cache, {}, focus, is_switched=True)
        self.variables = {name: value for name, value in variables.items() if name not in SEARCH_PATHS}
        self.search_paths, self._watcher = SEARCH_PATHS, watch_over(folder)
        self._started, self._tally = time.monotonic(), Tally(folder)
        self._redactor: Redactor = new_redactor(self._settings.privacy.secret_names)
        self._trace, self._serials = Trace(str(folder), self._redactor), count(1)
        self._project: PythonProject | None = None
        self._written: set[Record] = set()
        self._digests: dict[str, str] = {}
        self._has_learnt = False

    def calls(self) -> int:
        return calls_so_far(self._tally, self._focus)

    def own_path(self, file: str) -> str | None:
        """From the root, if the file is the project's own."""
        path = Path(file).resolve() if Path(file).is_absolute() else None
        if path is None or not path.is_relative_to(self._root) or not path.is_file():
            return None
        is_foreign = any(is_foreign_folder(folder) for folder in path.parents if self._root in folder.parents)
        return None if is_foreign else path.relative_to(self._root).as_posix()

    def keep_stop(self, frame: SeenFrame) -> None:
        if not self._has_learnt:
            learn_from_files(self._redactor, self._root)
        self._has_learnt = True
        self._redactor.learn_environment(frame.environment)
        shown = frame.arguments | frame.locals
        for name, text in shown.items():  # one may hold under a harmless name what a later one shows to be a secret
            self._redacted(name, text)
            for option, _, value in _OPTION.findall(text):
                self._redactor.text(value, option)
        found = self._glimpse(frame, shown) if frame.path.endswith(".py") else None
        named = {*frame.arguments, *(found.parameters if found else ())}
        values = [(name, self._redacted(name, text)[:_LONGEST_VALUE]) for name, text in shown.items()]
        arguments, others = (tuple(v for v in values if (v[0] in named) == is_named) for is_named in (True, False))
        flow = Flow(f"debugger:{self._redactor.text(frame.session)}", "debugger", self._redactor.text(frame.session))
        exception = self._redactor.text(frame.exception)[:_LONGEST_VALUE]
        if found and found.call:
            self._keep_call(found, replace(found.call, flow=flow.id, quality="debugger", outermost=True))
        self._write(flow)
        self._write(Stop(flow.id, frame.path, frame.line, frame.function, frame.reason, arguments, others, exception))

    def keep_exit(self, task: str, status: int) -> None:
        label = self._redactor.text(task)
        self._write(Flow(f"task:{next(self._serials)}", "task", label, f"exit {status}"))

    def end(self) -> Recorded:
        """A program that is still running, or a terminal that is still open, adds nothing more."""
        folder = self._tally.folder
        switch_off(folder)
        self._watcher.communicate()
        for file in folder.glob("*.jsonl"):  # any program that was started has left its command line
            if file.stat().st_size < 2**16 and (text := file.read_bytes()).count(b"\n") == 1 and b'"header"' in text:
                file.unlink()
        tally = Tally(folder)
        tally.catch_up()
        if not tally.sources:
            why = "no code of the project ran; start it from a terminal, a task or a launch that begins while recording"
        else:
            why = "nothing passed the breakpoint" if self._focus.through else "no function that is recorded was called"
        with Store.open(self._root) as store:
            return finish_recording(store, self._settings, tally, Run(None, time.monotonic() - self._started, why), {})

    def _redacted(self, name: str, text: str) -> str:
        """A debugger shows a text in quotes, which are no part of a secret."""
        start = next((at + 1 for at in (0, 1) if text[at : at + 1] in _QUOTES and text[-1] == text[at]), 0)
        if start and len(text) > start:
            return text[:start] + self._redactor.text(text[start:-1], name) + text[-1]
        return self._redactor.text(text, None if text in ("None", "True", "False", "null", "undefined") else name)

    def _glimpse(self, frame: SeenFrame, shown: dict[str, str]) -> Glimpse | None:
        self._project = self._project or open_project(self._root, self._settings)
        return glimpse(Locator(self._project, {}), self._redactor, self._serials, frame.path, frame.line, shown)

    def _keep_call(self, found: Glimpse, call: Call) -> None:
        digests = {each.path: each.digest for each in found.described if isinstance(each, Source)}
        if any(self._digests.get(path, digest) != digest for path, digest in digests.items()):
            self._trace.start_afresh()  # one trace file knows one text of each source
            self._written.clear()
            self._digests.clear()
        self._digests |= digests
        anonymous = rewrite(call, lambda part: replace(part, id=0) if isinstance(part, Instance) else part)
        if anonymous not in self._written:  # each step through a function shows the same call
            self._written.add(anonymous)
            for record in found.described:
                self._write(record)
            tick = 2 * next(self._serials)
            self._write(replace(call, id=tick, end=tick + 1))

    def _write(self, record: Record) -> None:
        for each in (Header(FORMAT, "python", root=f"{self._root}/"), record):
            if each not in self._written and self._trace.size < self._settings.record.max_megabytes * 2**20:
                self._written.add(each)
                self._trace.append(msgspec.to_builtins(each), scrub=True)

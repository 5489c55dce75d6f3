"""Remembers that `generate` has nothing more to add, for as long as all that it goes by stays the same."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import replace

from testcarve.languages.jvm.detecting import without_outputs
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.project.files import project_files
from testcarve.project.settings import load_settings
from testcarve.project.writes import Change
from testcarve.record.usage import Usage, summary_of
from testcarve.store import Store
from testcarve.store.store import trace_folders
from testcarve.workflows.generating import Findings, Proposal, Request
from testcarve.workflows.offering import last_destination
from testcarve.workflows.opening import open_as_recorded

_LARGEST_READ = 2**20  # a larger file is known by its size and time
_TIMES = re.compile(rb',"seconds":[\d.eE+-]+')
_OF_THE_MOMENT = re.compile(r"more than [\d.]+ s\b|hangs")  # a quieter machine may do better
_TOOLS = ("PATH", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "LANG", "LC_ALL")


class _Settled(msgspec.Struct, frozen=True):
    key: str
    findings: Findings
    recordings: list[str]


class Settlement:
    """Make it before generating, so that what changes meanwhile counts as changed."""

    def __init__(self, root: Path, request: Request) -> None:
        self._root = root
        self._files = {path: _digest(root / path) for path in without_outputs(project_files(root))}
        self._folders = trace_folders(root)
        runs = {_run_digest(file) for folder in self._folders for file in folder.glob("*.jsonl")}
        self._given = repr((version("testcarve"), request, load_settings(root), sorted(runs), os.getcwd()))
        self._given += repr([*map(os.environ.get, _TOOLS), *self._installed()])

    def recall(self) -> Findings | None:
        """A run that repeats an earlier one is nothing new, but its calls are counted."""
        with Store.open(self._root) as store:
            settled = store.shelf("settled", _Settled).get()
            if settled is None or settled.key != self._key(()):
                return None
            notices = [*store.take_notices(), *settled.findings.notices]
        usage = Usage(self._root, (summary_of(f, None) for f in self._folders if f.name not in settled.recordings))
        functions = [replace(f, calls=f.calls + usage.of(f.symbol).calls) for f in settled.findings.functions]
        return replace(settled.findings, functions=functions, notices=notices)

    def remember(self, proposal: Proposal) -> None:
        """Its changes have been made, if it has any."""
        if proposal.lost_branches or any(_OF_THE_MOMENT.search(each.reason or "") for each in proposal.functions):
            return
        findings = Findings(*(getattr(proposal, name) for name in Findings.__struct_fields__))
        earlier = proposal.earlier_tests + len({test.id for test in proposal.tests})
        notices = [each for each in proposal.notices if ".testcarve/" not in each]  # the store's are told once
        findings = replace(findings, tests=[], earlier_tests=earlier, notices=notices)
        settled = _Settled(self._key(proposal.offer.changes), findings, [folder.name for folder in self._folders])
        with Store.open(self._root) as store:
            store.shelf("settled", _Settled).put({"": settled})

    def _key(self, changes: Sequence[Change]) -> str:
        files = self._files | {change.path: content_digest(change.after) for change in changes}
        return content_digest(ascii((self._given, sorted(files.items()), last_destination(self._root))).encode())

    def _installed(self) -> Iterator[int]:
        """Installing or removing a package changes the time of its folder."""
        folders = [folder / "node_modules" for folder in (self._root, *self._root.parents)]
        if any(path.endswith(".py") for path in self._files):
            with suppress(UsageError):
                interpreter = open_as_recorded(self._root, load_settings(self._root)).interpreter
                folders += [each for each in interpreter.sys_path if each not in interpreter.editable_roots]
        return (folder.stat().st_mtime_ns for folder in folders if folder.exists())


def _digest(file: Path) -> str:
    try:
        found = file.stat()
        return content_digest(file.read_bytes()) if found.st_size <= _LARGEST_READ else f"{found.st_mtime_ns}"
    except OSError:
        return ""


def _run_digest(file: Path) -> str:
    """Of a process's trace, without how long its calls took."""
    with suppress(OSError):
        return content_digest(_TIMES.sub(b"", file.read_bytes()))
    return ""

"""Read what the runs have left, and say how the suite is doing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from testcarve.health.files import Source, marked_source, text_state
from testcarve.health.history import Period, Snapshot, snapshots
from testcarve.health.lcov import lcov
from testcarve.health.overview import Overview
from testcarve.health.picture import picture
from testcarve.health.protection import Protection, protection_by_file
from testcarve.model.coverage import FileCoverage
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.protection import FunctionVerdict, Gap
from testcarve.store import Store
from testcarve.store.store import database_path
from testcarve.store.suite import SuiteStore


class History(Struct, frozen=True):
    runs: list[Snapshot]
    runs_kept: int
    notices: tuple[str, ...]


class Tracefile(Struct, frozen=True):
    text: str
    notices: tuple[str, ...]


def overview(root: Path, top: int, period: Period) -> Overview:
    if top < 1:
        raise UsageError(f"--top {top} would show no test; give 1 or more")
    with _reading(root) as store:
        if store is None:
            return Overview(root.name, picture([], [], {}, None, top), [], ())
        suite = SuiteStore(store)
        tests, coverage, runs = suite.tests.all(), suite.coverage.all(), suite.runs()
        notices = tuple(store.take_notices())
    texts = {path: text_state(file, content(root, path)) for path, file in coverage.items()}
    status = picture(tests.values(), coverage.values(), texts, runs[-1] if runs else None, top)
    return Overview(root.name, status, snapshots(runs, period), notices)


def history(root: Path, period: Period) -> History:
    with _reading(root) as store:
        runs = SuiteStore(store).runs() if store else []
        return History(snapshots(runs, period), len(runs), tuple(store.take_notices()) if store else ())


def protection(root: Path) -> Protection:
    """If the verdicts cannot be had, the rest of a report still stands."""
    try:
        return protection_by_file(*_verdicts(root)) if database_path(root).exists() else protection_by_file([], [])
    except TestcarveError as error:
        return protection_by_file([], [], str(error))


def _verdicts(root: Path) -> tuple[list[FunctionVerdict], list[Gap]]:
    from testcarve.workflows.protecting import survey

    found = survey(root)
    return found.functions, found.gaps


def tracefile(root: Path) -> Tracefile:
    """LCOV cannot say that its line numbers are of another text, so a changed file is left out."""
    with _reading(root) as store:
        files = list(SuiteStore(store).coverage.all().values()) if store else []
        notices = store.take_notices() if store else []
    if not files:
        raise UsageError("no coverage has been measured; run `testcarve test --coverage` first")
    current: list[FileCoverage] = []
    for file in files:
        if text_state(file, content(root, file.path)) == "current":
            current.append(file)
        else:
            notices.append(f"left out {file.path}, which has changed; `testcarve test --coverage` measures it again")
    if not current:
        raise UsageError("every file has changed since its coverage was measured; run `testcarve test --coverage`")
    return Tracefile(lcov(current), tuple(notices))


def source(root: Path, path: str) -> Source:
    """Only of a file whose coverage is known."""
    with _reading(root) as store:
        file = SuiteStore(store).coverage.get(path) if store else None
    if file is None:
        raise UsageError(f"no coverage is known of {path}; run `testcarve test --coverage`")
    text = content(root, file.path)
    return Source(path, "missing", []) if text is None else marked_source(file, text)


def latest_run_id(root: Path) -> int:
    with _reading(root) as store:
        return SuiteStore(store).latest_run_id() if store else 0


def change_stamp(root: Path, paths: Iterable[str]) -> str:
    """Differs after a write to the store, or to one of these files."""

    def state(path: str) -> tuple[int, int] | None:
        try:
            found = (root / path).stat()
        except OSError:
            return None
        return found.st_mtime_ns, found.st_size

    return content_digest(repr([state(path) for path in (str(database_path(root)), *paths)]).encode())


@contextmanager
def _reading(root: Path) -> Iterator[Store | None]:
    """Makes no store where there is none. The transaction keeps a run that is being saved from showing by halves."""
    if not database_path(root).exists():
        yield None
        return
    with Store.open(root) as store, store.transaction():
        yield store


def content(root: Path, path: str) -> bytes | None:
    """A file outside the project, behind a link or not, counts as missing."""
    try:
        file = (root / path).resolve()
        return file.read_bytes() if file.is_relative_to(root.resolve()) and file.is_file() else None
    except (OSError, RuntimeError, ValueError):
        return None

"""Join the stores of a run's shards into the project's own."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from testcarve.impact.merging import Merger, Part, joined_baseline
from testcarve.impact.observing import salted_anew
from testcarve.model.coverage import FileArcs, coverage_totals
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.suite import FAILING, Result, Run
from testcarve.project.files import content_of
from testcarve.project.settings import Settings, load_settings
from testcarve.project.temporary import temporary_folder
from testcarve.record.unpacking import RefusedError, trace_files
from testcarve.store import Store
from testcarve.store.database import DamagedError, Database, NewerError
from testcarve.store.dependencies import DependencyStore
from testcarve.store.proofs import ProofStore
from testcarve.store.store import database_in
from testcarve.store.suite import SuiteStore
from testcarve.workflows.importing import Importer
from testcarve.workflows.selecting import runner_for

_SOURCES = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".java", ".kt")
# These shelves are joined record by record, or belong to one checkout. Any other holds what is true everywhere.
_NOT_COPIED = ("tests", "runs", "coverage", "arcs", "baseline", "map", "proofs", "durations", "written", "settled")


class Merged(Struct, frozen=True):
    stores: int
    run: Run | None  # None if they held no run that was new here
    failing: list[Result]
    recordings: int  # that were taken in
    notices: list[str]


def merge(root: Path, places: Sequence[Path]) -> Merged:
    """The other stores are only read. The suite's results are taken in whole, or not at all."""
    settings, notices = load_settings(root), list[str]()
    files = [path for path in dict.fromkeys(map(_database_at, places)) if path.parent != root / ".testcarve"]
    with ExitStack() as cleanups:
        others = {path: cleanups.enter_context(_copy_of(path)) for path in files}
        store = cleanups.enter_context(Store.open(root))
        with store.transaction():
            own, run = _part("this project's store", store), None
            theirs = []
            for path, other in others.items():
                with _explained(path):
                    theirs.append(_part(str(path.parent), other))
            if parts := _to_join(theirs, own, _taken(store)):
                run = _keep(Merger(parts, own), parts, root, store, settings, notices)
            for other in others.values():
                store.copy_shelves(other, _NOT_COPIED)
            ProofStore(store).tidy()
        recordings = sum(_take_recordings(root, store, *each, settings, notices) for each in others.items())
        failing = [test.result for test in SuiteStore(store).tests.all().values() if test.result.status in FAILING]
        return Merged(len(files), run, failing, recordings, [*store.take_notices(), *notices])


def _take_recordings(root: Path, store: Store, path: Path, other: Store, settings: Settings, notices: list[str]) -> int:
    """Those that are new here. They come from elsewhere, and so are vetted as imported ones are."""
    known, taken = {recording.id for recording in store.recordings()}, 0
    for recording in other.recordings():
        if recording.id not in known and (traces := path.parent / "traces" / recording.id).is_dir():
            try:
                with store.adding(recording) as folder:
                    Importer(root, {}).write(dict(trace_files(traces, settings.record.max_store_megabytes)), folder)
                taken += 1
            except RefusedError as error:
                notices.append(f"{traces} was left out: {error}")
    return taken


def _database_at(place: Path) -> Path:
    for path in (place, database_in(place / ".testcarve"), database_in(place)):
        if path.is_file():
            return path.resolve()
    raise UsageError(f"{place} holds no store; name a shard's .testcarve folder, or a copy of that")


@contextmanager
def _copy_of(path: Path) -> Iterator[Store]:
    """Opening a store may migrate it, or play its journal back."""
    with temporary_folder() as temp:
        for file in (path, *filter(Path.exists, [path.with_name(f"{path.name}-journal")])):
            shutil.copyfile(file, temp / file.name)
        with _explained(path):
            database = Database(temp / path.name)
        with Store(temp, database) as store:
            with _explained(path):
                store.check()
            yield store


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        raise UsageError(f"{path} is damaged ({error.detail}), so nothing was merged; run its shard again") from error
    except NewerError as error:
        raise UsageError(f"{path} is from a newer testcarve, so nothing was merged; upgrade testcarve") from error


def _part(name: str, store: Store) -> Part:
    suite, dependencies = SuiteStore(store), DependencyStore(store)
    learnt = dependencies.baseline(), dependencies.map(), suite.arcs.all(), ProofStore(store).proofs.all()
    return Part(name, suite.runs(), suite.tests.all(), *learnt)


def _taken(store: Store) -> list[float]:
    """When the runs started that the last merge took in."""
    return store.recall("merged_runs") or []


def _to_join(theirs: list[Part], own: Part, taken: Sequence[float]) -> list[Part]:
    """The project's own store counts too if it has run on the same code since the others set out from it."""
    parts = [part for part in theirs if part.runs and part.baseline.run]
    if all(part.runs[-1].started in taken and part.proofs.keys() <= own.proofs.keys() for part in parts):
        return []
    for part in parts[1:]:
        if path := _differing_source(parts[0], part):
            raise UsageError(
                f"nothing was merged, as {parts[0].name} and {part.name} ran different versions of {path}; "
                "run every shard on the same commit"
            )
    is_an_ancestor = not own.runs or any(own.runs[-1].started in part.started.values() for part in parts)
    return parts if is_an_ancestor or _differing_source(own, parts[0]) else [own, *parts]


def _differing_source(one: Part, other: Part) -> str | None:
    first, second = ({(p, s.digest) for p, s in part.baseline.files.items()} for part in (one, other))
    return min((path for path, _ in first ^ second if path.endswith(_SOURCES)), default=None)


def _keep(merger: Merger, parts: list[Part], root: Path, store: Store, settings: Settings, notices: list[str]) -> Run:
    suite, dependencies = SuiteStore(store), DependencyStore(store)
    suite.tests.drop(set(suite.tests.names()) - merger.tests.keys())
    suite.tests.put(merger.tests)
    dependencies.save_map(dependencies.packed(merger.map()))
    baselines = [salted_anew(root, part.baseline, parts[0].baseline.salt) for part in parts]
    dependencies.save_baseline(joined_baseline(baselines, merger.number))
    ProofStore(store).proofs.put(merger.proofs())
    notices += merger.gaps()
    try:
        _keep_coverage(merger.arcs(), root, store, settings)
    except TestcarveError as error:
        notices.append(f"the coverage was left out: {error}")
    coverage = suite.coverage.all()
    run = replace(merger.run(), coverage=coverage_totals(coverage.values()) if coverage else None)
    for each in (*merger.earlier_runs(), run):
        suite.add_run(each, settings.test.max_runs)
    store.remember("merged_runs", [part.runs[-1].started for part in parts])
    return run


def _keep_coverage(arcs: dict[str, FileArcs], root: Path, store: Store, settings: Settings) -> None:
    """Lines and branches are counted in the project's files, so only those that are as they were measured."""
    suite = SuiteStore(store)
    for shelf in (suite.arcs, suite.coverage):
        shelf.drop(shelf.names())
    current = {p: file for p, file in arcs.items() if content_digest(content_of(root / p) or b"") == file.digest}
    reported = runner_for(root, settings, store).coverage(current) if current else []
    suite.arcs.put(arcs)
    suite.coverage.put({file.path: file for file in reported})

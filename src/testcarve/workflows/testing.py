"""Run the project's suite, and learn what each test depends on."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from testcarve.impact.results import after_run, never_run, totals, vanished
from testcarve.impact.sharding import Split
from testcarve.model.coverage import Lines, coverage_totals
from testcarve.model.errors import UsageError
from testcarve.model.impact import Baseline, DependencyMap, Measures, Observed, Plan
from testcarve.model.suite import KnownTest, Reason, Result, Run, count_statuses
from testcarve.project.settings import Settings, load_settings
from testcarve.store import Store
from testcarve.store.shelves import Packed
from testcarve.store.store import check_writable
from testcarve.workflows.progress import Progress, silent
from testcarve.workflows.selecting import (
    Scope,
    Selection,
    Situation,
    arguments_digest,
    check_scope,
    own_files,
    pick,
    runner_for,
    select,
)

if TYPE_CHECKING:
    from testcarve.workflows.covering import Coverage


@dataclass(frozen=True)
class Request:
    scope: Scope | None = None  # None runs every test
    arguments: Sequence[str] = ()  # for the runner
    shard: tuple[int, int] = (1, 1)
    measures: Measures = field(default_factory=Measures)
    junit_xml: Path | None = None
    keep_stdout: bool = False  # so the runner prints to standard error
    picked: Sequence[str] = ()  # tests or files of them, to run whatever has changed, in place of a scope


class Tested(Struct, frozen=True):
    run: Run
    results: list[Result]  # cached passes too
    changes: list[str]
    coverage: dict[str, Mapping[str, Lines]]  # by test and path, if this run measured it
    notices: list[str]


def test(root: Path, request: Request, progress: Progress = silent) -> Tested:
    started, settings = time.time(), load_settings(root)
    check_scope(request.scope or Scope())
    check_writable(root)
    if request.junit_xml is not None:  # now, so that a bad path costs no run and no old report is taken for this one's
        _write(request.junit_xml, b"")
    with Store.open(root) as store:
        runner = runner_for(root, settings, store, request.arguments, request.keep_stdout)
        if request.scope is None:
            runner.warm_up()
        situation = Situation(root, store, runner, report=request.junit_xml)
        with store.transaction():
            split = Split(situation.suite.durations_for_shards() if request.shard[1] > 1 else {}, request.shard[1])
        chosen = select(situation, request.scope, request.arguments) if request.scope else None
        chosen = pick(situation, request.picked) if request.picked else chosen
        coverage = _coverage(situation) if request.measures.coverage else None
        if chosen is not None:
            _add_unmeasured(chosen, situation, request.measures, coverage)
        observed, keeper = None, _Keeper(situation, request, chosen, split)
        if chosen is None or chosen.tests or chosen.may_find_more:
            runner.warm_up()
            plan = replace(_plan(situation, chosen), shard=request.shard, places=split.places)
            tick = partial(progress, "running tests")
            observed = runner.run(situation.now.files, plan, request.measures, tick, keeper.get_ahead)
        with store.transaction():
            if situation.dependencies.baseline().run != situation.baseline.run:  # another run has ended meanwhile
                situation = situation.against_the_latest()
                coverage = coverage and _coverage(situation)
                keeper = _Keeper(situation, request, chosen, split)
            run, results = keeper.keep(observed, started, settings, coverage)
        lines = {}
        if coverage and observed:
            from testcarve.workflows.covering import by_test

            lines = dict(by_test(situation, observed))
        notices = [*store.take_notices(), *(chosen.notices if chosen else ()), *(observed.notices if observed else ())]
    if request.junit_xml is not None:
        from testcarve.impact.junit import junit_xml

        _write(request.junit_xml, junit_xml(run, results))
    return Tested(run, results, chosen.changes if chosen else [], lines, notices)


def is_up_to_date(root: Path, request: Request) -> bool:
    """Whether the files that tests may depend on are as the last run left them."""
    settings = load_settings(root)
    with Store.open(root) as store:
        situation = Situation(root, store, runner_for(root, settings, store, request.arguments))
    return bool(situation.baseline.run) and not any(each.node.startswith("file:") for each in situation.differences)


def _coverage(situation: Situation) -> Coverage:
    from testcarve.workflows.covering import Coverage

    return Coverage(situation)


def _add_unmeasured(chosen: Selection, situation: Situation, measures: Measures, coverage: Coverage | None) -> None:
    """Or the picture would be of the affected tests alone."""
    asked = measures.names()
    for id, test in situation.tests.items() if asked and chosen.new_in is None else ():
        if "::" in id and (not asked.issubset(test.measured) or (coverage and coverage.has_lost(id))):
            chosen.tests.setdefault(id, [Reason(("it has not been measured on this code",))])
    chosen.may_find_more |= coverage is not None and not coverage.is_current()


def _plan(situation: Situation, chosen: Selection | None) -> Plan:
    if chosen is None:
        return Plan()
    ranks: dict[str, int | None] = dict.fromkeys(situation.tests)
    ranks.update((test, reasons[0].rank) for test, reasons in chosen.tests.items())
    return Plan(ranks, chosen.new_in, not chosen.keeps_order)


class _NewMap(NamedTuple):
    packed: Packed
    nodes: set[str]  # all that it rests on


class _Keeper:
    """Stores a run."""

    def __init__(self, situation: Situation, request: Request, chosen: Selection | None, split: Split) -> None:
        self._situation, self._request, self._chosen, self._split = situation, request, chosen, split
        self._ahead: tuple[Observed, _NewMap] | None = None

    def get_ahead(self, likely: Observed) -> None:
        """It stores nothing."""
        situation = self._situation
        self._ahead = likely, self._new_map(likely, vanished(situation.tests, likely, situation.now.files))
        situation.world.read_ahead(situation.now, self._ahead[1].nodes)

    def keep(
        self, seen: Observed | None, started: float, settings: Settings, measured: Coverage | None
    ) -> tuple[Run, list[Result]]:
        """With nothing `seen`, the runner was not needed."""
        situation, observed = self._situation, seen or Observed("passed")
        number = situation.suite.latest_run_id() + 1
        gone = vanished(situation.tests, observed, situation.now.files)
        standing = {id: test for id, test in situation.tests.items() if id not in gone}
        reached = {id: reasons for id, reasons in situation.reached.items() if id not in gone}
        changed = dict(after_run(standing, reached, observed.results, number, self._request.measures.names()))
        changed |= never_run(standing, observed, number)
        standing |= changed
        situation.suite.tests.drop(gone)
        situation.suite.tests.put(changed)
        if seen is not None or (situation.baseline.run and situation.now != situation.baseline):
            self._keep_dependencies(seen, gone, number)
        results = [*observed.results.values(), *self._spared(standing, observed)]
        if measured is not None and observed.has_collected:
            measured.keep(observed, standing)
        situation.suite.coverage.drop(set(situation.suite.coverage.names()).difference(situation.now.files))
        coverage = situation.suite.coverage.all()
        run = Run(
            id=number,
            started=started,
            seconds=time.time() - started,
            kind="affected" if self._request.scope else "full" if self._has_run_all(observed) else "partial",
            ending=observed.ending,
            counts=count_statuses(result.status for result in results),
            totals=totals(standing.values(), number),
            coverage=coverage_totals(coverage.values()) if coverage else None,
            problem=observed.problem,
            shard=self._split.shard(self._request.shard[0]) if self._request.shard[1] > 1 else None,
        )
        situation.suite.add_run(run, settings.test.max_runs)
        return run, results

    def _has_run_all(self, observed: Observed) -> bool:
        ended = {id for id, result in observed.results.items() if result.status in ("passed", "failed", "skipped")}
        is_whole = observed.whole_suite and observed.has_collected and not observed.problem
        return is_whole and ended.issuperset([*observed.found, *observed.results])

    def _new_map(self, observed: Observed, gone: set[str]) -> _NewMap:
        from testcarve.impact.links import updated

        situation, (likely, ready) = self._situation, self._ahead or (None, None)
        if likely and ready and likely.trails is observed.trails and likely.problem == observed.problem:
            return ready
        known = DependencyMap() if self._has_run_all(observed) else situation.map
        ended = (id for id, result in observed.results.items() if result.status in ("passed", "skipped"))
        replaced = {f"test:{id}" for id in (*gone, *ended)} | situation.runner.gone(situation.now.files, known.contexts)
        known = updated(known, observed.trails, observed.facts, replaced)
        return _NewMap(
            situation.dependencies.packed(known), {*known.links, *known.former, *situation.runner.watched(known)}
        )

    def _keep_dependencies(self, observed: Observed | None, gone: set[str], number: int) -> None:
        situation = self._situation
        baseline: Baseline = situation.now
        if observed is not None:
            packed, nodes = self._new_map(observed, gone)
            situation.dependencies.save_map(packed)
            baseline = situation.world.look_again(baseline, own_files(situation.root), nodes, observed.written)
            is_listed = observed.has_collected and not observed.problem
            baseline = replace(baseline, arguments=arguments_digest(self._request.arguments) if is_listed else "")
        elif situation.differences and situation.ripples.may_add_tests:
            baseline = replace(baseline, arguments="")
        if situation.differences or observed is not None:
            situation.runner.prepare(baseline.files)
        situation.dependencies.save_baseline(replace(baseline, run=number))

    def _spared(self, standing: dict[str, KnownTest], observed: Observed) -> list[Result]:
        """Those that were asked for, and did not have to run."""
        if self._chosen is None or self._request.picked:
            return []
        spared = []
        for id, test in standing.items():
            is_there = id in observed.found or not observed.has_collected or test.result.path in observed.unopened
            is_asked_for = is_there and self._split.place(id) == self._request.shard[0]
            is_spared = is_asked_for and not test.due and id not in observed.results and id not in self._chosen.tests
            if is_spared and test.result.status in ("passed", "skipped"):
                status = "cached-pass" if test.result.status == "passed" else test.result.status
                spared.append(replace(test.result, status=status, seconds=0, retried=False))
        return spared


def _write(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise UsageError(
            f"cannot write {file} ({error.strerror}); give --junit-xml a path that can be written"
        ) from error

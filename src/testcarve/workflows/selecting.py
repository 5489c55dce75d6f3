"""Work out what has changed, and which tests have to run for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from testcarve.impact.observing import World, differences
from testcarve.impact.selecting import reasons_for, selection
from testcarve.languages.javascript.detecting import runs_in_node
from testcarve.languages.jvm.detecting import runs_on_jvm
from testcarve.languages.python.suite.runner import PythonRunner
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.model.impact import Change, DependencyMap, Difference, Ripples, SuiteRunner
from testcarve.model.suite import Reason
from testcarve.project import git
from testcarve.project.files import project_files
from testcarve.project.settings import Settings, load_settings
from testcarve.store import Store
from testcarve.store.dependencies import DependencyStore
from testcarve.store.suite import SuiteStore
from testcarve.workflows.progress import Progress


@dataclass(frozen=True)
class Scope:
    """Which changes count. By default, all since the last run. `only` has paths from the root."""

    since: str | None = None
    staged: bool = False
    only: Sequence[str] = ()


class Situation:
    """The stored suite, and how the world differs from the one in which its results hold."""

    def __init__(
        self, root: Path, store: Store, runner: SuiteRunner, with_calls: bool = False, report: Path | None = None
    ) -> None:
        """The `report` is about to be written by testcarve, and so is no change."""
        self.root, self.runner, self._with_calls, self._store = root, runner, with_calls, store
        self.suite, self.dependencies = SuiteStore(store), DependencyStore(store)
        with store.transaction():
            self.baseline, self.tests = self.dependencies.baseline(), self.suite.tests.all()
        if report is not None and report.resolve().is_relative_to(root):
            reports = {*self.baseline.reports, report.resolve().relative_to(root).as_posix()}
            self.baseline = replace(self.baseline, reports=tuple(sorted(reports)))
        self.world = World(root, self.baseline)
        self.now = self.world.look(own_files(root), runner.conditions())
        self.differences = list(differences(self.baseline, self.now)) if self.baseline.run else []

    def against_the_latest(self) -> Situation:
        """The same files, set against what is stored by now."""
        latest = Situation(self.root, self._store, self.runner)
        latest.world.started, latest.now = self.world.started, replace(latest.now, files=self.now.files)
        latest.differences = list(differences(latest.baseline, latest.now))
        return latest

    @cached_property
    def map(self) -> DependencyMap:
        return self.dependencies.map()

    @cached_property
    def ripples(self) -> Ripples:
        return self.runner.ripples(self.now.files, self.map)

    @cached_property
    def changes(self) -> list[Change]:
        return self.ripples.changes(self.differences) if self.differences else []

    @cached_property
    def reached(self) -> dict[str, list[Reason]]:
        """The known tests that the changes since the last run reach."""
        return self.reached_by(self.changes)

    def reached_by(self, changes: Sequence[Change]) -> dict[str, list[Reason]]:
        found = reasons_for(changes, self.map, self.ripples, self._with_calls) if changes else {}
        return {test: reasons for test, reasons in found.items() if test in self.tests}


def own_files(root: Path) -> list[str]:
    """A name that is not Unicode cannot be stored."""
    return [path for path in project_files(root) if path.isascii() or path.encode(errors="replace").decode() == path]


def runner_for(
    root: Path, settings: Settings, store: Store, arguments: Sequence[str] = (), keep_stdout: bool = False
) -> SuiteRunner:
    """With `keep_stdout`, what the runner prints goes to standard error."""
    if runs_on_jvm(root, settings):
        from testcarve.languages.jvm.suite.runner import JvmRunner

        return JvmRunner(root, settings, store, arguments, keep_stdout)
    if runs_in_node(root, settings):
        from testcarve.languages.javascript.suite.runner import NodeRunner

        return NodeRunner(root, settings, store, arguments, keep_stdout)
    return PythonRunner(root, settings, store, arguments, keep_stdout)


@dataclass
class Selection:
    tests: dict[str, list[Reason]]  # likeliest failure first; with no map yet, files of tests
    changes: list[str]
    new_in: list[str] | None = None  # the files whose new tests run; None for all
    may_find_more: bool = False  # the runner has to look for new tests
    keeps_order: bool = False
    notices: list[str] = field(default_factory=list)


def select(situation: Situation, scope: Scope, arguments: Sequence[str]) -> Selection:
    for path in scope.only:
        is_known = path in situation.baseline.files or any(
            r.path == path for t in situation.tests.values() for r in t.due
        )
        if not (is_known or (situation.root / path).exists()):
            raise UsageError(f"--only {path} does not exist, and did not at the last run; check its spelling")
    if not situation.baseline.run:
        return _without_a_map(situation, scope)
    earlier = _differences_in_git(situation, scope)
    kept_to = {*scope.only} or ({each.node.removeprefix("file:") for each in earlier} if scope.staged else None)
    changes = [*situation.changes, *(situation.ripples.changes(earlier) if earlier else ())]
    changes = [change for change in changes if kept_to is None or change.path in kept_to]
    reached = situation.reached if changes == situation.changes else situation.reached_by(changes)
    if kept_to is not None:  # files that were followed together leave no path in their reasons
        reached = {test: [replace(r, path=r.path or min(kept_to)) for r in found] for test, found in reached.items()}
    tests = selection(situation.tests, reached, lambda reason: kept_to is None or reason.path in kept_to)
    companions = situation.ripples.companions(tests) if 0 < len(tests) < len(situation.tests) else {}
    tests |= {
        test: [Reason((why,))] for test, why in companions.items() if test in situation.tests and test not in tests
    }

    touched = {each.node.removeprefix("file:") for each in (*situation.differences, *earlier)}
    touched.update(reason.path for reasons in tests.values() for reason in reasons)
    notices = [f"{path} has no changes {_since(scope)}" for path in scope.only if path not in touched]
    notices += ["nothing is staged"] if scope.staged and not earlier else []
    is_collected = situation.baseline.arguments == arguments_digest(arguments)
    may_add = bool(situation.differences or earlier) and situation.ripples.may_add_tests
    may_find_more = (may_add or not is_collected) and (kept_to is None or not kept_to.isdisjoint(touched))
    texts = list(dict.fromkeys(change.step.text for change in changes))
    new_in = None if kept_to is None else sorted(kept_to)
    return Selection(tests, texts, new_in, may_find_more, bool(companions), notices)


def pick(situation: Situation, wanted: Sequence[str]) -> Selection:
    """A name stands for the tests in it too. One that no run has met brings the other new tests of its file."""
    within = tuple(name + joint for name in wanted for joint in ("::", "["))
    tests = {id: [Reason(("it was asked for",))] for id in situation.tests if id in wanted or id.startswith(within)}
    unknown = {name.partition("::")[0] for name in wanted if name not in tests}
    return Selection(tests, [], sorted(unknown), may_find_more=True, keeps_order=True)


def arguments_digest(arguments: Sequence[str]) -> str:
    return content_digest(ascii(list(arguments)).encode())


def _since(scope: Scope) -> str:
    return f"since {scope.since}" if scope.since else "that are staged" if scope.staged else "since the last run"


def _differences_in_git(situation: Situation, scope: Scope) -> list[Difference]:
    if not (scope.since or scope.staged):
        return []
    contents = git.changed_since(situation.root, scope.since) if scope.since else git.staged(situation.root)
    situation.runner.remember({path: content for path, content in contents.items() if content is not None})
    files = situation.now.files
    found = (
        Difference(
            f"file:{path}",
            None if content is None else content_digest(content),
            files[path].digest if path in files else None,
        )
        for path, content in contents.items()
    )
    return [difference for difference in found if difference.before != difference.after]


def _without_a_map(situation: Situation, scope: Scope) -> Selection:
    is_told = bool(scope.since or scope.staged)
    if not is_told and git.has_commits(situation.root):
        scope = Scope("HEAD", only=scope.only)
    found = _differences_in_git(situation, scope)
    if scope.only and not (scope.since or scope.staged):
        found = [Difference(f"file:{path}", None, stamp.digest) for path, stamp in situation.now.files.items()]
    changed = {each.node.removeprefix("file:"): each for each in found}
    changed = {path: each for path, each in changed.items() if not scope.only or path in scope.only}
    if not (changed or is_told or scope.only):
        return Selection({}, [], None, True, notices=["no run has been made yet, so every test is new"])
    files: Mapping[str, list[Reason]] = situation.runner.importers(situation.now.files, list(changed.values()))
    notices = [f"{path} has no changes {_since(scope)}" for path in scope.only if path not in changed]
    notices.append(f"no run has been made yet, so this goes by imports and the changes {_since(scope)}")
    texts = list(dict.fromkeys(reason.steps[0] for reasons in files.values() for reason in reasons))
    return Selection(dict(files), texts, list(files), bool(files), notices=notices)


class AffectedTest(Struct, frozen=True):
    id: str  # with no map yet, a file of tests
    reasons: list[tuple[str, ...]]  # each is a change, then the steps from it to the test


class Affected(Struct, frozen=True):
    tests: list[AffectedTest]
    changes: list[str]
    known_tests: int
    may_find_more: bool
    notices: list[str]


def check_scope(scope: Scope) -> None:
    if scope.since and scope.staged:
        raise UsageError("--since and --staged each say which changes count; choose one")


def affected(root: Path, scope: Scope, arguments: Sequence[str] = ()) -> Affected:
    """Runs no test, and changes nothing that is stored."""
    check_scope(scope)
    settings = load_settings(root)
    with Store.reading(root) as store:
        situation = Situation(root, store, runner_for(root, settings, store, arguments), with_calls=True)
        chosen = select(situation, scope, arguments)
        tests = [AffectedTest(id, [reason.steps for reason in reasons]) for id, reasons in chosen.tests.items()]
        notices = [*store.take_notices(), *chosen.notices]
    return Affected(tests, chosen.changes, len(situation.tests), chosen.may_find_more, notices)


def affected_by(root: Path, scope: Scope, progress: Progress) -> Affected:
    """`affected`, in the form that a job takes."""
    progress("following the changes", 0, 0)
    return affected(root, scope)

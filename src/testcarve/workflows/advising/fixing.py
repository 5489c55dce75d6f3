"""`ai fix`: a change stays only if the failing test passes, and no test that it affects breaks."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import cast

from testcarve.ai.replies import Fix, Substitution
from testcarve.languages.rewriting import failure_of
from testcarve.model.advice import Part, Rejection, Replace, Suggestion
from testcarve.model.counting import count
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.model.impact import Difference
from testcarve.model.suite import FAILING, Result
from testcarve.store import Store
from testcarve.store.suite import SuiteStore
from testcarve.workflows import proving
from testcarve.workflows.advising.session import Advice, Request, Session
from testcarve.workflows.selecting import Situation, runner_for
from testcarve.workflows.targets import check_targets

_MOST_SOURCES, _LONGEST_FAILURE = 5, 4000


def fix(session: Session, request: Request) -> Advice:
    failing = _failing(session, request)
    if not failing:
        return session.advice(nothing_to_do=f"no test fails{f' in {request.target}' if request.target else ''}")
    shown = [each for each in failing if session.gateway.allows_recorded_values or not _is_generated(session, each.id)]
    if not shown:
        session.gateway.require_recorded_values(f"{failing[0].id} is a generated test, which holds recorded values")
    failure = shown[0]
    session.notices += [f"{count(len(failing), 'test')} fail; this is about {failure.id}"] if failing[1:] else []
    brief = _brief(session, failure)
    follow_up, first = session.recalled(failure.error), None
    for round in session.rounds:
        items, follow_up = session.ask([*brief, *follow_up], round)
        for item in cast(list[Fix], items)[:1]:
            try:
                suggestion = _verified(session, failure, item, round)
            except UsageError as error:
                session.rejected.append(Rejection(item.why, str(error), round))
                first = first or (str(error), _in_words(item))
                follow_up = [Part("Your fix", _in_words(item)), Part("Why it was not kept", str(error), "output")]
                continue
            if first:
                session.learn_repair(*first, _in_words(item))
            return session.advice([suggestion])
        if not follow_up:
            break
    return session.advice()


def _failing(session: Session, request: Request) -> list[Result]:
    ((path, name, line),) = check_targets(session.root, [request.target]) if request.target else [("", "", 0)]
    proving.bring_up_to_date(session.root, proving.Request(), session.progress)
    with Store.open(session.root) as store:
        results = [test.result for test in SuiteStore(store).tests.all().values() if test.result.status in FAILING]
    results = [each for each in results if f"{each.path}/".startswith(f"{path}/" if path else "")]
    kit = session.kit_for(path)
    if results and (line := request.lines[0] if request.lines else line):
        tests = kit.tests_in(path, kit.read(path))
        name = next((test.name for test in tests if test.first <= line <= test.last), "")
    return [each for each in results if not name or kit.is_within(kit.unit_of(each.id).partition("::")[2], name)]


def _is_generated(session: Session, id: str) -> bool:
    """A file that does not load may fail at any of its lines."""
    kit = session.kit_for(path := id.partition("::")[0])
    text, name = kit.read(path), kit.unit_of(id).partition("::")[2]
    own = next((test for test in kit.tests_in(path, text) if test.name == name), None)
    return own.is_carved if own else kit.is_marked(text)


def _brief(session: Session, failure: Result) -> list[Part]:
    kit, detail = session.kit_for(failure.path), failure.detail or failure.error
    with closing(kit.trials({}, [failure.path], measures=True)) as trials:
        endings = trials.run(failure.id)
    if not any(map(failure_of, endings)):
        raise UsageError(
            f"{failure.id} passes by itself in the sandbox, so no fix could be verified; it may depend on another "
            "test, or on this machine"
        )
    reached = {spot for each in endings for spot in each.reached}
    return [
        kit.stack(),
        kit.tests_part(failure.path),
        *kit.reached_sources(reached, _MOST_SOURCES),
        *kit.imported_by(failure.path, reached, detail),
        Part(f"How {kit.unit_of(failure.id)} fails", detail[-_LONGEST_FAILURE:], "output"),
    ]


def _verified(session: Session, failure: Result, fix: Fix, round: int) -> Suggestion:
    """Raises `UsageError` with the reason to reject it."""
    root, edits = session.root, tuple(_edit(session, failure, fix, each) for each in fix.edits)
    files, warnings, kit = {}, [], session.kit_for(failure.path)
    for path in dict.fromkeys(edit.path for edit in edits):
        own = (edit for edit in edits if edit.path == path)
        files[path] = kit.edited((root / path).read_bytes(), own)
        old, new = kit.read(path), kit.read(path, files[path])
        if why := kit.objection(path, new, old):
            raise UsageError(why)
        warnings += kit.weakenings(old, new)
    if all(content == (root / path).read_bytes() for path, content in files.items()):
        raise UsageError("it changes nothing")
    session.progress("trying the fix", 0, 0)
    evidence = _no_test_breaks(session, failure, files)
    text = kit.read(edits[0].path)
    line = text.count("\n", 0, max(text.find(edits[0].old), 0)) + 1
    return Suggestion(
        f"The {fix.wrong} is wrong", edits[0].path, line, fix.why, evidence, tuple(warnings), edits, round
    )


def _edit(session: Session, failure: Result, fix: Fix, given: Substitution) -> Replace:
    path, kit = posixpath.normpath(given.path), session.kit_for(failure.path)
    if path not in (kit.sources if fix.wrong == "source" else [failure.path]):
        raise UsageError(f"it says that the {fix.wrong} is wrong, and so may not change {path}")
    text = kit.read(path)
    return Replace(path, session.gateway.unmasked(given.old, text), session.gateway.unmasked(given.new, text))


def _no_test_breaks(session: Session, failure: Result, files: Mapping[str, bytes]) -> str:
    passing, kit = _affected(session, files), session.kit_for(failure.path)
    collected = {failure.path, *(test.partition("::")[0] for test in passing)}
    with closing(kit.trials(files, collected, measures=False)) as trials:
        endings = trials.run(failure.id)
        if any(each.status == "missing" for each in endings):
            raise UsageError("the test is gone, or its file no longer loads")
        rows = (
            [each for each in trials.run(kit.unit_of(failure.id)) if each.status != "skipped"]
            if "[" in failure.id
            else []
        )
        if why := next(filter(None, map(failure_of, [*endings, *rows])), ""):
            raise UsageError(f"the test still fails: {why}")
        doubtful = [each for each in trials.run_rows(passing) if each.status != "passed"]
        session.notices += trials.caveats
    if doubtful:
        with closing(kit.trials({}, collected, measures=False)) as trials:
            for now, before in zip(doubtful, trials.run_rows([each.test for each in doubtful]), strict=True):
                if before.status == "passed":
                    raise UsageError(f"it breaks {_named(session, now.test)}")
        unknown = f"{count(len(doubtful), 'affected test')} cannot pass in the sandbox, such as {doubtful[0].test}"
        session.notices.append(f"{unknown}; run `testcarve test --affected` after the fix")
    others = len(passing) - len(doubtful)
    return f"{failure.id} passes with it" + f", and it breaks none of {count(others, 'affected test')}" * bool(others)


def _named(session: Session, test: str) -> str:
    """The model is told this, and a generated test is named for its values."""
    path = test.partition("::")[0]
    is_withheld = not session.gateway.allows_recorded_values and _is_generated(session, test)
    return f"a generated test in {path}" if is_withheld else session.kit_for(path).unit_of(test)


def _affected(session: Session, files: Mapping[str, bytes]) -> Sequence[str]:
    """Of the tests that pass now."""
    with Store.open(session.root) as store:
        situation = Situation(session.root, store, runner_for(session.root, session.settings, store))
        situation.runner.remember(files)
        now = situation.now.files
        differences = [Difference(f"file:{p}", content_digest(data), now[p].digest) for p, data in files.items()]
        reached = situation.reached_by(situation.ripples.changes(differences))
    return [test for test in reached if situation.tests[test].result.status == "passed"]


def _in_words(fix: Fix) -> str:
    return "\n\n".join(f"In {edit.path}, replace:\n{edit.old}\nwith:\n{edit.new}" for edit in fix.edits) or "No edit."

"""`ai speed`, `ai memory` and `ai polish`: a rewrite of a test stays only if it catches the same faults."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, cast

from msgspec import structs

from testcarve.ai.replies import Rewrite
from testcarve.health.figures import duration, size
from testcarve.health.history import Period
from testcarve.languages.rewriting import Rewriter, Rewritten, Trials, UnfitError, Written, failure_of
from testcarve.model.advice import Part, Rejection, Suggestion
from testcarve.model.counting import count
from testcarve.model.errors import UsageError
from testcarve.workflows import offering, reporting
from testcarve.workflows.advising.session import Advice, Request, Session
from testcarve.workflows.generating import Proposal
from testcarve.workflows.targets import check_targets

_MOST = {"speed": 3, "memory": 3, "polish": 20}
_AT_MOST = 0.8  # of the old cost
_LEAST_GAIN = {"speed": 0.01, "memory": 100_000}  # seconds and bytes; less is noise
_MOST_SOURCES = 3
_AGAIN = "Give another version of each rewrite that was not kept, or leave it out."


def rewrite(session: Session, request: Request) -> Advice:
    path, name, line = tests_place(session, request)
    first, last = request.lines or (line or 1, line or 10**9)
    with closing((kit := session.kit_for(path)).rewriter(path, {})) as rewriter:
        tests = [test for test in rewriter.tests.values() if test.first <= last and first <= test.last]
        tests = [test for test in tests if not name or kit.is_within(test.name, name)]
        if not tests:
            raise UsageError(f"there is no test in {request.target}; name one that is there")
        return session.advice(_Rewriting(session, rewriter, path).suggestions(tests))


def polish_proposal(session: Session, proposal: Proposal) -> tuple[Proposal, Advice]:
    """For tests that are not written yet."""
    offer = proposal.offer
    files, ids, suggestions = dict(offer.layout.files), dict(offer.layout.tests), []
    for path in dict.fromkeys(id.partition("::")[0] for id in offer.layout.tests.values()):
        with closing(session.kit_for(path).rewriter(path, files)) as rewriter:
            rewriting = _Rewriting(session, rewriter, path)
            suggestions += rewriting.suggestions(
                [t for t in rewriter.tests.values() if f"{path}::{t.name}" in ids.values()]
            )
        ids = {test: rewriting.renamed.get(id, id) for test, id in ids.items()}
        files[path] = rewriting.content
    polished = offering.relaid(offer, replace(offer.layout, files=files, tests=ids))
    session.progress("running the final text", 0, 0)
    if suggestions and (
        failure := next(filter(None, offer.rehearsal.run(polished.layout, thoroughly=True).values()), "")
    ):
        session.notices.append(f"the tests are left as they were, as a polished one fails elsewhere: {failure}")
        return proposal, session.advice()
    names = {offer.layout.tests[test]: id for test, id in ids.items()}
    tests = [structs.replace(test, id=names[test.id]) for test in proposal.tests]
    return structs.replace(proposal, tests=tests, offer=polished), session.advice(suggestions)


def tests_place(session: Session, request: Request) -> tuple[str, str, int]:
    """Without a target, the costliest test that a run has measured."""
    if request.target is None and request.task in _LEAST_GAIN:
        status = reporting.overview(session.root, 1, Period(1)).status
        for test in status.slowest if request.task == "speed" else status.hungriest:
            path, _, name = session.kit_for(test.id.partition("::")[0]).unit_of(test.id).partition("::")
            return path, name, 0
    if request.target is None:
        measured = ", or first run `testcarve test --memory`" * (request.task in _LEAST_GAIN)
        raise UsageError(f"`ai {request.task}` needs a TARGET: name a file of tests{measured}")
    (place,) = check_targets(session.root, [request.target])
    if not (kit := session.kit_for(place[0])).holds_tests(place[0]):
        raise UsageError(f"{request.target} is no file of tests; name one such as {kit.example_file}")
    return place


class _Rewriting:
    def __init__(self, session: Session, rewriter: Rewriter[Any], path: str) -> None:
        self.content, self.renamed = rewriter.content, dict[str, str]()
        self._session, self._rewriter, self._path = session, rewriter, path
        self._kit = session.kit_for(path)
        self._costs: dict[str, float] = {}
        self._reached: set[str] = set()

    def suggestions(self, tests: list[Written]) -> list[Suggestion]:
        session, kept = self._session, list[Suggestion]()
        waiting = {test.name: test for test in self._chosen(tests)}
        brief = list(self._brief(waiting))
        follow_up = session.recalled("\n".join(test.text for test in waiting.values()))
        for round in session.rounds:
            items, complaint = session.ask([*brief, *follow_up], round, bool(kept or self.renamed))
            feedback: list[Part] = []
            for item in cast(list[Rewrite], items)[: _MOST[session.task]]:
                old = self._rewriter.find(item.test)
                try:
                    if old is None or old.name not in waiting:
                        raise UnfitError("it is not among the tests that were asked for")
                    session.progress(f"trying the new {old.name}", 0, 0)
                    kept.append(self._verified(old, item, round))
                    del waiting[old.name]
                except (UnfitError, UsageError) as error:
                    session.rejected.append(Rejection(item.test, str(error), round))
                    if old and old.name in waiting and "the same test" not in str(error):
                        feedback += [Part(f"Your version of {old.name}", item.code, is_needed=not feedback)]
                        feedback += [Part("Why it was not kept", str(error), "output", is_needed=not feedback[1:])]
            if not (feedback or complaint):
                break
            follow_up = complaint or [*feedback, Part("What to do now", _AGAIN)]
        session.notices += self._rewriter.old.caveats
        return kept

    def _chosen(self, tests: list[Written]) -> list[Written]:
        session, old, passing = self._session, self._rewriter.old, []
        if all(test.is_carved for test in tests):
            session.gateway.require_recorded_values("these are generated tests, which hold recorded values")
        elif not session.gateway.allows_recorded_values and any(test.is_carved for test in tests):
            session.notices.append("the generated tests are left out, as ai.allow_execution_data is off")
            tests = [test for test in tests if not test.is_carved]
        session.progress("running the tests as they are", 0, 0)
        for test in tests:
            endings = old.run(f"{self._path}::{test.name}")
            if failure := next(filter(None, map(failure_of, endings)), ""):
                session.notices.append(f"{test.name} is left alone, as it does not pass in the sandbox: {failure}")
                continue
            passing.append(test)
            self._reached.update(*(each.reached for each in endings))
            if session.task in _LEAST_GAIN:
                self._costs[test.name] = old.cost(f"{self._path}::{test.name}", session.task == "memory")
        if not passing:
            raise UsageError(f"{session.notices[-1]}; see `testcarve ai fix`")
        most = _MOST[session.task]
        session.notices += [f"only {most} of its {len(passing)} tests were asked about"] if passing[most:] else []
        return sorted(passing, key=lambda test: -self._costs.get(test.name, 0))[:most]

    def _brief(self, tests: Mapping[str, Written]) -> Iterator[Part]:
        yield self._kit.stack()
        yield self._kit.tests_part(self._path, self._rewriter.content)
        yield from self._kit.reached_sources(self._reached, _MOST_SOURCES)
        yield from self._kit.neighbours(self._path, but=self._path)
        costs = {name: f" ({self._figure(self._costs[name])})" for name in tests if name in self._costs}
        yield Part("The tests to rewrite", "\n".join(name + costs.get(name, "") for name in tests))

    def _verified(self, old: Written, item: Rewrite, round: int) -> Suggestion:
        rewriter = self._rewriter
        new = rewriter.rewritten(old, self._session.gateway.unmasked(item.code, old.text))
        if f"{self._path}::{new.name}" in self.renamed.values():
            raise UnfitError(f"another test is to be called {new.name} too")
        with closing(rewriter.trials(new.content)) as trials:
            evidence = rewriter.same_faults(old, new, trials)
            lost = len(rewriter.old.rows(f"{self._path}::{old.name}")) - len(trials.rows(f"{self._path}::{new.name}"))
            evidence = "; ".join([*self._gain(old, new, trials), evidence])
        together = self._kit.edited(self.content, new.edits)
        if broken := rewriter.broken_by(together):
            raise UnfitError(broken)
        self.content, self.renamed[f"{self._path}::{old.name}"] = together, f"{self._path}::{new.name}"
        title = old.name if new.name == old.name else f"{old.name} → {new.name}"
        texts = (self._kit.read(self._path, content) for content in (rewriter.content, new.content))
        warnings = tuple(
            each for each in self._kit.weakenings(*texts) if "deletes" in each
        )  # the faults vouch for the others
        warnings += (f"it drops {count(lost, 'case')}, and with that an assertion",) * (lost > 0)
        return Suggestion(title, self._path, old.first, item.why, evidence, warnings, new.edits, round)

    def _gain(self, old: Written, new: Rewritten, trials: Trials) -> list[str]:
        """The old one is measured again beside the new, and goes by its better figure."""
        task = self._session.task
        if task not in _LEAST_GAIN:
            return []
        after = trials.cost(f"{self._path}::{new.name}", task == "memory")
        before = min(self._costs[old.name], self._rewriter.old.cost(f"{self._path}::{old.name}", task == "memory"))
        figures = f"{self._figure(before)} before, and {self._figure(after)} now"
        if after > _AT_MOST * before or before - after < _LEAST_GAIN[task]:
            raise UnfitError(f"it measures no better: {figures}")
        return [figures]

    def _figure(self, cost: float) -> str:
        return size(int(cost)) if self._session.task == "memory" else duration(cost)

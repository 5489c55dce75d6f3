"""Has the requests of each recorded service verified. A language adds how a test starts one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.requests.drafting import RequestDrafter
from testcarve.carve.requests.visits import Pick, Visit, rank_visits
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.language import ServiceBench
from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.services import Service
from testcarve.project.files import content_of
from testcarve.verify.expecting_responses import Texts
from testcarve.workflows.choosing import Choice
from testcarve.workflows.progress import Progress
from testcarve.workflows.refining import Refinement
from testcarve.workflows.requesting import RequestVerifier

B = TypeVar("B", bound=ServiceBench)

_TEMPLATES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".xml", ".mako", ".ejs", ".hbs", ".njk", ".pug")
_MOST_NOTICES = 10


class Services(ABC, Generic[B]):
    def __init__(self, bench: B, root: Path, files: Sequence[str], evidence: Evidence, progress: Progress) -> None:
        self._bench, self._root, self._files, self._evidence, self._progress = bench, root, files, evidence, progress
        self.replaying: ServiceBench = bench  # once it is known how the service starts
        self._notices: list[str] = []
        self._failures: dict[Visit, str] = {}
        self._wanted: list[Visit] = []
        self._verifier: RequestVerifier | None = None

    def prepare(self) -> Catalog:
        return self._bench.catalog()

    def verify(
        self, visits: Sequence[Visit], catalog: Catalog, is_wanted: Callable[[Visit], bool], keep_all: bool
    ) -> list[Verified]:
        tests: list[Verified] = []
        for group in self._groups(visits):
            wanted = [visit for visit in group if is_wanted(visit)]
            self._wanted += wanted
            self._failures |= {visit: _crash(visit) for visit in wanted if _has_crashed(visit)}
            ranked = rank_visits((visit for visit in wanted if not _has_crashed(visit)), keep_all)
            try:
                tests += self._verify(group, ranked, catalog) if ranked else []
            except UnbuildableError as error:
                self._failures |= dict.fromkeys(wanted, str(error))
        return tests

    def drafter_for(self, visit: Visit, visits: Sequence[Visit], catalog: Catalog) -> RequestDrafter:
        """For one request of any outcome. Raises UnbuildableError if its service cannot be started."""
        group = next((group for group in self._groups(visits) if visit in group), [visit])
        sound = [pick.visit for pick in rank_visits((each for each in group if not _has_crashed(each)), False)]
        drafter = self._drafter(group, sound, catalog, RequestVerifier(self._bench, Texts("", ""), frozenset()))
        self._settle_on(drafter.service)
        return drafter

    def _verify(self, group: list[Visit], ranked: list[Pick], catalog: Catalog) -> list[Verified]:
        self._progress("starting the service", 0, 0)
        verifier = self._verifier = self._verifier or RequestVerifier(self.replaying, self._texts(), self._declared())
        drafter = self._drafter(group, [pick.visit for pick in ranked], catalog, verifier)
        found = verifier.verify(ranked, drafter, self._progress)
        if found.leaks and drafter.service.client != "django" and not drafter.service.is_fresh:
            drafter.service = replace(drafter.service, is_fresh=True)
            found = verifier.verify(ranked, drafter, self._progress)
        self._settle_on(drafter.service)
        self._failures |= found.failures
        return found.tests

    @abstractmethod
    def _groups(self, visits: Sequence[Visit]) -> list[list[Visit]]:
        """By service."""

    @abstractmethod
    def _drafter(
        self, group: list[Visit], visits: list[Visit], catalog: Catalog, verifier: RequestVerifier
    ) -> RequestDrafter:
        """For the best way to start the group's service, going by the `visits`."""

    def _settle_on(self, service: Service) -> None:
        """From here on, all its tests start it in this way."""

    def _texts(self) -> Texts:
        def joined(paths: Iterable[str]) -> str:
            return b"".join(content_of(self._root / path) or b"" for path in paths).decode(errors="replace")

        return Texts(joined(path for path in self._files if path.endswith(_TEMPLATES)), joined(self._evidence.sources))

    def _declared(self) -> frozenset[str]:
        return frozenset(self._evidence.sources)

    def refine(self, test: Verified, catches: dict[Fault, Catch]) -> tuple[Verified, dict[Fault, Catch]]:
        assert self._verifier is not None
        (refinement := Refinement(self.replaying, self._verifier, test, catches)).run()
        return refinement.test, refinement.catches

    def reasons(self, left: Mapping[tuple[str, int], str]) -> dict[str, str]:
        """For the functions that only a request could have tested."""
        reasons = dict.fromkeys(left.values(), "it works on the framework's objects, and no request's test reaches it")
        return reasons | {call.symbol: why for visit, why in self._failures.items() for call in visit.calls}

    def notices(self, choice: Choice) -> list[str]:
        """Also each route and status that has no test, and why."""
        tested = {(t.scenario.symbol, t.scenario.checks[0].expected) for t in choice.layout.tests if t.scenario.service}
        lost: dict[object, str] = {}
        for visit in self._wanted:
            mark, request = (visit.route.id, visit.request.status), visit.request
            has_passed = self._verifier is not None and mark in self._verifier.passed
            why = choice.reasons.get(visit.route.id) if has_passed else self._failures.get(visit)
            if why and mark not in tested:
                lost.setdefault(mark, f"no test for {request.method} {request.path} ({request.status}): {why}")
        more = [f"and {len(lost) - _MOST_NOTICES} more requests have none"] if len(lost) > _MOST_NOTICES else []
        return [*self._notices, *list(lost.values())[:_MOST_NOTICES], *more]


class NoServices(Services[B]):
    """For a language whose recorder writes no requests."""

    def _groups(self, visits: Sequence[Visit]) -> list[list[Visit]]:
        return []

    def _drafter(
        self, group: list[Visit], visits: list[Visit], catalog: Catalog, verifier: RequestVerifier
    ) -> RequestDrafter:
        raise UnbuildableError("a request cannot be tested in this language")


def _has_crashed(visit: Visit) -> bool:
    return visit.request.status in (0, 500)


def _crash(visit: Visit) -> str:
    return "it crashed, which no test should expect; `testcarve generate --from-trace` makes one of its traceback"

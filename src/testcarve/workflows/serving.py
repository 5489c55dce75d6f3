"""Finds how a test can start each recorded service, and has its requests verified that way."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.requests.drafting import RequestDrafter
from testcarve.carve.requests.visits import Pick, Visit, rank_visits
from testcarve.languages.python.bench import PythonBench
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.services import postgres
from testcarve.languages.python.services.django_project import is_configuration, is_machinery
from testcarve.languages.python.services.plans import Description, Planner, by_service
from testcarve.languages.python.services.throwaways import SERVER_VARIABLE
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.catalog import Catalog
from testcarve.model.errors import NothingToTestError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.services import Service
from testcarve.verify.expecting_responses import Texts
from testcarve.workflows.choosing import Choice
from testcarve.workflows.parallel import in_parallel
from testcarve.workflows.progress import Progress
from testcarve.workflows.refining import Refinement
from testcarve.workflows.requesting import RequestVerifier

_TEMPLATES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".xml", ".mako")
_PROBES = 4
_FIRST_DRAFTS = 2
_MOST_NOTICES = 10


class Services:
    def __init__(self, project: PythonProject, evidence: Evidence, bench: PythonBench, progress: Progress) -> None:
        self._project, self._evidence, self._bench, self._progress = project, evidence, bench, progress
        self._notices: list[str] = []
        self._django = Description()
        self._failures: dict[Visit, str] = {}
        self._wanted: list[Visit] = []
        self._verifier: RequestVerifier | None = None
        tables = (table for process in evidence.processes for request in process.requests for table in request.tables)
        self._has_postgres = any(table.engine == "postgresql" for table in tables) and bench.launcher.start_postgres()

    def prepare(self) -> Catalog:
        """Nothing of a Django project can be imported until it is set up."""
        if django := self._bench.launcher.django:
            self._progress("setting up Django", 0, 0)
            variables = {**django.variables, **self._set_up_django()}
            self._bench.launcher.django = dataclasses.replace(django, variables=variables)
            if variables:
                self._notices.append(
                    f"the settings load only with {', '.join(variables)} set, so the tests need that too"
                )
            self._bench.warm_up(Service("django", ""))
        return self._bench.catalog()

    def _set_up_django(self) -> dict[str, str]:
        """With as few of the run's variables as will do."""
        service = Service("django", "")
        self._django = self._bench.describe(service, {})
        if not self._django.failure:
            return {}
        effects = (setup.effect for process in self._evidence.processes for setup in process.setups)
        needed = {
            e.target: e.answer for e in effects if isinstance(e.answer, str) and e.target != "DJANGO_SETTINGS_MODULE"
        }
        self._django = self._bench.describe(service, needed) if needed else self._django
        if self._django.failure:
            raise NothingToTestError(f"Django does not start in the sandbox: {self._django.failure}")
        for name in list(needed):
            fewer = {other: value for other, value in needed.items() if other != name}
            needed = needed if self._bench.describe(service, fewer).failure else fewer
        return needed

    def verify(
        self, visits: Sequence[Visit], catalog: Catalog, is_wanted: Callable[[Visit], bool], keep_all: bool
    ) -> list[Verified]:
        tests: list[Verified] = []
        for group in by_service(visits):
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
        group = next((group for group in by_service(visits) if visit in group), [visit])
        sound = [pick.visit for pick in rank_visits((each for each in group if not _has_crashed(each)), False)]
        service = self._service(group, sound, catalog, RequestVerifier(self._bench, Texts("", ""), frozenset()))
        self._bench.settle_on(service)
        return RequestDrafter(service, group, self._evidence, catalog)

    def _verify(self, group: list[Visit], ranked: list[Pick], catalog: Catalog) -> list[Verified]:
        self._progress("starting the service", 0, 0)
        verifier = self._verifier = self._verifier or RequestVerifier(self._bench, self._texts(), self._declared())
        service = self._service(group, [pick.visit for pick in ranked], catalog, verifier)
        while True:
            drafter = RequestDrafter(service, group, self._evidence, catalog)
            found = verifier.verify(ranked, drafter, self._progress)
            if not (found.leaks and service.client != "django" and not service.is_fresh):
                break
            service = replace(service, is_fresh=True)
        self._bench.settle_on(service)
        self._failures |= found.failures
        if service.engine == "postgresql" and service.client != "django":
            self._notices.append(
                f"the request tests make databases of their own on the PostgreSQL server that {SERVER_VARIABLE} names; "
                "without it they start one, or are skipped where PostgreSQL is not installed"
            )
        return found.tests

    def _service(self, group: list[Visit], visits: list[Visit], catalog: Catalog, verifier: RequestVerifier) -> Service:
        """The first way to start it in which its requests replay, or else the best."""
        planner = Planner(self._project, self._evidence, catalog, group)
        outline = planner.outline()
        if outline.client == "django":
            if self._bench.launcher.django is None:
                raise UnbuildableError("the project has no manage.py to run its tests with")
            if planner.engine != self._django.engine:
                self._notices.append(f"the tests were verified on SQLite; to use PostgreSQL, {postgres.MISSING}")
            return next(planner.variants(outline, self._django, False))
        if outline.engine == "postgresql" and not self._has_postgres:
            raise UnbuildableError(f"its tests need a database; {postgres.MISSING}")
        found = self._bench.describe(outline, {})
        if found.failure and self._has_postgres:
            found = self._bench.describe(outline := replace(outline, engine=planner.engine), {})
        if found.failure and not found.models:
            raise UnbuildableError(f"its application does not load in the sandbox: {found.failure}")
        if not outline.variables and not self._bench.describe(replace(outline, guards_import=False), {}).failure:
            outline = replace(outline, guards_import=False)
        telling = sorted(
            visits, key=lambda visit: (not _has_rows(visit), not visit.request.tables, visit.request.status >= 400)
        )
        probes = list({visit.route.id: visit for visit in reversed(telling)}.values())[::-1]
        probes = sorted(probes, key=telling.index)[:_PROBES]
        scores: dict[Service, float] = {}
        for service in planner.variants(outline, found, self._has_postgres):
            drafter = RequestDrafter(service, group, self._evidence, catalog)

            def agrees(visit: Visit, drafter: RequestDrafter = drafter) -> float:
                return verifier.replays_cold(visit, islice(drafter.drafts(visit), _FIRST_DRAFTS))

            marks = in_parallel("starting the service", agrees, probes, self._progress)
            scores[service] = sum(marks)
            if min(marks, default=1) == 1 or (marks[0] == 1 and planner.engine == "sqlite"):
                break
        # If none replays, the reason that the recorded engine gives is the one worth telling.
        return max(
            scores, key=lambda service: (scores[service], not scores[service] and service.engine == planner.engine)
        )

    def _texts(self) -> Texts:
        tools, files = ToolSettings(self._project.root), self._project.files
        templates = (path for path in files if path.endswith(_TEMPLATES))
        return Texts("".join(map(tools.text, templates)), "".join(map(tools.text, self._evidence.sources)))

    def _declared(self) -> frozenset[str]:
        is_django = self._bench.launcher.django is not None
        return frozenset(path for path in self._evidence.sources if not (is_django and is_configuration(path)))

    def refine(self, test: Verified, catches: dict[Fault, Catch]) -> tuple[Verified, dict[Fault, Catch]]:
        assert self._verifier is not None
        (refinement := Refinement(self._bench, self._verifier, test, catches)).run()
        return refinement.test, refinement.catches

    def reasons(self, left: Mapping[tuple[str, int], str]) -> dict[str, str]:
        """For the functions that only a request could have tested."""
        reasons = dict.fromkeys(left.values(), "it works on the framework's objects, and no request's test reaches it")
        if self._bench.launcher.django:
            machinery = (name for name, symbol in self._evidence.symbols.items() if is_machinery(symbol.path))
            reasons |= dict.fromkeys(
                machinery, "it only starts or migrates the project, as every run of the tests does"
            )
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


def _has_rows(visit: Visit) -> bool:
    return any(table.rows for table in visit.request.tables)


def _has_crashed(visit: Visit) -> bool:
    return visit.request.status in (0, 500)


def _crash(visit: Visit) -> str:
    return "it crashed, which no test should expect; `testcarve generate --from-trace` makes one of its traceback"

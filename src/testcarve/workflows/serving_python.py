"""Finds how a test can start each recorded Python service."""

import dataclasses
from collections.abc import Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.requests.drafting import RequestDrafter
from testcarve.carve.requests.visits import Visit
from testcarve.languages.python.bench import PythonBench
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.services import postgres
from testcarve.languages.python.services.django_project import is_configuration, is_machinery
from testcarve.languages.python.services.plans import Description, Planner, by_service
from testcarve.languages.python.services.throwaways import SERVER_VARIABLE
from testcarve.model.catalog import Catalog
from testcarve.model.errors import NothingToTestError
from testcarve.model.evidence import Evidence
from testcarve.model.services import Service
from testcarve.workflows.parallel import in_parallel
from testcarve.workflows.progress import Progress
from testcarve.workflows.requesting import RequestVerifier
from testcarve.workflows.serving import Services

_PROBES = 4
_FIRST_DRAFTS = 2


class PythonServices(Services[PythonBench]):
    def __init__(self, project: PythonProject, evidence: Evidence, bench: PythonBench, progress: Progress) -> None:
        super().__init__(bench, project.root, project.files, evidence, progress)
        self._project = project
        self._django = Description()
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

    def reasons(self, left: Mapping[tuple[str, int], str]) -> dict[str, str]:
        is_django = self._bench.launcher.django is not None
        machinery = (name for name, symbol in self._evidence.symbols.items() if is_django and is_machinery(symbol.path))
        return super().reasons(left) | dict.fromkeys(
            machinery, "it only starts or migrates the project, as every run of the tests does"
        )

    def _groups(self, visits: Sequence[Visit]) -> list[list[Visit]]:
        return by_service(visits)

    def _drafter(
        self, group: list[Visit], visits: list[Visit], catalog: Catalog, verifier: RequestVerifier
    ) -> RequestDrafter:
        return RequestDrafter(self._service(group, visits, catalog, verifier), group, self._evidence, catalog)

    def _settle_on(self, service: Service) -> None:
        self._bench.settle_on(service)
        if service.engine == "postgresql" and service.client != "django":
            self._notices.append(
                f"the request tests make databases of their own on the PostgreSQL server that {SERVER_VARIABLE} names; "
                "without it they start one, or are skipped where PostgreSQL is not installed"
            )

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

    def _declared(self) -> frozenset[str]:
        is_django = self._bench.launcher.django is not None
        return frozenset(path for path in self._evidence.sources if not (is_django and is_configuration(path)))


def _has_rows(visit: Visit) -> bool:
    return any(table.rows for table in visit.request.tables)

"""Finds how a test can get at a recorded Express or Fastify application."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from testcarve.carve.building import UnbuildableError
from testcarve.carve.drafting import Drafter
from testcarve.carve.requests.drafting import RequestDrafter
from testcarve.carve.requests.visits import Visit
from testcarve.carve.shrinking import timeless
from testcarve.languages.javascript.bench import NodeBench
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.scenarios import Variable
from testcarve.model.services import Service
from testcarve.model.values import Foreign, Named, Var
from testcarve.workflows.progress import Progress
from testcarve.workflows.requesting import RequestVerifier
from testcarve.workflows.serving import Services

_APP = "app"
_PROBES, _MOST_MAKERS = 4, 6
_NO_APP = (
    "no test can get at its application; export it, or a function that makes it, from a module that does not "
    "listen as it loads"
)


class NodeServices(Services[NodeBench]):
    def __init__(self, bench: NodeBench, evidence: Evidence, progress: Progress) -> None:
        super().__init__(bench, bench.project.root, bench.project.files, evidence, progress)

    def _groups(self, visits: Sequence[Visit]) -> list[list[Visit]]:
        frameworks = dict.fromkeys(visit.request.service.framework for visit in visits)
        return [[visit for visit in visits if visit.request.service.framework == name] for name in frameworks]

    def _drafter(
        self, group: list[Visit], visits: list[Visit], catalog: Catalog, verifier: RequestVerifier
    ) -> RequestDrafter:
        """For the first application in which a few requests replay, or else the best."""
        scores: dict[RequestDrafter, float] = {}
        probes = list({visit.route.id: visit for visit in reversed(visits)}.values())[-_PROBES:]
        for drafter in self._candidates(group, catalog):
            scores[drafter] = sum(verifier.replays_cold(visit, drafter.drafts(visit)) for visit in probes)
            if scores[drafter] == len(probes):
                break
        if not scores:
            raise UnbuildableError(_NO_APP)
        return max(scores, key=scores.__getitem__)

    def _candidates(self, group: list[Visit], catalog: Catalog) -> Iterator[RequestDrafter]:
        """A call that made it gives each test an application of its own, and so comes before one that is exported."""
        evidence, process, first = self._evidence, group[0].process, group[0].request
        service = Service("fastify" if first.service.framework == "fastify" else "node", _APP)
        drafter = Drafter(evidence, catalog)
        makers = (call for call in process.calls.values() if call.end < first.id and isinstance(call.result, Foreign))
        usable = (call for call in sorted(makers, key=lambda call: -call.end) if not drafter.invoker.obstacle(call))
        for call in islice(usable, _MOST_MAKERS):
            with suppress(UnbuildableError):
                for draft in islice(drafter.drafts(process, call), 2):
                    *steps, made = timeless(draft.scenario).steps
                    own = replace(service, app=Var(_APP), is_fresh=draft.scenario.fresh_modules)
                    yield RequestDrafter(own, group, evidence, catalog, (*steps, replace(made, bind=_APP)))
        variables = [Variable(name, value) for name, value in self._bench.variables_at_import().items()]
        for name, framework in self._bench.apps.items():
            for setup in ([], variables) if variables else ([],):
                if framework == first.service.framework:
                    own = replace(service, app=Named(name), is_fresh=bool(setup))
                    yield RequestDrafter(own, group, evidence, catalog, setup)

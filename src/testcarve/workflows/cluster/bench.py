"""A `Bench` that replays and tries faults on a cluster. The rest, such as running the final text, is done here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from testcarve.languages.javascript.bench import NodeBench
from testcarve.model.catalog import Catalog
from testcarve.model.language import ServiceBench
from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.scenarios import Replay, Scenario
from testcarve.project.files import project_files
from testcarve.workflows.benches import Job, Language
from testcarve.workflows.cluster.connection import Cluster, connected
from testcarve.workflows.cluster.depot import Consignment
from testcarve.workflows.cluster.hosts import BenchOrder
from testcarve.workflows.cluster.packing import packed
from testcarve.workflows.parallel import widened
from testcarve.workflows.progress import silent


class ClusterBench:
    def __init__(self, local: ServiceBench, cluster: Cluster, has_services: bool) -> None:
        self.caveats: dict[str, None] = {}
        self._local, self._cluster, self._has_services = local, cluster, has_services
        self.catalog, self.earlier_tests, self.faults = local.catalog, local.earlier_tests, local.faults
        self.reseeded, self.unsteady_checks, self.try_out = local.reseeded, local.unsteady_checks, local.try_out
        self.lay_out, self.run_files = local.lay_out, local.run_files

    def replay(self, scenario: Scenario, *, elsewhere: bool = False, reads: bool = False) -> Replay:
        replay: Replay = self._ask("call", "replay", scenario, {"elsewhere": elsewhere, "reads": reads})
        return replay

    def audit(self, scenario: Scenario, *, elsewhere: bool = False, once: bool = False) -> Replay:
        replay: Replay = self._ask("call", "audit", scenario, {"elsewhere": elsewhere, "once": once})
        return replay

    def trial(self, fault: Fault, tests: Sequence[Verified]) -> Catch | None:
        """Only this side knows how the earlier tests of a service start it."""
        stays_here = not tests or (self._has_services and not all(test.scenario for test in tests))
        caught = False if stays_here else self._ask("trial", fault, self._cluster.parcels(tests))
        if caught is False:
            return self._local.trial(fault, tests)
        return Catch(tests[caught[0]], caught[1]) if isinstance(caught, tuple) else None

    def _ask(self, method: str, *arguments: object) -> Any:
        answer, caveats = self._cluster.ask(method, *arguments)
        self.caveats.update(dict.fromkeys(f"on a worker, {each}" for each in caveats))
        return answer


@contextmanager
def bench_on(
    address: str, local: ServiceBench, language: Language, job: Job, catalog: Catalog
) -> Iterator[ClusterBench]:
    order = BenchOrder(language.set_up, job._replace(progress=silent), dict(catalog.unloadable))
    with connected(address) as cluster, widened(cluster.lanes):
        archive = packed(job.root, project_files(job.root), isinstance(local, NodeBench))
        cluster.consign(Consignment(job.root.name, archive, order.host))
        yield ClusterBench(local, cluster, bool(job.routes))

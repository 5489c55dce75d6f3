"""Joins what the shards of a run have each learnt, as if one machine had run them all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from testcarve.impact.arcs import with_arcs
from testcarve.impact.links import updated
from testcarve.impact.results import totals
from testcarve.model.bits import Links, bits_of, set_of
from testcarve.model.coverage import Arc, FileArcs
from testcarve.model.impact import UNSETTLED, Baseline, DependencyMap, Link, Stamp
from testcarve.model.protection import Proof, Witness
from testcarve.model.suite import FAILING, Ending, KnownTest, Run, Status, count_statuses

_WORST_FIRST: tuple[Ending, ...] = ("broken", "cancelled", "failed", "passed")
_NO_REVISION = -1


@dataclass(eq=False)
class Part:
    """One store's knowledge of the suite."""

    name: str
    runs: list[Run]
    tests: dict[str, KnownTest]
    baseline: Baseline
    map: DependencyMap
    arcs: dict[str, FileArcs]
    proofs: dict[str, Proof]
    started: dict[int, float] = field(init=False)  # by run

    def __post_init__(self) -> None:
        self.started = {run.id: run.started for run in self.runs}


class Merger:
    """The runs that the parts do not share become one, whose number none of them has used."""

    def __init__(self, parts: Sequence[Part], own: Part) -> None:
        """`own` is the store that takes them in. It may be one of the `parts`."""
        self._parts, self._own = parts, own
        self.number = 1 + max(id for part in (*parts, own) for id in part.started)
        self._shared = min(part.runs[-1].id for part in parts) - 1
        for part in (*parts, own):
            differing = (id for id, started in part.started.items() if parts[0].started.get(id, started) != started)
            self._shared = min(self._shared, min(differing, default=self.number) - 1)

    @cached_property
    def _sources(self) -> dict[str, Part]:
        """For each test, the part that ran it last."""

        def freshness(part: Part, id: str) -> tuple[bool, float, bool]:
            test = part.tests[id]
            return test.run > self._shared, part.started.get(test.run, 0), bool(test.due)

        ids = dict.fromkeys(id for part in self._parts for id in part.tests)
        return {id: max((p for p in self._parts if id in p.tests), key=lambda p: freshness(p, id)) for id in ids}

    @cached_property
    def tests(self) -> dict[str, KnownTest]:
        def moved(run: int) -> int:
            return self.number if run > self._shared else run

        found = ((id, part.tests[id]) for id, part in self._sources.items())
        return {
            id: replace(test, run=moved(test.run), revision=moved(test.revision), flaked_in=moved(test.flaked_in))
            for id, test in found
        }

    def earlier_runs(self) -> list[Run]:
        """The shared ones that the store lacks."""
        known = max(self._own.started, default=0)
        return [run for run in self._parts[0].runs if known < run.id <= self._shared]

    def run(self) -> Run:
        runs = [run for part in self._parts for run in part.runs if run.id > self._shared]
        latest = [part.runs[-1] for part in self._parts]
        statuses: list[Status] = [test.result.status for test in self.tests.values() if test.run == self.number]
        is_whole = len(statuses) == len(self.tests) and {"passed", "failed", "skipped"}.issuperset(statuses)
        is_selective = any(run.kind == "affected" for run in runs)
        if is_selective:
            spared = (t for t in self.tests.values() if t.run != self.number and not t.due)
            statuses += ["cached-pass" for test in spared if test.result.status == "passed"]
        endings = {run.ending for run in latest} | ({"failed"} if FAILING.intersection(statuses) else set())
        is_listed = bool(self._parts[0].baseline.arguments)
        return Run(
            id=self.number,
            started=min(run.started for run in latest),
            seconds=max(run.seconds for run in latest),
            kind="affected" if is_selective else "full" if is_whole and is_listed else "partial",
            ending=next(ending for ending in _WORST_FIRST if ending in endings),
            counts=count_statuses(statuses),
            totals=totals(self.tests.values(), self.number),
            problem=next(filter(None, (run.problem for run in latest)), ""),
        )

    def gaps(self) -> list[str]:
        """Why the parts may have left tests out."""
        if all(test.run == self.number for test in self.tests.values()):
            return []
        shards = [run.shard for part in self._parts for run in part.runs if run.id > self._shared and run.shard]
        if len({(shard.count, shard.split) for shard in shards}) > 1:
            return ["the shards split the suite in different ways; start them all from the same store"]
        numbers = {shard.number for shard in shards}
        count = shards[0].count if shards else 0
        if missing := count - len(numbers):
            first = next(number for number in range(1, count + 1) if number not in numbers)
            return [f"shard {first} of {count}{f' and {missing - 1:,} more are' if missing > 1 else ' is'} missing"]
        return []

    def map(self) -> DependencyMap:
        def joined(links_of: Callable[[DependencyMap], Links]) -> dict[str, set[Link]]:
            trails: dict[str, set[Link]] = {name: set() for name in contexts}
            for part in self._parts:
                names = part.map.contexts
                own = set_of([at for at, name in enumerate(names) if self._speaks_for(part, name)])
                for node, by_user in links_of(part.map).items():
                    for user, used in by_user.items():
                        link = node, user
                        for at in bits_of(used & own):
                            trails[names[at]].add(link)
            return trails

        contexts = [name for part in self._parts for name in part.map.contexts if self._speaks_for(part, name)]
        facts: dict[str, set[str]] = defaultdict(set)
        for kind, found in (pair for part in self._parts for pair in part.map.facts.items()):
            facts[kind] |= found
        known = updated(DependencyMap(), joined(lambda each: each.links), facts, ())
        known.former = updated(DependencyMap(), joined(lambda each: each.former), {}, ()).links
        return known

    def arcs(self) -> dict[str, FileArcs]:
        """A file counts as the last part to run had it."""
        newest_last = sorted(self._parts, key=lambda part: part.runs[-1].started)
        files = {path: file for part in newest_last for path, file in part.arcs.items()}
        for path, file in files.items():
            taken: dict[str, set[Arc]] = defaultdict(set)
            for part in self._parts:
                if (own := part.arcs.get(path)) and own.digest == file.digest:
                    for context, numbers in own.taken.items():
                        taken[context].update(own.arcs[n] for n in numbers if self._speaks_for(part, context))
            files[path] = with_arcs(file, taken)
        return files

    def proofs(self) -> dict[str, Proof]:
        """A witness holds if it did in its own store. One that holds is preferred."""

        def carried(witness: Witness, part: Part) -> Witness:
            if witness.footing:
                return witness
            test = part.tests.get(witness.test) if part in self._parts else None
            holds = test is not None and test.revision == witness.revision and not test.due
            return replace(witness, revision=self.tests[witness.test].revision if holds else _NO_REVISION)

        def worth(proof: Proof) -> int:
            return sum(1 if each.revision != _NO_REVISION else -1 for each in proof.witnesses[:1])

        found: dict[str, Proof] = {}
        for part in (self._own, *self._parts):
            for symbol, proof in part.proofs.items():
                proof = replace(proof, witnesses=tuple(carried(each, part) for each in proof.witnesses))
                found[symbol] = max(proof, found.get(symbol, proof), key=worth)
        return found

    def _speaks_for(self, part: Part, context: str) -> bool:
        """A test is as the part that ran it saw it. What tests share was seen by all of them."""
        kind, _, name = context.partition(":")
        return self._sources.get(name) is part if kind == "test" else bool(context)


def joined_baseline(baselines: Sequence[Baseline], run: int) -> Baseline:
    """They have one salt. Whatever they disagree on will count as changed."""
    first, reports = baselines[0], {path for each in baselines for path in each.reports}
    unsettled = Stamp(-1, 0, UNSETTLED)

    def agreed(stamps: Iterable[Stamp | None]) -> Stamp | None:
        by_digest = {stamp and stamp.digest: stamp for stamp in stamps}
        return by_digest.popitem()[1] if len(by_digest) == 1 else unsettled

    paths = dict.fromkeys(path for each in baselines for path in each.files if path not in reports)
    files = {path: agreed(each.files.get(path) for each in baselines) or unsettled for path in paths}
    others = dict.fromkeys(path for each in baselines for path in each.other_files if path not in files)
    return replace(
        first,
        run=run,
        files=files,
        other_files={p: agreed(each.other_files[p] for each in baselines if p in each.other_files) for p in others},
        inputs=_agreed([each.inputs for each in baselines]),
        conditions=_agreed([each.conditions for each in baselines]),
        arguments=first.arguments if all(each.arguments == first.arguments for each in baselines) else "",
        reports=tuple(sorted(reports)),
    )


def _agreed(tables: Sequence[Mapping[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in (pair for table in tables for pair in table.items()):
        found[name] = value if found.get(name, value) == value else UNSETTLED
    return found

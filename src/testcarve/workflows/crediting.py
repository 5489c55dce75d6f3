"""Ties `generate` to the suite: it leaves out what that covers, and its tests join it proven."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from testcarve.impact.links import users
from testcarve.model.bits import bits_of
from testcarve.model.errors import TestcarveError
from testcarve.model.outcomes import Catch, Fault, Verified
from testcarve.model.trace import Symbol
from testcarve.model.trials import MeasuringRig, OwnFile
from testcarve.protect.crediting import Credit
from testcarve.protect.verdicts import is_flaky
from testcarve.store import Store
from testcarve.store.dependencies import DependencyStore
from testcarve.store.suite import SuiteStore
from testcarve.workflows.parallel import cores, in_parallel
from testcarve.workflows.progress import Progress

_MOST_FILES = 100
_FAULTS_WORTH_A_LANE = 30


class OwnTests(Protocol):
    """What a language gives."""

    def files(self, names: Collection[str]) -> Iterable[OwnFile]: ...

    def rig(self, paths: Sequence[str], read: Collection[str]) -> MeasuringRig:
        """`read` are the other files that the tests are known to need."""


class OwnSuite:
    """The tests that people have written. If there are none, it starts nothing."""

    def __init__(self, own: OwnTests, root: Path, timeout: float, focus: Sequence[Symbol], progress: Progress) -> None:
        self._own, self._root, self._timeout, self._progress = own, root, timeout, progress
        self._focus = {symbol.id: symbol for symbol in focus}
        self._cleanups = ExitStack()
        self._credit: Credit | None = None
        self._notices: list[str] = []

    def close(self) -> None:
        self._cleanups.close()

    def notices(self) -> list[str]:
        return [*self._notices, *(self._credit.notices() if self._credit else ())]

    def tests(self) -> list[Verified]:
        """Runs them, the likeliest to reach the functions in focus first."""
        try:
            return self._run()
        except TestcarveError as error:
            self._credit = None
            self._notices.append(f"the project's own tests were not counted: {error}")
            return []

    def catches(self, faults: Sequence[Fault]) -> dict[Fault, Catch]:
        if self._credit is None or not faults:
            return {}
        lanes = min(cores(), 1 + len(faults) // _FAULTS_WORTH_A_LANE)
        found = in_parallel("trying faults on the project's tests", self._credit.catch, faults, self._progress, lanes)
        return {fault: catch for fault, catch in zip(faults, found, strict=True) if catch is not None}

    def _run(self) -> list[Verified]:
        files = list(
            self._own.files({name for each in self._focus.values() for name in (each.member, Path(each.path).stem)})
        )
        if not files:
            return []
        self._progress("running the project's tests", 0, 0)
        with Store.open(self._root) as store:
            known, dependencies = SuiteStore(store).tests.all(), DependencyStore(store)
            mapped, read = dependencies.map(), dependencies.baseline().other_files
        contexts = 0
        for symbol in self._focus:
            contexts |= users(mapped.links, f"call:{symbol}")
        reaching = {mapped.contexts[at].removeprefix("test:") for at in bits_of(contexts)}
        in_reach = {test.partition("::")[0] for test in reaching}
        files.sort(key=lambda file: (file.path not in in_reach, -file.mentions))
        if files[_MOST_FILES:]:
            self._notices.append(f"only the likeliest {_MOST_FILES} of the project's {len(files)} test files were run")
        places = {file.path: at for at, file in enumerate(files[:_MOST_FILES])}
        rig = self._cleanups.enter_context(closing(self._own.rig(list(places), read)))
        listing = rig.listing()
        for path, why in list(listing.unloaded.items())[:1]:
            self._notices.append(f"{path or 'the suite'} does not load in the sandbox ({why}), so it was not counted")
        left_out = {id for id, test in known.items() if is_flaky(test)}.union(*(file.carved for file in files))
        tests = [test for test in listing.tests if left_out.isdisjoint((test, test.partition("[")[0]))]
        tests.sort(key=lambda test: (test in known and test not in reaching, places.get(test.partition("::")[0], 0)))
        self._credit = Credit(rig, self._timeout, lambda test: test in known and known[test].flaked_in > 0)
        return self._credit.measure(tests, self._focus)

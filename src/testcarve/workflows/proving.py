"""Break each function in the sandbox, to see which tests notice."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from msgspec import Struct

from testcarve.model.errors import TestcarveError, UsageError
from testcarve.model.protection import Code, Doubt, Function, Proof, Proofs, Verdict
from testcarve.model.suite import FAILING
from testcarve.model.trials import Rig
from testcarve.project.settings import Settings, load_settings
from testcarve.protect.proving import Prover
from testcarve.store import Store
from testcarve.store.store import check_writable
from testcarve.verify.sandbox import Sandbox
from testcarve.workflows import testing
from testcarve.workflows.judging import Inquiry
from testcarve.workflows.parallel import cores, in_parallel
from testcarve.workflows.progress import Progress, silent
from testcarve.workflows.selecting import Scope, Situation, runner_for, select
from testcarve.workflows.targets import as_target, check_targets, functions_in, why_not_found

_FUNCTIONS_WORTH_A_LANE = 8


@dataclass(frozen=True)
class Request:
    targets: Sequence[str] = ()  # from the working directory
    again: bool = False
    arguments: Sequence[str] = ()  # for the runner
    cluster: str | None = None  # the address of a Dask scheduler


class ProvedFunction(Struct, frozen=True):
    symbol: str
    line: int
    verdict: Verdict
    label: str
    uncertainty: Doubt | None
    reason: str
    proven: list[str]
    was_broken: bool
    is_remembered: bool


class Proved(Struct, frozen=True):
    functions: list[ProvedFunction]
    totals: dict[Verdict, int]
    tests_run: int  # to bring the suite up to date
    failing: list[str]  # tests that fail unbroken, and reach these functions or could not be run at all
    seconds: float
    sandbox: str | None
    notices: list[str]


def bring_up_to_date(root: Path, request: Request, progress: Progress = silent) -> testing.Tested | None:
    """Runs the tests that need it, if any do. The runner prints to standard error."""
    settings = load_settings(root)
    check_targets(root, request.targets)
    check_writable(root)
    with Store.open(root) as store:
        if request.targets:
            _targeted(root, request.targets, Inquiry(root, settings, store, request.arguments).code)
        situation = Situation(root, store, runner_for(root, settings, store, request.arguments))
        scope = Scope() if situation.baseline.run else None
        chosen = scope and select(situation, scope, request.arguments)
        if chosen and not (chosen.tests or chosen.may_find_more):
            return None
    tested = testing.test(root, testing.Request(scope, request.arguments, keep_stdout=True), progress)
    if tested.run.ending in ("broken", "cancelled"):
        raise TestcarveError(f"nothing was proven, as the suite has to run first: {tested.run.problem}")
    return tested


def run_and_prove(root: Path, request: Request, progress: Progress) -> Proved:
    return prove(root, request, bring_up_to_date(root, request, progress), progress)


def prove(root: Path, request: Request, tested: testing.Tested | None = None, progress: Progress = silent) -> Proved:
    """Goes by the stored results, so `bring_up_to_date` comes first. What is proven before an interrupt is kept."""
    started, settings = time.monotonic(), load_settings(root)
    sandbox = Sandbox(root, (), settings.generate.sandbox)
    with Store.open(root) as store:
        inquiry = Inquiry(root, settings, store, request.arguments)
        inquiry.runner.warm_up()
        judge, code = inquiry.judge, inquiry.code
        functions = _targeted(root, request.targets, code)
        before = {function: judge.assess(function) for function in functions}
        remembered = {
            function
            for function, found in before.items()
            if not request.again and (found.proven or found.doubt in ("survived", "unchecked", "hung", "idle"))
        }
        waiting = [function for function in functions if function not in remembered]
        proofs: dict[str, Proof] = {}
        try:
            caveats = _break_each(waiting, request, inquiry, settings, proofs, progress)
        finally:
            inquiry.proofs.add(Proofs(dict(proofs)))
        unread = tuple(f"{path}::" for path in code.unreadable)
        inquiry.proofs.tidy([s for s in judge.knowledge.proofs if s not in code.functions and not s.startswith(unread)])
        notices = [*(tested.notices if tested else ()), *store.take_notices(), *(caveats or sandbox.caveats())]

    judge.knowledge.proofs.update(proofs)
    proved, folder = [], Path.cwd().resolve()
    for function in functions:
        found, proof = judge.assess(function), proofs.get(function.symbol)
        proved.append(
            ProvedFunction(
                symbol=as_target(root, function.symbol, folder),
                line=function.first,
                verdict=found.verdict,
                label=found.label,
                uncertainty=found.doubt,
                reason=found.reason,
                proven=list(found.proven),
                was_broken=proof is not None and proof.finding != "idle",
                is_remembered=function in remembered,
            )
        )
    notices += [f"{path} does not parse ({why}), so its protection is unknown" for path, why in code.unreadable.items()]
    notices += [tested.run.problem] if tested and tested.run.problem else []
    counts = Counter(each.verdict for each in proved)
    return Proved(
        functions=proved,
        totals={verdict: counts[verdict] for verdict in get_args(Verdict)},
        tests_run=sum(result.status != "cached-pass" for result in tested.results) if tested else 0,
        failing=_failing(inquiry, functions),
        seconds=time.monotonic() - started,
        sandbox=sandbox.kind,
        notices=notices,
    )


def _targeted(root: Path, targets: Sequence[str], code: Code) -> list[Function]:
    chosen: set[Function] = set()
    for place in check_targets(root, targets):
        found = functions_in(place, code.functions.values())
        if not found:
            raise UsageError(f"nothing to prove: {why_not_found(place, code)}")
        chosen.update(found)
    return [function for function in code.functions.values() if function in chosen or not targets]


def _break_each(
    functions: list[Function],
    request: Request,
    inquiry: Inquiry,
    settings: Settings,
    proofs: dict[str, Proof],
    progress: Progress,
) -> list[str]:
    """Adds to `proofs` as it goes, and returns the caveats of the sandbox."""
    reach, situation = inquiry.judge.reach, inquiry.situation
    reached = [
        function for function in functions if reach.of(function.symbol).has_run or reach.of(function.symbol).tests
    ]
    if not reached:
        return []
    files = dict.fromkeys(test.partition("::")[0] for test in reach.ids(reach.of_any(f.symbol for f in reached)))
    with ExitStack() as cleanups:
        rig: Rig
        if request.cluster:
            from testcarve.workflows.cluster.rig import rig_on

            rig = cleanups.enter_context(rig_on(request.cluster, situation, settings, request.arguments, list(files)))
            lanes = rig.lanes
        else:
            rig = inquiry.runner.rig(inquiry.code, list(files), situation.baseline.other_files)
            cleanups.callback(rig.close)
            lanes = min(cores(), 1 + len(reached) // _FUNCTIONS_WORTH_A_LANE)
        prover = Prover(inquiry.judge, rig, settings.generate.timeout)

        def prove_one(function: Function) -> None:
            if (proof := prover.prove(function)) is not None:
                proofs[function.symbol] = proof

        # These may need the project imported anew, which must not keep one lane busy after the others have finished.
        slow_first = sorted(functions, key=lambda function: not reach.of(function.symbol).is_shared)
        in_parallel("breaking functions", prove_one, slow_first, progress, lanes)
        return rig.caveats


def _failing(inquiry: Inquiry, functions: list[Function]) -> list[str]:
    reach, tests = inquiry.judge.reach, inquiry.situation.tests
    reaching = set(reach.ids(reach.of_any(function.symbol for function in functions)))
    return [id for id, test in tests.items() if test.result.status in FAILING and (id in reaching or "::" not in id)]

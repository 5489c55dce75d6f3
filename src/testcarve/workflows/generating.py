"""Make tests from the recordings."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from testcarve.carve.drafting import Drafter
from testcarve.carve.ranking import rank_calls
from testcarve.carve.requests.visits import Visit, find_visits, left_to_requests
from testcarve.carve.rounds import rounds
from testcarve.languages.javascript import launching as javascript
from testcarve.languages.javascript.launching import LANGUAGE as JAVASCRIPT
from testcarve.languages.javascript.project import open_project as open_node_project
from testcarve.languages.javascript.signatures import guessed_evidence as guessed_scripts
from testcarve.languages.jvm import launching as jvm
from testcarve.languages.jvm.detecting import LANGUAGE as JVM
from testcarve.languages.jvm.project import open_project as open_jvm_project
from testcarve.languages.jvm.signatures import guessed_evidence as guessed_classes
from testcarve.languages.python.launching import LANGUAGE as PYTHON
from testcarve.languages.python.launching import recorded_files
from testcarve.languages.python.layout import Destination
from testcarve.languages.python.unrecorded.reading import SourceReader
from testcarve.languages.python.unrecorded.signatures import guessed_evidence
from testcarve.model.errors import NothingToTestError, NotRecordedError, UsageError
from testcarve.model.evidence import Evidence, Process
from testcarve.model.outcomes import Verified
from testcarve.model.trace import Call
from testcarve.model.values import rewrite
from testcarve.project.personal import replace_personal
from testcarve.project.settings import Settings, load_settings
from testcarve.record.flows import flow_id
from testcarve.store import Store
from testcarve.store.store import check_writable
from testcarve.workflows.benches import LANGUAGES, Job, Language
from testcarve.workflows.choosing import Chooser
from testcarve.workflows.offering import Offer, last_destination, make_offer
from testcarve.workflows.opening import open_as_recorded
from testcarve.workflows.progress import Progress, silent
from testcarve.workflows.proposal import FunctionOutcome, ProposedTest, describe_functions, describe_tests
from testcarve.workflows.reviewing import changed_code_notice, load_evidence
from testcarve.workflows.targets import check_targets, inside_project, resolve_targets
from testcarve.workflows.verifying import Verifier
from testcarve.workflows.waiting import await_next_time, lost_branches


@dataclass(frozen=True)
class Request:
    """Paths and targets are from the working directory."""

    targets: Sequence[str] = ()
    flows: Sequence[str] = ()
    only: Literal["successful", "failing"] | None = None
    keep_all: bool = False
    into: str | None = None  # "auto" goes back to one file for each module
    like: str | None = None
    replace_personal: bool = False
    recordings: Sequence[str] = ()  # only these
    from_signatures: bool = False  # and from no recording
    cluster: str | None = None  # the address of a Dask scheduler
    # These four stand in for the settings of the same names.
    framework: str | None = None
    mocks: str | None = None
    test_dir: str | None = None
    package: str | None = None


class Findings(Struct, frozen=True):
    tests: list[ProposedTest]
    functions: list[FunctionOutcome]
    faults_sampled: int
    faults_caught: int
    branches_run: int
    branches_kept: int  # of those that the run took, the ones that a test takes
    earlier_tests: int
    own_tests: int  # written by people, that pass and check the code in focus
    branches_left_out: int  # as those take them
    faults_left_out: int
    untested_branches: list[str]  # where the others are
    lost_branches: list[str]  # those that the run took too late to record the call; the next recording waits
    sandbox: str | None
    notices: list[str]


class Proposal(Findings, frozen=True):
    offer: Offer


def check_request(root: Path, request: Request) -> Destination:
    """Refuses bad arguments before anything is run."""
    check_targets(root, request.targets)
    if request.from_signatures and (request.flows or not request.targets):
        raise UsageError("--from-signatures needs a TARGET, and takes no --flow")
    into = None if request.into in (None, "auto") else inside_project(root, request.into or "", "--into")
    like = request.like and inside_project(root, request.like, "--like")
    if like is not None and not (root / like).is_file():
        raise UsageError(f"--like {request.like} is no file; name a test file to follow")
    destination = Destination(into, like)
    if into is None or not any(language.is_source(into) for name, language in LANGUAGES.items() if name != PYTHON):
        destination.check(root)
    return destination


def generate(root: Path, request: Request, progress: Progress = silent) -> Proposal:
    """Writes nothing to the project."""
    settings, destination = _with_choices(load_settings(root), request), check_request(root, request)
    check_writable(root)
    progress("reading the recordings", 0, 0)
    language, evidence = (_guessed if request.from_signatures else _recorded)(root, settings, request)
    if request.into is None and (last := last_destination(root)) and language.is_source(last):
        destination = dataclasses.replace(destination, into=last)
    notices = [*evidence.notices, *changed_code_notice(evidence)]
    visits = find_visits(evidence)
    routes = {visit.route.id: visit.route for visit in visits}
    try:
        focus = resolve_targets(root, request.targets, evidence.symbols | routes)
    except NotRecordedError as error:
        raise NotRecordedError("; ".join([str(error), *evidence.notices])) from None
    wanted = _filter(request, evidence, focus)

    left = left_to_requests(evidence, visits)
    job, caveats = Job(root, settings, evidence, routes, focus, destination, progress), dict[str, None]()
    with language.set_up(job) as workbench, ExitStack() as cleanups:
        bench, sandbox, evidence, sketch, services, suite, known_bugs = workbench
        catalog = services.prepare()
        if request.cluster:
            from testcarve.workflows.cluster.bench import bench_on

            spread = cleanups.enter_context(bench_on(request.cluster, bench, language, job, catalog))
            services.replaying, caveats = spread, spread.caveats
        of_requests = services.verify(visits, catalog, lambda v: _is_wanted(v, request, focus), request.keep_all)
        drafter = Drafter(evidence, catalog)
        ranked, obstacles = rank_calls(
            evidence, drafter, lambda p, call: wanted(p, call) and (p.name, call.id) not in left, request.keep_all
        )
        verifier = Verifier(services.replaying, drafter, evidence, catalog, known_bugs)
        verified: list[Verified] = []
        for some in rounds(ranked, evidence, focus, verified):
            verified += _in_focus(verifier.verify(some, request.keep_all, progress), focus, request)
        verified += _with_focus(of_requests, focus, request)
        chooser = Chooser(services.replaying, suite, evidence.symbols, progress, request.keep_all, services.refine)
        choice = chooser.choose(verified, focus, settings.generate.max_faults)
        offer = make_offer(bench, sandbox, choice.layout, choice.caught, destination.into, is_remembered=True)

    entries = (f"{symbol}@0" for symbol, calls in evidence.counts.items() if calls)
    run = {branch for branch in (*evidence.branches, *entries) if branch.rpartition("@")[0] in focus}
    untested = run.difference(*(test.replay.reached for test in choice.tests()))
    lost = {}
    if not (request.flows or request.only or request.recordings or request.from_signatures):
        with Store.open(root) as store:
            lost = lost_branches(store, evidence, untested, lambda call: drafter.invoker.obstacle(call) is None)
            if not request.targets:
                await_next_time(store, lost)
    direct = {test.scenario.symbol for test in choice.layout.tests}
    direct |= {spot.rpartition("@")[0] for test in choice.layout.tests for spot in test.verified.declared}
    direct |= {
        test.scenario.symbol for test in verified if test.scenario and test.key in {e.key for e in choice.earlier}
    }
    is_filtered = request.flows or request.only or request.targets
    otherwise = "matches the filters" if is_filtered else "can be used; record again"
    reasons = dict.fromkeys(focus, f"none of its recorded calls {otherwise}")
    reasons |= services.reasons(left) | obstacles | verifier.reasons | choice.reasons
    notices += [*bench.notices, *services.notices(choice), *suite.notices()]
    return Proposal(
        tests=describe_tests(choice, sketch),
        functions=describe_functions(evidence, focus, choice, reasons, direct),
        faults_sampled=len(choice.faults),
        faults_caught=len(choice.caught),
        branches_run=len(run),
        branches_kept=len(run - untested),
        earlier_tests=len(choice.earlier),
        own_tests=len(choice.own),
        branches_left_out=len(run) - len(run.difference(*(test.replay.reached for test in choice.own))),
        faults_left_out=sum(map({*choice.own}.__contains__, choice.caught.values())),
        untested_branches=_places(untested, evidence),
        lost_branches=_places(chain.from_iterable(lost.values()), evidence),
        sandbox=sandbox.kind,
        notices=[*notices, *sandbox.caveats(), *caveats],
        offer=offer,
    )


def _with_choices(settings: Settings, request: Request) -> Settings:
    asked = {"framework": request.framework, "mocks": request.mocks, "test_dir": request.test_dir}
    asked["package"] = request.package
    return replace(settings, generate=replace(settings.generate, **{key: it for key, it in asked.items() if it}))


def _recorded(root: Path, settings: Settings, request: Request) -> tuple[Language, Evidence]:
    """One language at a time: that in which the most of the wanted functions ran."""
    with Store.open(root) as store:
        found = {language: load_evidence(root, store, request.recordings, name) for name, language in LANGUAGES.items()}
    used = [each for each, own in found.items() if any(p.calls or p.requests for p in own.processes)]
    if not used:
        notices = list(
            dict.fromkeys(text for own in found.values() for text in (*own.notices, *changed_code_notice(own)))
        )
        cause = "; ".join(notices) or "run `testcarve record -- CMD`, or `testcarve generate -- CMD`"
        raise NotRecordedError(f"there is no usable recording: {cause}")
    language, *others = sorted(used, key=lambda each: -_wanted_functions(root, request, found[each]))
    left = [
        f"the {each.title} functions that ran were left out; name their files as a TARGET"
        for each in others
        if _wanted_functions(root, request, found[each])
    ]
    told = (text for own in found.values() for text in own.notices)
    evidence = dataclasses.replace(found[language], notices=(*dict.fromkeys(told), *left))
    if request.replace_personal or settings.privacy.replace_personal:
        evidence = _without_personal_data(evidence)
    return language, evidence


def _wanted_functions(root: Path, request: Request, evidence: Evidence) -> int:
    places = tuple(f"{path}/" if path else "" for path, _, _ in check_targets(root, request.targets)) or ""
    calls = (
        call
        for p in evidence.processes
        for call in p.calls.values()
        if not request.flows or flow_id(p, call) in request.flows
    )
    return sum(f"{symbol.partition('::')[0]}/".startswith(places) for symbol in {call.symbol for call in calls})


def _guessed(root: Path, settings: Settings, request: Request) -> tuple[Language, Evidence]:
    places = tuple(f"{path}/" if path else "" for path, _, _ in check_targets(root, request.targets))
    found = (recorded_files(root, settings), javascript.recorded_files(root, settings))
    paths, scripts = ([path for path in files if f"{path}/".startswith(places)] for files in found)
    paths = [path for path in paths if path.endswith(".py")]
    classes = [path for path in jvm.recorded_files(root, settings) if f"{path}/".startswith(places)]
    if len(classes) > max(len(scripts), len(paths)):
        language, evidence = JVM, guessed_classes(open_jvm_project(root, settings), classes)
    elif len(scripts) > len(paths):
        language, evidence = JAVASCRIPT, guessed_scripts(open_node_project(root, settings), scripts)
    else:
        language, evidence = (
            PYTHON,
            guessed_evidence(SourceReader(open_as_recorded(root, settings), {}), f"{root}/", paths),
        )
    try:
        focus = resolve_targets(root, request.targets, evidence.symbols)
    except NotRecordedError:
        raise NothingToTestError(f"there is no function of the project in {', '.join(request.targets)}") from None
    processes = tuple(each for each in evidence.processes if each.calls[max(each.calls)].symbol in focus)
    if not processes:
        raise NothingToTestError(
            f"no inputs can be made up from the signatures in {', '.join(request.targets)}, as they ask for types that "
            "are not known; record a run that uses that code"
        )
    return LANGUAGES[language], dataclasses.replace(evidence, processes=processes)


def _filter(request: Request, evidence: Evidence, focus: set[str]) -> Callable[[Process, Call], bool]:
    if request.flows:
        known = {flow_id(process, call) for process in evidence.processes for call in process.calls.values()}
        known.update(flow_id(process, each) for process in evidence.processes for each in process.requests)
        if unknown := set(request.flows) - known:
            raise UsageError(f"there is no flow {min(unknown)}; `testcarve flows` lists them")

    def wanted(process: Process, call: Call) -> bool:
        if request.flows and flow_id(process, call) not in request.flows:
            return False
        if request.only and not call.lacks_outcome and (call.raised is None) != (request.only == "successful"):
            return False
        # A target may have to be tested through a caller.
        return (call.wraps or call.symbol) in focus or call.outermost or bool(call.novel) or call.symbol in focus

    return wanted


def _is_wanted(visit: Visit, request: Request, focus: set[str]) -> bool:
    if request.flows and flow_id(visit.process, visit.request) not in request.flows:
        return False
    if request.only and (visit.request.status < 400) != (request.only == "successful"):
        return False
    return not focus.isdisjoint((visit.route.id, visit.handler, *(call.symbol for call in visit.calls)))


def _with_focus(tests: list[Verified], focus: set[str], request: Request) -> list[Verified]:
    """A request's test is worth having even if no function of the project answers it."""
    if not request.targets:
        return tests
    paths = {symbol.partition("::")[0] for symbol in focus}

    def narrowed(test: Verified) -> Verified:
        reached = frozenset(spot for spot in test.replay.reached if spot.rpartition("@")[0] in focus)
        declared = frozenset(each for each in test.declared if each.partition("::")[0] in paths)
        return dataclasses.replace(test, replay=replace(test.replay, reached=reached), declared=declared)

    return list(map(narrowed, tests))


def _in_focus(tests: list[Verified], focus: set[str], request: Request) -> list[Verified]:
    kept = []
    for test in tests:
        reached = frozenset(
            spot for spot in test.replay.reached if not request.targets or spot.rpartition("@")[0] in focus
        )
        is_wanted = request.only is None or (test.replay.raised is None) == (request.only == "successful")
        if is_wanted and not reached.isdisjoint(test.replay.reached_by_act):
            by_act = reached & test.replay.reached_by_act
            replay = replace(test.replay, reached=reached, reached_by_act=by_act)
            is_about_caller = test.scenario is not None and test.scenario.symbol not in focus
            kept.append(dataclasses.replace(test, replay=replay, is_incidental=test.is_incidental or is_about_caller))
    return kept


def _places(branches: Iterable[str], evidence: Evidence) -> list[str]:
    return [f"{path}:{line}" for path, line in sorted({_where(branch, evidence) for branch in branches})]


def _where(branch: str, evidence: Evidence) -> tuple[str, int]:
    name, _, number = branch.rpartition("@")
    symbol = evidence.symbols[name]
    lines = [found.line for at, found in enumerate(symbol.branches) if str(at) == number]
    return symbol.path, lines[0] if lines else symbol.first_line


def _without_personal_data(evidence: Evidence) -> Evidence:
    def replaced(part: object) -> object:
        return replace_personal(part) if isinstance(part, str) else part

    def anonymous(call: Call) -> Call:
        changed = rewrite(call, replaced)
        return call if changed == call else replace(changed, redacted=True)

    processes = tuple(
        dataclasses.replace(
            process,
            calls={number: anonymous(call) for number, call in process.calls.items()},
            requests=rewrite(process.requests, replaced),
        )
        for process in evidence.processes
    )
    return dataclasses.replace(evidence, processes=processes)

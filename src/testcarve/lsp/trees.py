"""The trees of flows and of tests that need a look, and the line in the status bar."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from testcarve.health.figures import duration, share, size, tally
from testcarve.health.picture import Picture, TestHealth
from testcarve.model.counting import count
from testcarve.model.suite import FAILING, STANDINGS
from testcarve.model.trace import Stop
from testcarve.record.flows import FlowSummary
from testcarve.workflows.previewing import Frame
from testcarve.workflows.viewing import View

_MOST_FLOWS, _MOST_LEAVES = 300, 50


class Node(Struct, frozen=True, omit_defaults=True):
    """`kind` picks its icon. `subject` is what generating from it means, and `tests` what running it does."""

    label: str
    kind: str
    detail: str = ""
    tooltip: str = ""
    path: str = ""
    line: int = 0  # from 1
    subject: dict[str, object] | None = None
    tests: Sequence[str] = ()
    children: Sequence["Node"] = ()


class Status(Struct, frozen=True):
    """`state` is disabled, empty, passing, incomplete or failing."""

    state: str
    summary: str
    details: list[str]


def flow_nodes(flows: Sequence[FlowSummary], view: View | None) -> list[Node]:
    """The newest recording comes first."""
    newest = sorted(flows, key=lambda flow: flow.recording, reverse=True)
    more = [Node(f"and {len(flows) - _MOST_FLOWS:,} more; `testcarve flows` lists all", "note")]
    return [_flow(flow, view) for flow in newest[:_MOST_FLOWS]] + (more if newest[_MOST_FLOWS:] else [])


def health_nodes(picture: Picture, frames: Mapping[str, list[Frame]], view: View | None) -> list[Node]:
    lines = {test.id: test.line for test in view.tests} if view else {}

    def group(title: str, kind: str, tests: list[TestHealth], detail: Callable[[TestHealth], str]) -> Iterator[Node]:
        by_file = defaultdict(list)
        for test in tests:
            path, _, name = test.id.partition("::")
            stack = [_frame(test.id, frame) for frame in frames.get(test.id, ())] if kind == "failing" else []
            own = test.standing if kind == "failing" else kind
            by_file[path].append(
                Node(name or path, own, detail(test), test.error, path, lines.get(test.id, 1), None, [test.id], stack)
            )
        files = [
            Node(posixpath.basename(path), "file", posixpath.dirname(path), path, tests=_tests(found), children=found)
            for path, found in by_file.items()
        ]
        yield from [Node(title, kind, str(len(tests)), tests=_tests(files), children=files)] if tests else ()

    return [
        *group("Failing", "failing", picture.failing, lambda t: t.error if t.standing == "failed" else t.standing),
        *group("Slowest", "slow", picture.slowest, lambda test: duration(test.seconds)),
        *group("Hungriest", "hungry", picture.hungriest, lambda test: size(test.peak_bytes or 0)),
    ]


def status(view: View | None, problem: str) -> Status:
    if view is None:
        return Status("disabled", "off", [problem])
    standings = Counter(test.standing for test in view.tests)
    verdicts = Counter(judged.assessment.verdict for found in view.by_path.values() for judged in found.values())
    failing, passing = sum(standings[each] for each in FAILING), standings["passed"] + standings["cached-pass"]
    waiting, latest = standings["due"] + standings["cancelled"], view.latest_run
    problem = latest.problem if latest else ""
    is_red = failing or (latest and latest.ending in ("broken", "failed") and view.tests and problem)
    state = "failing" if is_red else "incomplete" if waiting or problem else "passing" if passing else "empty"
    counts = [("failing", failing), ("passing", passing), ("to run", waiting)]
    protected = f"{verdicts['protected']:,}/{verdicts.total():,} protected"
    details = [f"Tests: {tally((name, standings[name]) for name in STANDINGS)}"]
    details += [f"The latest run: {problem}"] if problem else []
    details += [f"Functions: {tally(verdicts.most_common()) if verdicts else 'none'}"]
    if latest and (totals := latest.coverage):
        details.append(f"Coverage: {share(totals.lines_covered, totals.lines)} of lines")
    return Status(state, f"{'run failed' if is_red and not failing else tally(counts)} · {protected}", details)


def spoken(name: str) -> str:
    """A later function of one name, such as a property's setter, has a number."""
    own, _, number = name.partition("#")
    return f"{own} (definition {number})" if number else own


def _tests(nodes: list[Node]) -> list[str]:
    return [test for node in nodes for test in node.tests]


def _frame(test: str, frame: Frame) -> Node:
    subject: dict[str, object] | None = {"failure": {"test": test, "frame": frame.number}} if frame.number else None
    return Node(frame.function, "frame", f"{frame.path}:{frame.line}", "", frame.path, frame.line, subject)


def _flow(flow: FlowSummary, view: View | None) -> Node:
    evidence = [f"{count(flow.calls, 'call')} of {count(flow.functions, 'function')}"] if flow.calls else []
    evidence += [f"{flow.whole:,} recorded whole, {flow.raised:,} raised"] if flow.whole else []
    evidence += [f"effects: {', '.join(flow.effects)}"] if flow.effects else []
    evidence += [f"in {count(flow.processes, 'process')}"] if flow.processes > 1 else []
    children = [Node(each, "note") for each in evidence] + [Node(each, "request") for each in flow.requests[1:]]
    children += [_function(flow, symbol, view) for symbol in flow.entry_points[:_MOST_LEAVES]]
    children += map(_stop, flow.stops[-_MOST_LEAVES:])
    has_material = bool(flow.calls or flow.requests)
    facts = [f"{flow.confidence} confidence" * has_material, count(len(flow.stops), "stop") * bool(flow.stops)]
    detail = " · ".join(filter(None, [*facts, flow.outcome]))
    subject: dict[str, object] | None = {"flows": [flow.id], "title": flow.label} if has_material else None
    return Node(
        flow.label, flow.kind, detail, "\n".join([flow.label, detail, *evidence]), subject=subject, children=children
    )


def _function(flow: FlowSummary, symbol: str, view: View | None) -> Node:
    path, _, name = symbol.partition("::")
    judged = view.by_path.get(path, {}).get(name) if view else None
    subject: dict[str, object] = {"flows": [flow.id], "targets": [symbol]}
    return Node(spoken(name), "function", path, symbol, path, judged.function.first if judged else 1, subject)


def _stop(stop: Stop) -> Node:
    children = [Node(stop.exception, "exception", tooltip=stop.exception)] if stop.exception else []
    for kind, values in (("argument", stop.arguments), ("local", stop.locals)):
        children += [Node(name, kind, text, f"{kind} {name} = {text}") for name, text in values]
    detail = f"{stop.reason} at {posixpath.basename(stop.path)}:{stop.line}"
    return Node(stop.function, "stop", detail, "", stop.path, stop.line, children=children)

"""Follows changes to the tests that they reach, by the shortest way."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from testcarve.impact.links import call_path, users
from testcarve.model.bits import bits_of, set_of
from testcarve.model.impact import ANY_CONTEXT, EVERYTHING, SUITE, DependencyMap, Step

TESTS = "tests:"  # a step that reaches its contexts themselves

_MOST_LIMITS = 4  # under which one node is followed, before it is followed for all tests


class Trace(NamedTuple):
    step: Step
    before: Trace | None

    def steps(self) -> list[Step]:
        found, trace = [self.step], self.before
        while trace is not None:
            found.append(trace.step)
            trace = trace.before
        return found[::-1]


def spread(known: DependencyMap, starts: Iterable[Step], follow: Callable[[Step], Iterable[Step]]) -> dict[int, Trace]:
    """How the changes reach each test that they do, by the test's place among the contexts."""
    all_contexts = (1 << len(known.contexts)) - 1
    tests = set_of([at for at, name in enumerate(known.contexts) if name.startswith("test:")])
    shared = all_contexts & ~tests
    shared |= set_of([at for at, name in enumerate(known.contexts) if f"context:{name}" in known.links.rows])
    waiting = deque(Trace(step, None) for step in starts)
    seen: dict[str, dict[int, int]] = defaultdict(dict)  # node -> tests -> contexts
    reached: dict[int, Trace] = {}
    while waiting and tests:
        trace = waiting.popleft()
        node, _, contexts, able = trace.step
        earlier = seen[node]
        if any(not able & ~others and not contexts & ~done for others, done in earlier.items()):
            continue
        if len(earlier) >= _MOST_LIMITS:
            able = ANY_CONTEXT
        earlier[able] = earlier.get(able, 0) | contexts
        using = contexts & (
            tests if node == EVERYTHING else all_contexts if node == TESTS else users(known.links, node)
        )
        reached.update(dict.fromkeys(bits_of(using & tests & able), trace))
        tests &= ~(using & able)
        for name in filter(None, (known.contexts[at] for at in bits_of(using & shared))):
            waiting.append(Trace(Step(f"context:{name}", _context_text(name), ANY_CONTEXT, able), trace))
        for later in follow(trace.step):
            if later.contexts and later.tests & able & tests:
                waiting.append(Trace(later._replace(tests=later.tests & able), trace))
    return reached


def _context_text(context: str) -> str:
    kind, _, name = context.partition(":")
    texts = {
        "fixture": f"the shared fixture {name} uses that",
        "test": f"{name} leaves that in a file or a variable",
        "collect": f"collecting {name} uses that",
        SUITE: "the run as a whole uses that",
    }
    return texts.get(kind, "")


def described(known: DependencyMap, test: int, trace: Trace, with_calls: bool) -> Iterator[str]:
    yield from dict.fromkeys(step.text for step in trace.steps() if step.text)
    node = trace.step.node
    if with_calls and (path := call_path(known, test, node)):
        last = [node.removeprefix("call:")] if node.startswith("call:") else []
        yield "through " + " → ".join(symbol.partition("::")[2].partition("@")[0] or symbol for symbol in path + last)

"""Which candidates are worth verifying for a focus, and when."""

from collections.abc import Iterator

from testcarve.carve.ranking import Candidate
from testcarve.model.evidence import Evidence, Process
from testcarve.model.outcomes import Verified

_FEW_FUNCTIONS = 200


def rounds(
    ranked: dict[str, list[Candidate]], evidence: Evidence, focus: set[str], verified: list[Verified]
) -> Iterator[dict[str, list[Candidate]]]:
    """In a large recording, a call of another function is tried only for a branch that the focus's own tests miss.

    The caller adds each round's tests to `verified` before it asks for the next.
    """
    if len(evidence.symbols) - len(focus) <= _FEW_FUNCTIONS:
        yield ranked
        return
    yield {symbol: calls for symbol, calls in ranked.items() if symbol in focus}
    reached = frozenset().union(*(test.replay.reached for test in verified))

    above: set[tuple[Process, int]] = set()  # the first call of each function that none of them enters
    for process in evidence.processes:
        firsts = {call.symbol: call for call in sorted(process.calls.values(), key=lambda call: -call.id)}
        for call in (call for symbol, call in firsts.items() if symbol in focus and f"{symbol}@0" not in reached):
            while call.parent in process.calls:
                above.add((process, (call := process.calls[call.parent]).id))

    def is_needed(candidate: Candidate) -> bool:
        missed = (branch for branch in candidate.call.novel if branch not in reached)
        return (candidate.process, candidate.call.id) in above or any(b.rpartition("@")[0] in focus for b in missed)

    others = {symbol: list(filter(is_needed, calls)) for symbol, calls in ranked.items() if symbol not in focus}
    yield {symbol: calls for symbol, calls in others.items() if calls}

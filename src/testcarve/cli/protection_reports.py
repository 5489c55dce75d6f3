"""What `prove`, `explain` and `gaps` print for people."""

from __future__ import annotations

from typing import TYPE_CHECKING

from testcarve.cli.output import say
from testcarve.model.counting import count

if TYPE_CHECKING:
    from testcarve.workflows.protecting import Explained, Explanation, Gaps, Way
    from testcarve.workflows.proving import Proved

_MOST_TESTS = 10
_MOST_FUNCTIONS = 25
_MOST_DEPENDANTS = 5
_EVIDENCE = {"proven": "proven", "run": "reaches", "inferred": "may reach", "static": "may reach"}


def show_proved(proved: Proved) -> None:
    if proved.tests_run:
        say(f"tested     {count(proved.tests_run, 'test')}, to bring the suite up to date")
    if proved.failing:
        more = f" and {len(proved.failing) - 1:,} more" if proved.failing[1:] else ""
        say(f"failing    {proved.failing[0]}{more}; a test that fails proves nothing")
    broke = count(sum(each.was_broken for each in proved.functions), "function")
    remembered = sum(each.is_remembered for each in proved.functions)
    kept = f"; remembered {count(remembered, 'result')}" if remembered else ""
    say(f"broke      {broke} in {'a sandbox' if proved.sandbox else 'a scratch copy'}, in {proved.seconds:.1f} s{kept}")
    say(f"protected  {proved.totals['protected']:,} of {count(len(proved.functions), 'function')}")
    for verdict in ("uncertain", "unreached", "unknown"):
        found = [each for each in proved.functions if each.verdict == verdict]
        if found:
            say(f"{verdict:<11}{count(len(found), 'function')}")
        for each in found[:_MOST_FUNCTIONS]:
            say(f"             {each.symbol}{'' if verdict == 'unreached' else f': {each.reason}'}")
        if len(found) > _MOST_FUNCTIONS:
            say(f"             and {len(found) - _MOST_FUNCTIONS:,} more (--json lists all)")


def show_explanation(found: Explanation) -> None:
    if len(found.functions) == 1 and found.verdict == found.functions[0].verdict:
        _show_function(found.functions[0], found.recordings)
        return
    say(f"{found.target}: {found.reason if found.functions else found.label}")
    if not found.functions:
        say(f"  {found.reason}")
    width = max((len(each.symbol) for each in found.functions), default=0)
    for each in found.functions:
        doubt = f" ({each.uncertainty})" if each.uncertainty else ""
        say(f"  {each.symbol:<{width}}  {each.risk.level + ' risk':<11}  {each.label}{doubt}")


def _show_function(function: Explained, recordings: int) -> None:
    others = len(function.tests) - len(function.proven)
    also = f"; {others:,} more also reach{'es' if others == 1 else ''} it" if function.proven and others else ""
    say(f"{function.symbol}: {function.label}{also}")
    _row(function.uncertainty or "why", function.reason)
    for way in function.paths[:_MOST_TESTS]:
        _row(_EVIDENCE[way.evidence], way.test)
        _row("", f"  {_path(way)}")
    if len(function.tests) > _MOST_TESTS:
        _row("", f"and {len(function.tests) - _MOST_TESTS:,} more (--json lists all)")
    if dependants := function.dependants:
        more = f" and {len(dependants) - _MOST_DEPENDANTS} more" if dependants[_MOST_DEPENDANTS:] else ""
        _row("used by", ", ".join(dependants[:_MOST_DEPENDANTS]) + more)
    _row("real usage", _usage(function, recordings))
    _row("risk", f"{function.risk.level}: {'; '.join(function.risk.reasons)}")
    if function.command:
        _row("next", function.command)


def _row(label: str, text: str) -> None:
    say(f"  {label:<12}{text}")


def _path(way: Way) -> str:
    steps = " → ".join(step if " " in step.rpartition("::")[2] else step.rpartition("::")[2] for step in way.path)
    return f"{steps} (by the static graph)" if way.evidence == "static" else steps


def _usage(function: Explained, recordings: int) -> str:
    use = function.usage
    if not recordings:
        return "unknown; `testcarve record -- CMD` measures it"
    if not use.calls:
        return f"no call in {count(recordings, 'recording')}"
    return f"{'' if use.calls_exact else 'at least '}{count(use.calls, 'call')} in {count(use.recordings, 'recording')}"


def show_gaps(found: Gaps) -> None:
    if not found.used:
        say("no real run has been recorded, so it is not known what they use; run `testcarve record -- CMD`")
        return
    for gap in found.gaps:
        say(f"{gap.symbol}  {count(gap.calls, 'call')}, {gap.risk} risk")
        _row(gap.verdict, gap.reason)
        _row("next", gap.command)
    used = f"the {count(found.used, 'function')} that real runs use"
    say(f"\n{count(len(found.gaps), 'gap')} among {used}" if found.gaps else f"no gaps among {used}")

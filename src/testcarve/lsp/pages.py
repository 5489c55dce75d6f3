"""The Markdown that the editor shows: hovers, reports and a plain preview."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from testcarve.health.markup import block, cell, code, prose, table
from testcarve.model.counting import count
from testcarve.workflows.previewing import Preview
from testcarve.workflows.protecting import Explained, Way
from testcarve.workflows.selecting import Affected
from testcarve.workflows.viewing import PAGES_TO_ROOT, View

_EVIDENCE = {"proven": "proven", "run": "reaches it", "inferred": "may reach it", "static": "may reach it, by its text"}
_MOST_ROWS = 200
_MOST_DEPENDANTS = 8


class Writer:
    def __init__(self, view: View, root: str = PAGES_TO_ROOT) -> None:
        """Links start at `root`. A hover needs a `file:` address, which a Markdown preview would refuse."""
        self._root, self._view = root, view
        self._lines = {test.id.partition("[")[0]: test.line for test in view.tests}

    def function(self, found: Explained) -> str:
        others = len(found.tests) - len(found.proven)
        also = f"; {others:,} more also reach{'es' if others == 1 else ''} it" if found.proven and others else ""
        tests = [f"- {self._way(way)}" for way in found.paths]
        tests += [f"- and {len(found.tests) - len(tests):,} more"] if len(found.tests) > len(tests) else []
        why = f"**Uncertain ({found.uncertainty}):**" if found.uncertainty else "**Why:**"
        facts = [f"**Risk: {found.risk.level}**" + "".join(f" · {prose(each)}" for each in found.risk.reasons)]
        facts += [f"**Used by:** {_some(found.dependants)}"] if found.dependants else []
        facts += [
            f"**Real usage:** {self._usage(found)}",
            *([f"**Next:** {code(found.command)}"] * bool(found.command)),
        ]
        parts = [f"**{found.label}**{also}", f"{why} {prose(found.reason)}", "\n".join(tests), "  \n".join(facts)]
        return "\n\n".join(filter(None, parts))

    def explanation(self, target: str, found: Sequence[Explained], why_none: str) -> str:
        return _page(f"# Protection of {code(target)}", *self._functions(found, why_none))

    def impact(self, target: str, found: Sequence[Explained], affected: Affected, since: str, notes: list[str]) -> str:
        path, tests = target.partition("::")[0], affected.tests
        blocks = [f"# Impact of {code(target)}", *(f"> {prose(note)}" for note in notes)]
        blocks.append(f"## Changes to {code(path)} {prose(since)}")
        blocks.append(
            "\n".join(f"- {prose(change)}" for change in affected.changes) or "None that a test could notice."
        )
        if tests:
            of = f"{len(tests):,} of {count(affected.known_tests, 'test')}" if affected.known_tests else "These files"
            rows = [[self._test(each.id, True), cell(" → ".join(each.reasons[0]))] for each in tests[:_MOST_ROWS]]
            blocks += [
                f"**{of} would run**{', and any new ones' * affected.may_find_more}.",
                table(("Test", "Why"), rows),
            ]
            blocks += [f"And {len(tests) - _MOST_ROWS:,} more."] if tests[_MOST_ROWS:] else []
        elif affected.changes:
            blocks.append("**No known test is reached by them.**")
        return _page(*blocks, *(["## What would notice a mistake", *self._functions(found, "")] if found else []))

    def _functions(self, found: Sequence[Explained], why_none: str) -> Iterator[str]:
        if len(found) == 1:
            yield self.function(found[0])
        elif found:
            rows = [[self._link(f.symbol, f.line, True), f.label, f.risk.level, f"{f.usage.calls:,}"] for f in found]
            yield table(("Function", "Verdict", "Risk", "Recorded calls"), rows)
            for each in found:
                yield from (f"### {code(each.symbol.partition('::')[2])}", self.function(each))
        else:
            yield f"**Protection unknown:** {prose(why_none)}."

    def _way(self, way: Way) -> str:
        steps = [step if " " in step.rpartition("::")[2] else step.rpartition("::")[2] for step in way.path]
        own = way.test.partition("::")[2].partition("[")[0].replace("::", ".")
        through = [step for step in steps[:-1] if step != own]
        path = f", through {' → '.join(map(code, through))}" if through else ", directly" * (way.evidence != "proven")
        return f"{self._test(way.test)}: {_EVIDENCE[way.evidence]}{path}"

    def _test(self, id: str, is_cell: bool = False) -> str:
        return self._link(id, self._lines.get(id.partition("[")[0], 0), is_cell)

    def _link(self, id: str, line: int, is_cell: bool) -> str:
        path, _, name = id.partition("::")
        return (
            f"[{(cell if is_cell else code)(name or path)}]({self._root}/{quote(path, errors='replace')}#L{line or 1})"
        )

    def _usage(self, found: Explained) -> str:
        use = found.usage
        if not self._view.recordings:
            return "unknown until a run is recorded"
        if not use.calls:
            return f"no call in {count(self._view.recordings, 'recording')}"
        return (
            f"{'at least ' * (not use.calls_exact)}{count(use.calls, 'call')} in {count(use.recordings, 'recording')}"
        )


def preview(found: Preview, diff: str) -> str:
    blocks = ["# Generated tests", prose(" · ".join(found.summary)), *(f"> {prose(each)}" for each in found.notices)]
    for test in found.tests:
        facts = [("Reason", prose(test.reason)), ("Confidence", f"{test.confidence} ({test.evidence})")]
        facts += [("Observed", f"{code(each.inputs)} {code(each.outputs)}") for each in test.observed]
        facts += [("Stand-ins", _some(test.stand_ins))] if test.stand_ins else []
        facts += [("Risk", prose(risk)) for risk in test.risks]
        blocks += [
            f"## {code(test.id)}",
            "\n".join(f"- **{name}:** {text}" for name, text in facts),
            block(test.code, ""),
        ]
    if found.skipped:
        blocks += ["## Skipped", "\n".join(f"- {prose(each)}" for each in found.skipped)]
    return _page(*blocks, *(["## Diff", block(diff, "diff")] if diff else []))


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_DEPENDANTS
    return ", ".join(map(code, names[:_MOST_DEPENDANTS])) + (f" and {more:,} more" if more > 0 else "")


def _page(*blocks: str) -> str:
    return "\n\n".join(blocks) + "\n"

"""What the project's tests miss of some functions."""

from collections.abc import Mapping, Sequence
from contextlib import closing

from testcarve.languages.python.advised.trials import Trials
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.stack import may_hold_tests
from testcarve.languages.rewriting import key_of
from testcarve.model.advice import Part, Tried
from testcarve.model.trace import Source, Symbol
from testcarve.protect.crediting import Credit

_MOST_FILES, _MOST_LISTED = 100, 30
_WAYS = {
    "entry": "is never called",
    "true": "is never true",
    "false": "is never false",
    "loop": "never goes round",
    "exhausted": "never runs to its end",
    "caught": "is never reached",
}


def covered_already(
    project: PythonProject, source: Source, symbols: Mapping[str, Symbol], lines: Sequence[str]
) -> tuple[Tried, Part, list[str]]:
    """What they take and catch; what is left, for a prompt; and notices. `lines` are those of the source."""
    words = {source.module.rpartition(".")[2].encode(), *(symbol.member.encode() for symbol in symbols.values())}
    stack = project.stack
    files = [p for p in project.files if stack.discovery.collects_file(p) or p.endswith("tests.py")]
    files = [path for path in files if may_hold_tests(project.root, path) and (project.root / path).is_file()]
    files.sort(key=lambda path: -sum(map((project.root / path).read_bytes().__contains__, words)))
    with closing(Trials(project, [source], {}, files[:_MOST_FILES])) as trials:
        credit = Credit(trials.rig, project.settings.generate.timeout, lambda test: False)
        tests = credit.measure(trials.rig.listing().tests, symbols) if files else []
        reached = frozenset(spot for test in tests for spot in test.replay.reached)
        faults = [each for each in trials.every_fault(reached) if each.symbol in symbols and not each.at_import]
        uncaught = [fault for fault in faults if credit.catch(fault) is None]
    missed = []
    for id, symbol in symbols.items():
        untaken = [branch for at, branch in enumerate(symbol.branches) if f"{id}@{at}" not in reached]
        for line, way, condition in ((each.line, each.outcome, each.condition) for each in untaken):
            what = id.partition("::")[2] if way == "entry" else f"`{condition or lines[line - 1].strip()}`"
            missed.append(f"line {line}: {what} {_WAYS.get(way, 'is never taken')}")
    missed += [
        f"line {fault.line}: no test fails when, in `{lines[fault.line - 1].strip()}`, {fault.description}"
        for fault in uncaught
        if not fault.hides_errors
    ]
    caught = frozenset(map(key_of, set(faults).difference(uncaught)))
    return (
        Tried("", reached, caught),
        Part("What the project's tests miss", "\n".join(missed[:_MOST_LISTED])),
        credit.notices(),
    )

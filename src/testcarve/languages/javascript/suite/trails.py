"""Joins the journals of a run into what each context depends on."""

from collections import defaultdict
from collections.abc import Iterator

from testcarve.languages.javascript.suite.index import Index
from testcarve.languages.journals import Journals
from testcarve.model.impact import SUITE, Link, Observed

# Node, the runners and many libraries read them.
_COMMON_VARIABLES = ("TZ", "NODE_ENV", "NODE_OPTIONS", "NODE_PATH", "LANG", "LC_ALL")


def add_trails(observed: Observed, journals: Journals, index: Index) -> None:
    trails: dict[str, set[Link]] = defaultdict(set, {SUITE: {(f"variable:{name}", "") for name in _COMMON_VARIABLES}})
    for journal in (*journals.leaders.values(), *journals.children.values()):
        implied = [[link, *_variables_read(link[0], index)] for link in journal.links]
        for context, numbers in journal.trails.items():
            trails[context].update(link for number in numbers for link in implied[number])
        for context, by_path in journal.arcs.items():
            for path, arcs in by_path.items():
                observed.arcs.setdefault(context, {}).setdefault(path, set()).update(arcs)
    # Vitest reads every module in its main process, for whichever test imports it.
    trails[SUITE] -= {link for link in trails[SUITE] if link[0].startswith("file:") and index.importers(link[0][5:])}
    observed.trails, observed.written = dict(trails), journals.facts["written"]


def _variables_read(node: str, index: Index) -> Iterator[Link]:
    """They are known by the text, as watching `process.env` would change what it is."""
    kind, _, name = node.partition(":")
    if kind == "call" and name in index.units:
        units = [index.units[name]]
    elif kind == "module" and name in index.outlines:
        units, name = [unit for unit in index.outlines[name].units if not unit.runs], ""
    else:
        return
    yield from ((f"variable:{each}" if each else "variables:", name) for unit in units for each in unit.variables)

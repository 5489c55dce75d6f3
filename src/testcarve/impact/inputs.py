"""The changes that mean the same in every language."""

import posixpath
from collections.abc import Iterator

from testcarve.model.impact import EVERYTHING, UNSETTLED, Change, Difference, Step


def what_happened(difference: Difference) -> str:
    if difference.before == UNSETTLED:
        return "changed while the tests last ran"
    return "is new" if difference.before is None else "is gone" if difference.after is None else "changed"


def input_changes(difference: Difference) -> Iterator[Change]:
    """What reaches the contexts that are linked to the input itself."""
    kind, _, name = difference.node.partition(":")
    verb = what_happened(difference)
    if kind == "condition":
        yield Change(Step(EVERYTHING, f"{name} changed"))
    elif kind == "variable":
        yield Change(Step(difference.node, f"the variable {name} {verb}"))
    elif kind == "variables":
        lines = set((difference.before or "").split("\n")) ^ set((difference.after or "").split("\n"))
        first = min(line.partition("=")[0] for line in lines if line)
        yield Change(Step(difference.node, f"the variable {first} changed, and all variables are read"))
    elif kind == "folder":
        yield Change(Step(difference.node, f"the list of files in {name or '.'} changed"))
    elif kind in ("file", "exists", "size", "settings"):
        yield Change(Step(difference.node, f"{name or '.'} {verb}"), name)
        if kind == "file" and None in (difference.before, difference.after):
            yield Change(Step(f"folder:{posixpath.dirname(name)}", f"{name} {verb}, in a folder that is listed"), name)

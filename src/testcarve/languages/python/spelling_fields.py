"""Finds the project's own spellings that name a field which the objects do not have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from string import Formatter

from testcarve.model.evidence import Evidence
from testcarve.model.values import Foreign, Instance, walk


def missing_fields(spellings: Mapping[str, str], things: Iterable[object]) -> list[tuple[str, str]]:
    """The cause and the fix for each such spelling, going by the objects inside `things`."""
    seen: dict[str, set[str]] = defaultdict(set)
    for part in walk(tuple(things) if spellings else ()):
        # A library's object has no fields in a recording from before it had a spelling.
        is_whole = (isinstance(part, Instance) and not part.partial) or (isinstance(part, Foreign) and part.fields)
        if is_whole and part.type in spellings:
            seen[part.type].update(name for name, _ in part.fields)
    problems = []
    for name, fields in sorted(seen.items()):
        wanted = dict.fromkeys(field for _, field, _, _ in Formatter().parse(spellings[name]) if field)
        if missing := [field for field in wanted if field not in fields]:
            cause = f"generate.spellings: {spellings[name]!r} names a field that {name} does not have"
            fix = f"use those that it has: {', '.join(sorted(fields))}" if fields else "it has none, so name none"
            problems.append((f"{cause}: {', '.join(missing)}", fix))
    return problems


def missing_in_recordings(spellings: Mapping[str, str], evidence: Evidence) -> list[tuple[str, str]]:
    return missing_fields(spellings, (call for process in evidence.processes for call in process.calls.values()))

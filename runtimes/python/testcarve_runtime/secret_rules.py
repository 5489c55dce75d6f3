"""Loads the redaction rules that every language shares. A pattern is compiled when it is first used."""

from __future__ import annotations

import json
import os
import re

_PATH = os.path.join(os.path.dirname(os.path.realpath(__file__)), os.pardir, os.pardir, "redaction", "rules.json")

# Read now: later the program may have patched `open`, or dropped the right to read this file.
with open(_PATH, "rb") as _file:
    _RULES = json.loads(_file.read())


class _Patterns(dict[str, re.Pattern[str]]):
    def __missing__(self, name: str) -> re.Pattern[str]:
        pattern = self[name] = re.compile(_SOURCES[name], re.ASCII)
        return pattern


def _any_of(literals: set[str]) -> str:
    """Group the literals by first character, which spares `re` most of its branches."""
    tails: dict[str, list[str]] = {}
    for literal in sorted(literals):
        tails.setdefault(literal[0], []).append(re.escape(literal[1:]))
    return "|".join(f"{re.escape(head)}(?:{'|'.join(rest)})" for head, rest in tails.items())


NAME_HINTS: list[str] = _RULES["name_hints"]
NAME_KINDS: list[str] = [rule["kind"] for rule in _RULES["name_kinds"]]
SHAPES: list[tuple[str, list[str], str]] = [
    (f"shape:{shape['id']}", shape["hints"], shape["check"]) for shape in _RULES["shapes"]
]
SHORTEST_SUBSTRING: int = _RULES["shortest_substring"]
COMMON_WORDS: frozenset[str] = frozenset(_RULES["common_words"])
PATTERNS = _Patterns()

_SOURCES: dict[str, str] = {
    **_RULES["patterns"],
    **{f"name:{rule['kind']}": rule["pattern"] for rule in _RULES["name_kinds"]},
    **{
        f"shape:{shape['id']}": (_RULES["patterns"]["word_start"] if shape["word_start"] else "") + shape["pattern"]
        for shape in _RULES["shapes"]
    },
    "name_hint": _any_of(set(NAME_HINTS)),
    "any_hint": _any_of({*NAME_HINTS, *(hint for _, hints, _ in SHAPES for hint in hints)}),
}

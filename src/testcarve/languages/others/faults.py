"""Seeds faults in a source file by its text alone. One that does not compile proves nothing, and is passed over."""

import random
import re
from collections.abc import Iterator

_SWAPS = {
    " == ": " != ", " != ": " == ", " < ": " >= ", " > ": " <= ", " <= ": " > ", " >= ": " < ", " + ": " - ",
    " - ": " + ", " * ": " + ", " / ": " * ", " && ": " || ", " || ": " && ", " += ": " -= ", " -= ": " += ",
    "true": "false", "false": "true",
}  # fmt: skip
_OPERATORS = "|".join(re.escape(each) for each in _SWAPS if not each.isalpha())
_SPOT = re.compile(
    rf'(?P<comment>//.*|(?s:/\*.*?\*/)|^import (?:\([^)]*\)|.*)|#\[.*)|(?P<text>"(?:\\.|[^"\\\n])*")'
    rf"|(?P<number>(?<![\w.])\d+(?![\w.]))|{_OPERATORS}|\b(?:true|false)\b",
    re.MULTILINE,
)


def faults(source: str, first: int, last: int) -> list[tuple[str, str]]:
    """Between these lines: the name of each, and the source with it. They come in a steady shuffled order."""
    found = list(_faults(source, first, last))
    random.Random(0).shuffle(found)
    return found


def _faults(source: str, first: int, last: int) -> Iterator[tuple[str, str]]:
    for match in _SPOT.finditer(source):
        if not match["comment"] and first <= (line := source.count("\n", 0, match.start()) + 1) <= last:
            old = match[0]
            new = f'"X{old[1:]}' if match["text"] else str(int(old) + 1) if match["number"] else _SWAPS[old]
            yield f"{line}#{match.start()}", source[: match.start()] + new + source[match.end() :]

"""Finds the cells of CSV text that stand under certain headings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

_LONGEST_HEADER = 2000
_HEADING = re.compile(r"[\w .-]{0,60}")


def cells_under(text: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, int, int]]:
    """Each as its heading, start and end. The `csv` module does not say where a cell lies."""
    header = text[: max(0, text.find("\n", 0, _LONGEST_HEADER))]
    delimiter = max(",;\t|", key=header.count)
    headings = [heading.strip('\ufeff\r "') for heading in header.split(delimiter)]
    if len(headings) < 2 or not all(map(_HEADING.fullmatch, headings)):
        return
    wanted = {column: heading for column, heading in enumerate(headings) if is_wanted(heading)}
    cell = re.compile(rf'(?: ?"((?:[^"]|"")*)"|([^{delimiter}\r\n]*))([{delimiter}]|\r?\n|)')
    column = 0
    for match in cell.finditer(text, len(header) + 1) if wanted else ():
        if column in wanted:
            yield wanted[column], *match.span(1 if match[1] is not None else 2)
        column = column + 1 if match[3] == delimiter else 0

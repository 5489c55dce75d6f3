"""Breaks a statement that is too long for a line: before the calls of a chain, or between arguments."""

import re
from collections.abc import Iterator

WIDTH = 120
_TOKENS = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|[(){}]|, |(?<=\))\.(?=\w)""")
_LONG_CHAIN = 2


def laid_out(text: str, margin: str, step: str) -> list[str]:
    """`step` is what a continued line is indented by."""
    if len((margin + text).expandtabs(4)) <= WIDTH:
        return [margin + text]
    marks = list(_marks(text))
    dots = [at for at, token, depth in marks if token == "." and not depth]
    opens = [at for at, token, depth in marks if token in "({" and not depth]
    closes = [at for at, token, depth in marks if token in ")}" and not depth]
    start, end = max(zip(opens, closes, strict=False), key=lambda pair: pair[1] - pair[0], default=(0, 0))
    if len(dots) >= _LONG_CHAIN or (dots and len(margin + step + text[dots[0] :]) <= WIDTH):
        first, *rest = (text[a:b] for a, b in zip([0, *dots], [*dots, len(text)], strict=True))
        return [
            *laid_out(first, margin, step),
            *(line for part in rest for line in laid_out(part, margin + step, step)),
        ]
    if end - start < 2:
        return [margin + text]
    commas = [at for at, token, depth in marks if token == ", " and depth == 1 and start < at < end]
    items = [
        text[a:b].strip()
        for a, b in zip([start + 1, *(at + 1 for at in commas)], [*(at + 1 for at in commas), end], strict=True)
    ]
    if text[start] == "{":
        return [
            margin + text[: start + 1],
            *(line for item in items for line in laid_out(item, margin + step, step)),
            margin + text[end:],
        ]
    items[-1] += text[end:]
    items = [" ".join(items)] if len(margin + step + " ".join(items)) <= WIDTH else items
    return [margin + text[: start + 1], *(line for item in items for line in laid_out(item, margin + step, step))]


def _marks(text: str) -> Iterator[tuple[int, str, int]]:
    """Each with the number of brackets around it."""
    depth = 0
    for found in _TOKENS.finditer(text):
        depth -= found[0] in (")", "}")
        if found[0][0] not in "\"'`":
            yield found.start(), found[0], depth
        depth += found[0] in ("(", "{")

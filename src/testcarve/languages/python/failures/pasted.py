"""Takes off a pasted text what terminals, logs and mail have put around its lines."""

import codecs
import json
import re
from collections.abc import Iterator

_ESCAPES = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|(?:\x1b|\\x1b|\\u001b|\^\[)\[[0-9;?]*[A-Za-z]")
_ODD_CHARACTERS = {0xA0: " ", 0xFEFF: None, 0x200B: None}
_CURLY_PATH = re.compile(r"File \u201c(.*?)\u201d")
_JSON_TEXT = re.compile(r'(?<!\\)"(?:[^"\\]|\\.)*+"')
_PACKED = re.compile(r"most recent call last\):\\n|\\n +at ")
_FRAME = re.compile(r'File "[^"]+", line \d+')
# Each of these starts its line, so whatever stands before it is a margin.
_AT_THE_MARGIN = re.compile(
    r"(?:Exception Group )?Traceback \(most recent call last\):|(?<!_)_{2,} \S.* _{2,}$|(?<!=)={3,} \w.* ={3,}$"
    r"|(?:ERROR|FAIL): \w+ \([\w.]+\)|(?:FAILED|ERROR) \S+\.py::"
)
_OF_PYTEST = re.compile(r"(?<!\S)E {3}")
_LONGEST_MARGIN = 300


def plain_lines(data: bytes) -> list[str]:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8", "replace").translate(_ODD_CHARACTERS)
    lines = [line for whole in re.split(r"\r*\n|\r", text) for line in _unpacked(whole)]
    lines = [_CURLY_PATH.sub(r'File "\1"', _ESCAPES.sub("", line)).rstrip() for line in lines]
    margins = [_margin(line) for line in lines]
    marked = (_pattern(line[: found.start()]) for line in lines if (found := _OF_PYTEST.search(line)))
    margin = next(filter(None, margins), None) or next(marked, re.compile(""))
    plain = []
    for line, own in zip(lines, margins, strict=True):
        if own and not margin.sub("", line, 1).startswith("E "):  # pytest quotes a message that holds a traceback
            margin = own
        plain.append(margin.sub("", line, 1))
    return plain


def _unpacked(line: str) -> Iterator[str]:
    """A structured log has the whole traceback in one string."""
    packed = [text for text in _JSON_TEXT.findall(line) if _PACKED.search(text)] if r"\n" in line else []
    try:
        yield from "\n".join(map(json.loads, packed)).splitlines() if packed else [line]
    except ValueError:
        yield line


def _margin(line: str) -> re.Pattern[str] | None:
    line = line[: 3 * _LONGEST_MARGIN]
    if found := _FRAME.search(line):
        return _pattern(line[: found.start()].removesuffix("  "))
    found = _AT_THE_MARGIN.search(line)
    return _pattern(line[: found.start()]) if found else None


def _pattern(margin: str) -> re.Pattern[str]:
    """Times and counters change from line to line, and a line that is otherwise empty has lost its last spaces."""
    words = margin[:_LONGEST_MARGIN].rstrip()
    parts = re.split(r"(\d+|\s+)", words)
    loose = "".join(r"\d+" if part.isdigit() else r"\s+" if part.isspace() else re.escape(part) for part in parts)
    return re.compile(rf"^{loose}\s{{0,{len(margin) - len(margin.rstrip())}}}")

"""Cuts a page into the pieces of text that a test can look for."""

import re
from typing import NamedTuple

_UNSEEN = re.compile(r"<(script|style|svg)\b.*?</\1>|<!--.*?-->", re.DOTALL | re.IGNORECASE)
_TAG_OR_TEXT = re.compile(r"<([^<>]*)>|([^<]+)")
_TELLING_ATTRIBUTE = re.compile(r'\b(?:value|href|action|src)="[^"]+"')
_ALERT = re.compile(r'(?:class|role|id)="[^"]*(?:error|alert|flash|message|warning|invalid|success|notice)')
_MARKUP = re.compile(r"\s*<(?:!doctype|html|head|body|div|p|ul|ol|li|h\d|table|tr|form|span|a|section|main)\b", re.I)
_LABEL = re.compile(r">([^<>\n]*\w[^<>\n]*(?:<[^<>\n]+> *)+)$")
_SHORTEST, _LONGEST = 4, 160


class Piece(NamedTuple):
    text: str  # as it stands in the page, escapes and all
    kind: str  # "text", "heading", "alert" or "attribute"


def is_markup(text: str) -> bool:
    return bool(_MARKUP.match(text))


def pieces(page: str) -> list[Piece]:
    """In order. Those of a text that is no markup are its lines."""
    if not is_markup(page):
        return [Piece(line.strip()[:_LONGEST], "text") for line in page.splitlines() if line.strip()]
    found, opened = [], ["", ""]
    for match in _TAG_OR_TEXT.finditer(_UNSEEN.sub("<>", page)):
        tag, text = match.groups("")
        found += [Piece(attribute, "attribute") for attribute in _TELLING_ATTRIBUTE.findall(tag)]
        if tag:
            opened = ["", ""] if tag.startswith("/") else [opened[1], tag]
        is_heading = re.match(r"title|h[12]\b", opened[1])
        kind = "alert" if _ALERT.search(" ".join(opened)) else "heading" if is_heading else "text"
        if 0 < len(text.strip()) < _SHORTEST and re.search(r"\d", text):
            found.append(Piece(_with_label(match), kind))
        else:
            found += [Piece(line.strip()[:_LONGEST], kind) for line in text.splitlines() if re.search(r"\w", line)]
    return found


def _with_label(number: re.Match[str]) -> str:
    """Almost any page has a 7 in it somewhere. So it comes with the words before it, or else with its tags."""
    page, start = number.string, number.start()
    label = _LABEL.search(page, max(0, start - _LONGEST // 2), start)
    return page[label.start(1) if label else max(0, start - 1) : number.end() + 1]


def tags(page: str) -> frozenset[str]:
    """The kinds of element that it has, which say which parts of its template were used."""
    found = re.findall(r'<(\w+)(?:[^<>]*?\bclass="([^"\d]*)")?', page)
    return frozenset(f"{name}.{classes}" for name, classes in found)

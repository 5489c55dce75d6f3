"""Finds secrets by name and by shape. It learns nothing and replaces nothing."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator

from .secret_columns import cells_under
from .secret_forms import decode_base64
from .secret_names import snake_case
from .secret_rules import NAME_HINTS, NAME_KINDS, PATTERNS, SHAPES

Span = tuple[int, int]

_CACHED_NAMES = 20_000
_LONGEST_NAME = 200
_SHORTEST_KEY = 18  # Below this, every shape has a separator in it.
_SHORT_TEXT = 300  # Above this, `in` for each hint beats one pattern for all.


class SecretSearch:
    """The rules, together with the names that the user added."""

    def __init__(self, names: Iterable[str]) -> None:
        globs = "|".join(fnmatch.translate(name) for name in names)
        self._extra = re.compile(globs, re.IGNORECASE) if globs else None
        self.kinds: dict[str | None, str] = {}

    def kind(self, name: str | None) -> str:
        """How a name marks its value: one of the kinds in the rules, "plain" if it does not."""
        kind = self.kinds.get(name)
        if kind is None:
            if name is not None and len(name) > _LONGEST_NAME:
                return "plain"
            if len(self.kinds) >= _CACHED_NAMES:
                self.kinds.clear()
            kind = self.kinds[name] = self._classify(name) if name else "plain"
        return kind

    def may_tell(self, text: str) -> bool:
        """False if no part of the text can be a name that marks its value."""
        return self._extra is not None or PATTERNS["name_hint"].search(text.lower()) is not None

    def _classify(self, name: str) -> str:
        if not self.may_tell(name):
            return "plain"
        snake = snake_case(name)
        if self._extra and (self._extra.match(name) or self._extra.match(snake)):
            return "strong"
        for kind in NAME_KINDS:
            if PATTERNS[f"name:{kind}"].search(snake):
                return "strong" if kind == "weak" and PATTERNS["strong_variable"].match(name) else kind
        return "plain"

    def spans(self, text: str, kind: str) -> list[Span]:
        """Where the secrets are in a text held by a name of this kind. Spans may nest."""
        found = [] if kind == "plain" else list(self._named(text, 0, len(text), kind))
        if len(text) < _SHORTEST_KEY and not (":" in text or "=" in text or " " in text or ">" in text or "\n" in text):
            return found
        lower = text.lower()
        if self._extra is None and len(text) < _SHORT_TEXT and not PATTERNS["any_hint"].search(lower):
            return found
        for shape, hints, check in SHAPES:
            for hint in hints:
                if hint in lower:
                    matches = PATTERNS[shape].finditer(text)
                    found += [_trim(text, *match.span(1)) for match in matches if _CHECKS[check](match[1])]
                    break
        if (":" in text or "=" in text or "--" in text or "</" in text) and (
            self._extra or any(hint in lower for hint in NAME_HINTS)
        ):
            found += self._pairs(text)
        if "\n" in text:
            for name, start, end in cells_under(text, lambda heading: self.kind(heading) != "plain"):
                found += self._named(text, start, end, self.kind(name)) if _is_literal(text[start:end]) else ()
        return [(start, end) for start, end in found if start < end]

    def _named(self, text: str, start: int, end: int, kind: str) -> Iterator[Span]:
        start, end = _trim(text, start, end)
        value = text[start:end]
        if not value or PATTERNS["mask"].match(value):
            return
        if kind == "cookie" and "=" in value.rstrip("="):
            yield from self._cookies(text, start, end)
        elif kind in ("weak", "cookie"):
            if _is_credential(value):
                yield start, end
        elif (scheme := PATTERNS["scheme"].match(value)) and (kind == "authorization" or scheme.end() < len(value)):
            rest = value[scheme.end() :]
            if rest and _is_literal(rest):
                yield start + scheme.end(), end
        elif (
            kind == "strong"
            or (kind == "authorization" and _is_not_word(value))
            or (kind == "unless_path" and not PATTERNS["path"].match(value))
        ):
            yield start, end

    def _cookies(self, text: str, start: int, end: int) -> Iterator[Span]:
        for match in PATTERNS["cookie"].finditer(text, start, end):
            name, value = match[1].lower(), match[2]
            if PATTERNS["cookie_attribute"].match(name) or not _is_literal(value):
                continue
            named = self.kind(match[1]) == "strong" or PATTERNS["session_cookie"].search(name)
            if named or len(value) >= 20 or _is_credential(value):
                yield match.span(2)

    def _pairs(self, text: str) -> Iterator[Span]:
        """`name=value`, `"name": "value"`, `--name value` and `<name>value</name>`."""
        done = 0
        for pair in PATTERNS["pair"].finditer(text):
            name, start = pair[1], pair.end()
            if pair.start() < done or (pair[4] and not name.startswith("--")):
                continue
            if pair[3] and text[max(pair.start() - 1, 0)] != "<":
                continue
            kind = self.kind(name)
            if kind == "plain":
                continue
            if quoted := PATTERNS["quoted"].match(text, start):
                if not quoted.lastindex:
                    continue
                start, end = quoted.span(quoted.lastindex)
            elif kind == "weak":
                bare = PATTERNS["bare_weak"].match(text, start)
                end = bare.end() if bare else start
            else:
                end, done = _bare_value(text, pair, kind)
            if _is_literal(text[start:end]):
                for span in self._named(text, start, end, kind):
                    done = max(done, span[1])
                    yield span


def _bare_value(text: str, pair: re.Match[str], kind: str) -> tuple[int, int]:
    """The end of an unquoted value (its start, if it is prose or code), and how far the text was read."""
    start = pair.end()
    if kind == "cookie":
        end = _next("header_end", text, start)
        return end, end
    if scheme := PATTERNS["scheme"].match(text, start):
        end = _next("parameters_end" if scheme[1] else "bare_end", text, scheme.end())
        return end, end
    before = text[max(pair.start() - 48, 0) : pair.start()]
    starts_line = before.rpartition("\n")[2].strip() in ("", "export")
    in_prose = pair[2] == ":" or bool(pair[4])
    read = end = _next("bare_end", text, start)
    value = text[start:end]
    if starts_line and not pair[4] and (not in_prose or "\n" in before or "\n" in text[start : start + 200]):
        read = end = _next("line_end", text, start)
        value = text[start:end].rstrip().rstrip(",;")
    elif in_prose and PATTERNS["word"].match(value) and text[end : end + 1] == " ":
        return start, read
    elif not PATTERNS["code"].match(value) and _is_literal(value):
        value = value.rstrip(",;)]}")
    if value == pair[1] or PATTERNS["code"].match(value.partition('"')[0].partition("'")[0]):
        return start, read
    return start + len(value), read


def _next(pattern: str, text: str, start: int) -> int:
    match = PATTERNS[pattern].search(text, start)
    return match.start() if match else len(text)


def _trim(text: str, start: int, end: int) -> Span:
    value = text[start:end].lstrip()
    start = end - len(value)
    return start, start + len(value.rstrip())


def _is_literal(value: str) -> bool:
    return not (PATTERNS["placeholder"].match(value) or PATTERNS["mask"].match(value))


def _is_not_word(value: str) -> bool:
    return _is_literal(value) and not PATTERNS["word"].match(value)


def _is_credential(value: str) -> bool:
    """Whether a value looks drawn at random rather than written by a person."""
    if not PATTERNS["credential"].match(value) or PATTERNS["file_name"].search(value):
        return False
    for run in PATTERNS["run"].findall(value):
        if len(PATTERNS["digit_edge"].findall(run)) >= 3 and sum(map(str.isalpha, run)) >= 3:
            return True
        capitals = sum(map(str.isupper, run))
        if len(run) >= 16 and capitals >= 0.3 * len(run) and len(PATTERNS["case_edge"].findall(run)) >= 3:
            return True
    return bool(PATTERNS["long_hex"].match(value))


def basic_credentials(value: str) -> tuple[str, str] | None:
    """The user and the password, if this is the base64 of `user:password`."""
    decoded = decode_base64(value)
    if decoded is None or ":" not in decoded or not decoded.isprintable():
        return None
    user, _, password = decoded.partition(":")
    return user, password


_CHECKS: dict[str, Callable[[str], object]] = {
    "none": bool,
    "literal": _is_literal,
    "not_word": _is_not_word,
    "credential": _is_credential,
    "basic": basic_credentials,
}

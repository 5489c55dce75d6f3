"""Replaces secrets with stand-ins of the same shape, before anything is written."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping

from .secret_forms import byte_forms, decode_base64, encode_base64, text_forms, unescaped, utf8
from .secret_index import SecretIndex
from .secret_names import name_of_result, names_in_prompt, spells_name
from .secret_rules import COMMON_WORDS, PATTERNS, SHORTEST_SUBSTRING
from .secret_search import SecretSearch, Span, basic_credentials
from .secret_stand_ins import draw_binary, draw_text, kept_prefix

_CACHED_STRINGS = 10_000
_LONGEST_CACHED = 200
_LONGEST_ENCODED = 16_384
_SHORTEST_ENCODED = 4
_SHORTEST_PART = 16
_ATTEMPTS = 64


class Redactor:
    """Learns secrets by name and by shape, and replaces them wherever they appear again."""

    def __init__(self, salt: bytes, names: Iterable[str] = ()) -> None:
        self.replaced = 0
        self._salt = salt
        self._search = SecretSearch(names)
        self._kinds = self._search.kinds
        self._known: dict[str, str] = {}
        self._stand_ins: set[str] = set()
        self._substrings = SecretIndex()
        self._fresh: list[tuple[str, str]] = []
        self._clean: set[str] = set()

    def text(self, value: str, name: str | None = None) -> str:
        """Learn and replace the secrets in `value`, which `name` holds. A clean value is returned as it is."""
        kind = self._kinds.get(name) or self._search.kind(name)
        # Learning swaps this set, so a verdict that another thread has outdated lands in the old one.
        clean = self._clean
        if kind == "plain" and value in clean:
            return value
        spans = self._search.spans(value, kind)
        if spans:
            self._learn_spans(value, spans)
        if self._known:
            spans += self._known_spans(value)
        if spans:
            return self._replace(value, spans)
        if len(value) <= _LONGEST_CACHED:
            if len(clean) >= _CACHED_STRINGS:
                clean.clear()
            clean.add(value)
        return value

    def data(self, value: bytes, name: str | None = None) -> bytes:
        """As `text`, for bytes."""
        try:
            encoding, decoded = "utf-8", value.decode()
        except UnicodeDecodeError:
            encoding, decoded = "latin-1", value.decode("latin-1")
            if name and self.is_secret_name(name):
                self._learn_binary(decoded)
                name = None
        redacted = self.text(decoded, name)
        return value if redacted is decoded else redacted.encode(encoding, "replace")

    def is_secret_name(self, name: str) -> bool:
        """Whether the name alone makes its value a secret."""
        return self._search.kind(name) in ("strong", "authorization")

    def is_telling_name(self, name: str) -> bool:
        """Whether the name has any bearing on its value, as a weak one has."""
        return self._search.kind(name) != "plain"

    def name_of_result(self, function: str, is_property: bool = False) -> str | None:
        """What the result of a function goes by, if that is a telling name."""
        name = name_of_result(function, is_property) if self._search.may_tell(function) else None
        return name if name and self.is_telling_name(name) else None

    def name_of_answer(self, prompt: str) -> str | None:
        """What the answer to a prompt goes by, if that is a telling name."""
        names = list(filter(self.is_telling_name, names_in_prompt(prompt))) if self._search.may_tell(prompt) else []
        return max(names, key=self.is_secret_name, default=None)

    def knows(self, value: str | bytes) -> bool:
        """Whether all of it is a secret that was learnt."""
        if isinstance(value, bytes):
            return self.knows(value.decode("latin-1")) or self.knows(value.decode(errors="replace"))
        return value.strip() in self._known

    def learn_constant(self, value: str | bytes, name: str) -> None:
        """Many constants are only labels, and a lexer's `PLUS_TOKEN = "+"` must not turn every "+" into a secret."""
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        if not self.is_telling_name(name) or PATTERNS["placeholder"].match(text) or spells_name(text, name):
            return
        if self._is_distinctive(text) or self._search.kind(name.lower()) != "weak":
            if isinstance(value, bytes):
                self.data(value, name)
            else:
                self.text(value, name)

    def learn_environment(self, environ: Mapping[str, str]) -> None:
        for name, value in list(environ.items()):
            # A switch such as USE_VAULT_TOKEN=1 must not turn every "1" into a secret.
            if name != "PWD" and not PATTERNS["placeholder"].match(value):
                self._learn_spans(value, self._search.spans(value, self._search.kind(name)))

    def scrub(self, text: str) -> str:
        """Replace the secrets that are already known, and learn none."""
        return self._replace(text, self._known_spans(text))

    def take_fresh(self) -> list[tuple[str, str]]:
        """The (real, stand-in) pairs learned since the last call that can overwrite written text, longest first."""
        pairs = []
        while self._fresh:
            real, stand_in = self._fresh.pop()
            if _sizes(real) == _sizes(stand_in):
                pairs.append((real, stand_in))
        return sorted(pairs, key=lambda pair: -len(pair[0]))

    def secrets_in(self, value: str, name: str | None = None) -> list[str]:
        """The secrets that `value` has by name or by shape, in order. Nothing is learned."""
        spans = sorted(self._search.spans(value, self._search.kind(name)))
        return list(dict.fromkeys(value[start:end] for start, end in spans))

    def _known_spans(self, text: str) -> list[Span]:
        core = text.strip()
        if core in self._known:
            start = text.index(core)
            return [(start, start + len(core))]
        return self._substrings.spans(text)

    def _replace(self, text: str, spans: list[Span]) -> str:
        pieces: list[str] = []
        done = 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            stand_in = self._known.get(text[start:end])
            if stand_in is not None and end > done:
                pieces += text[done:start], stand_in[max(done - start, 0) :]
                done = end
                self.replaced += 1
        return "".join(pieces) + text[done:] if pieces else text

    def _learn_spans(self, text: str, spans: list[Span]) -> None:
        # Inner secrets first: the stand-in of an outer one is built around theirs.
        for start, end in sorted(spans, key=lambda span: span[1] - span[0]):
            secret = text[start:end]
            if text[max(start - 6, 0) : start].lower() == "basic ":
                self._learn_basic(secret)
            if len(secret) < len(text) and secret not in self._stand_ins:
                self._learn(unescaped(secret).strip())
            self._learn(secret)

    def _learn(self, secret: str) -> str:
        if not secret or secret in self._known or secret in self._stand_ins:
            return self._known.get(secret, secret)
        stand_in = self._jwt_stand_in(secret) or self._draw(secret, draw_text)
        self._remember(secret, stand_in)
        if len(secret) < _SHORTEST_ENCODED or len(secret) > _LONGEST_ENCODED:
            return stand_in
        forms = [
            *zip(text_forms(secret), text_forms(stand_in), strict=True),
            *zip(byte_forms(utf8(secret)), byte_forms(utf8(stand_in)), strict=True),
        ]
        if self._is_distinctive(secret):
            forms.append((unescaped(secret), unescaped(stand_in)))
        else:
            forms = [pair for pair in forms if len(pair[0]) >= 8 or pair[0].lower() == secret.lower()]
        prefix = kept_prefix(secret)
        parts = [(secret[prefix:], stand_in[prefix:]), *zip(secret.split("\n"), stand_in.split("\n"), strict=False)]
        if secret.count(".") == stand_in.count("."):  # the signature of a signed token
            parts.append((secret.rpartition(".")[2], stand_in.rpartition(".")[2]))
        forms += [(real.strip(), fake.strip()) for real, fake in parts if len(real.strip()) >= _SHORTEST_PART]
        for real, fake in forms:
            self._remember(real, fake)
        return stand_in

    def _learn_binary(self, secret: str) -> None:
        if secret in self._known or secret in self._stand_ins:
            return
        stand_in = self._draw(secret, draw_binary)
        self._remember(secret, stand_in)
        if SHORTEST_SUBSTRING <= len(secret) <= _LONGEST_ENCODED:
            forms = zip(byte_forms(secret.encode("latin-1")), byte_forms(stand_in.encode("latin-1")), strict=True)
            for real, fake in forms:
                self._remember(real, fake)

    def _learn_basic(self, encoded: str) -> None:
        credentials = basic_credentials(encoded)
        if credentials is None or encoded in self._known or encoded in self._stand_ins:
            return
        user, password = credentials
        # Some services take the key as the user, with no password.
        pair = f"{self.scrub(user)}:{self._learn(password)}" if password else f"{self._learn(user)}:"
        self._remember(encoded, encode_base64(utf8(pair)).ljust(len(encoded), "="))

    def _jwt_stand_in(self, secret: str) -> str | None:
        """The signature makes a JWT a credential. Its claims stay, but for the secrets among them."""
        match = PATTERNS["jwt"].match(secret)
        if match is None:
            return None
        header, payload, signature = match.groups()
        claims = decode_base64(payload)
        payload = self._learn(payload) if claims is None else encode_base64(utf8(self.text(claims)), url_safe=True)
        # The last character holds padding bits, which strict decoders check.
        return f"{header}.{payload}.{self._learn(signature[:-1])}{signature[-1]}"

    def _draw(self, secret: str, draw: Callable[[bytes, str, int], str]) -> str:
        # A known secret inside this one keeps its stand-in, so that code which joins or splits them still agrees.
        inner = [(start, self._known[secret[start:end]]) for start, end in self._substrings.spans(secret)]
        inner.sort(key=lambda part: len(part[1]))
        for attempt in range(_ATTEMPTS):
            chars = list(draw(self._salt, secret, attempt))
            for start, part in inner if draw is draw_text else ():
                chars[start : start + len(part)] = part
            stand_in = "".join(chars)
            if stand_in != secret and stand_in not in self._stand_ins and stand_in not in self._known:
                break
        return stand_in

    def _remember(self, real: str, stand_in: str) -> None:
        if real in self._known or real in self._stand_ins:
            return
        self._stand_ins.add(stand_in)
        if real == stand_in:
            return
        self._known[real] = stand_in
        if self._is_distinctive(real):
            self._substrings.add(real)
            self._fresh.append((real, stand_in))
        self._clean = set()

    @staticmethod
    def _is_distinctive(secret: str) -> bool:
        """Whether finding it inside other text means anything."""
        return (
            len(secret) >= SHORTEST_SUBSTRING
            and not PATTERNS["too_plain"].match(secret)
            and secret.lower() not in COMMON_WORDS
        )


def _sizes(text: str) -> tuple[int, int, int]:
    return len(utf8(text)), len(json.dumps(text)), len(json.dumps(text, ensure_ascii=False))

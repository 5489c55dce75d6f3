"""Spares the search for secrets when the same long text is handed from call to call."""

from __future__ import annotations

from collections.abc import Iterable

from testcarve_runtime.redaction import Redactor

_LONG = 200  # the redactor itself remembers shorter ones
_MOST_CHARACTERS = 4_000_000


class LongTextRedactor(Redactor):
    def __init__(self, salt: bytes, names: Iterable[str]) -> None:
        super().__init__(salt, names)
        self._characters = 0

    def text(self, value: str, name: str | None = None) -> str:
        clean = self._clean
        if value in clean and self._kinds.get(name) == "plain":
            return value
        redacted = Redactor.text(self, value, name)
        if redacted is value and len(value) > _LONG:
            self._characters += len(value)
            if self._characters > _MOST_CHARACTERS:
                self._characters = 0
                clean.clear()
            clean.add(value)
        return redacted

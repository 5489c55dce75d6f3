"""The last look at a text before it is sent."""

import re
from collections.abc import Collection, Sequence
from typing import Protocol

_LITERAL = r"""[a-z]?(?P<quote>["'`])(?P<value>(?:\\.|(?!(?P=quote))[^\\\n])+)(?P=quote)"""
# Source has forms that the rules for data do not know: a type between a name and its value, and a default.
_NAMED = (
    re.compile(rf"""\b(?P<name>\w+)(?:[ \t]*:[\w&\[\].| ']{{1,40}}|[ \t]+\w+[ \t]*)=[ \t]*{_LITERAL}"""),
    re.compile(rf"""\(\s*["'](?P<name>[\w-]+)["'](?:,\s*(?:default=)?|\)\s*(?:or|\|\||\?\?)\s*){_LITERAL}"""),
)
# And they would take the `str` of `password: str` for the password.
_BEFORE_A_TYPE = re.compile(r"(?<=\w: )(?=&?(?:str|bytes|int|bool|Any|Optional|SecretStr|[sS]tring)\b)")


class Redactor(Protocol):
    def text(self, value: str, name: str | None = None) -> str: ...


def without_secrets(texts: Sequence[str], redactor: Redactor) -> list[str]:
    """Twice, as a later text may show what in an earlier one was a secret."""

    def named(match: re.Match[str]) -> str:
        start, end = (at - match.start() for at in match.span("value"))
        return match[0][:start] + redactor.text(match["value"], match["name"]) + match[0][end:]

    def cleaned(text: str) -> str:
        for pattern in _NAMED:
            text = pattern.sub(named, text)
        return "".join(map(redactor.text, _BEFORE_A_TYPE.split(text)))

    for text in texts:
        cleaned(text)
    return list(map(cleaned, texts))


def without_values(output: str, recorded: Collection[str], known: str) -> str:
    """A test's failure may quote a run, if it has read that run's data. What is `known` anyway stays."""
    for value in sorted((each for each in recorded if each in output and each not in known), key=len, reverse=True):
        output = output.replace(value, "…")
    return output

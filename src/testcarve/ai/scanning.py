"""The last look at a text before it is sent."""

import re
from collections.abc import Collection, Sequence
from typing import Protocol

_STRING = r"""(?s:\"{3}.*?(?:\"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|`[^`]*`)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_STRINGS = rf"(?P<strings>(?:[a-z]?(?:{_STRING}))|\(\s*(?:[a-z]?(?>{_STRING})\s*)+\))"
# Source has forms that the rules for data do not know: a type between a name and its value, a value in parentheses or
# in triple quotes, a default, and a user with a password.
_NAMED = (
    re.compile(rf"""\b(?P<name>\w+)(?:(?:[ \t]*:[\w&\[\].| ']{{1,40}}|[ \t]+\w+)?[ \t]*=|["']:)[ \t]*{_STRINGS}"""),
    re.compile(rf"""\(\s*["'](?P<name>[\w-]+)["'](?:,\s*(?:default=)?|\)\s*(?:or|\|\||\?\?)\s*){_STRINGS}"""),
    re.compile(rf"""(?i:auth)(?P<name>)(?:[ \t]*=[ \t]*)?\(\s*(?:{_STRING}|[\w.]+),\s*{_STRINGS}"""),
)
# And they would take the `str` of `password: str`, or the variable in `password = given`, for the password.
_BEFORE_A_TYPE = re.compile(r"(?<=\w: )(?=&?(?:str|bytes|int|bool|Any|Optional|SecretStr|[sS]tring)\b)")
_BEFORE_A_NAME = re.compile(
    rf"""r#+"(?s:.*?)"#|{_STRING}|(?:#|//).*|(?P<sign>[=:][ \t]*)(?=[A-Za-z_&*(\[{{])(?![a-z]?["'])"""
)
_SHORTENED = re.compile(r"""[^'"\n]*\.\.\.[^'"\n]*(?=['"])""")


class Redactor(Protocol):
    def text(self, value: str, name: str | None = None) -> str: ...

    def scrub(self, text: str) -> str: ...


def without_secrets(texts: Sequence[str], redactor: Redactor, code: Collection[str] = ()) -> list[str]:
    """Twice, as a later text may show what in an earlier one was a secret.

    In those texts that are `code`, and in lines that another text quotes from them, only a literal can be a secret.
    """
    lines_of_code = {line.strip() for text in code for line in _outside_strings(text)}

    def named(match: re.Match[str]) -> str:
        def replaced(string: re.Match[str]) -> str:
            value = _content(string[0])
            return string[0].replace(value, redactor.text(value, match["name"] or "password")) if value else string[0]

        return match[0][: match.start("strings") - match.start()] + re.sub(_STRING, replaced, match["strings"])

    def cleaned(text: str) -> str:
        cuts = _names_in(text, None if text in code else lines_of_code)
        for pattern in _NAMED:  # a stand-in has the length of its secret, so the cuts hold
            text = pattern.sub(named, text)
        pieces = (text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))
        return "".join(redactor.text(each) for piece in pieces for each in _BEFORE_A_TYPE.split(piece))

    for text in texts:
        cleaned(text)
    return list(map(cleaned, texts))


def with_secrets_of(original: str, text: str, redactor: Redactor) -> str:
    """A model's change to a file quotes the stand-ins that it was shown. They become that file's own texts again."""
    for value in sorted({_content(each) for each in re.findall(_STRING, original)}, key=len, reverse=True):
        if (shown := redactor.scrub(value)) != value:
            text = text.replace(shown, value)
    return text


def without_values(output: str, recorded: Collection[str], known: str) -> str:
    """A test's failure may quote a run, if it has read that run's data. What is `known` anyway stays."""
    hidden, lower = [each for each in recorded if each not in known], output.lower()
    for value in sorted((each for each in hidden if each.lower() in lower), key=len, reverse=True):
        output = re.sub(re.escape(value), "…", output, flags=re.IGNORECASE)
    everything = "\n".join(hidden).lower()

    def shortened(match: re.Match[str]) -> str:
        words = re.findall(r"\w{3,}", match[0])
        return "…" if any(word.lower() in everything and word not in known for word in words) else match[0]

    return "\n".join(_SHORTENED.sub(shortened, line) if "..." in line else line for line in output.split("\n"))


def _content(string: str) -> str:
    return string[3:].removesuffix(string[:3]) if string[:3] in ('"""', "'''") else string[1:-1]


def _outside_strings(code: str) -> list[str]:
    return re.sub(_STRING, lambda string: "" if "\n" in string[0] else string[0], code).split("\n")


def _names_in(text: str, lines_of_code: Collection[str] | None) -> list[int]:
    """Where code gives a name, and no literal, as a value. Without `lines_of_code`, all of the text is code."""
    if lines_of_code is None:
        return [match.end() for match in _BEFORE_A_NAME.finditer(text) if match["sign"]]
    quoted = (line for line in re.finditer(r".+", text) if line[0].lstrip("> ").strip() in lines_of_code)
    return [line.start() + at for line in quoted for at in _names_in(line[0], None)]

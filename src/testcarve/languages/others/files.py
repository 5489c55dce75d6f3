"""Which language a file is in, and adding tests to it."""

import posixpath

from testcarve.languages.others import go, rs
from testcarve.languages.others._protocol import Language
from testcarve.model.errors import UsageError

LANGUAGES: dict[str, Language] = {".go": go, ".rs": rs}


def language_of(path: str) -> Language | None:
    return LANGUAGES.get(posixpath.splitext(path)[1])


def added(language: Language, path: str, content: bytes | None, text: str, is_new: bool) -> bytes:
    """By insertions alone, unless the file `is_new`, and so all ours."""
    if content is None:
        return text.encode()
    try:
        old = content.decode()
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    plain = old.replace("\r\n", "\n").removeprefix("\ufeff")
    (head, present, rest), (_, imports, body) = language.split(plain), language.split(text)
    if body in plain:
        return content
    if is_new:
        return language.join(head, [*present, *imports], f"{rest}\n\n{body}").encode()
    newline = "\r\n" if "\r\n" in old else "\n"
    lines, lacking = old.splitlines(keepends=True), [line + newline for line in imports if line not in present]
    first = next((at for at, line in enumerate(lines) if line.startswith(("import", "use "))), head.count("\n"))
    gap = newline * (2 - old.endswith("\n"))
    return "".join([*lines[:first], *lacking, *lines[first:], gap, f"{body}\n".replace("\n", newline)]).encode()

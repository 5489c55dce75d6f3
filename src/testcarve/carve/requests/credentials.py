"""Lets a request sign in although its password, cookie or token is now a stand-in."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from testcarve.model.scenarios import Row, Step
from testcarve.model.trace import Request
from testcarve.model.values import Access, Joined, Known, Table, Value, Var, rewrite, walk

OTHER_PASSWORD = "another password"

_SCHEMES = {
    "django": re.compile(r"pbkdf2_sha\d+\$."),
    "werkzeug": re.compile(r"(?:scrypt|pbkdf2):[\w:]+\$."),
    "bcrypt": re.compile(r"\$2[aby]\$\d\d\$"),
    "argon2": re.compile(r"\$argon2"),
}
_PASSWORD = re.compile(r"pass(?:word|wd|phrase)?$|^pwd?$", re.IGNORECASE)
_TOKEN = re.compile(r"(?=.*\d)[\w.~+/=-]{8,}")


def hash_scheme(value: Value) -> str | None:
    return next((name for name, shape in _SCHEMES.items() if isinstance(value, str) and shape.match(value)), None)


def with_password(steps: Sequence[Step], requests: Sequence[Request], users: str, is_right: bool) -> list[Step]:
    """The stored hash of whoever a request names is made anew, from the stand-in of the password that it sent.

    For a wrong password it is made from another, since a library may refuse a hash's own stand-in as malformed.
    """
    changed = list(steps)

    def scheme(row: Row, name: str, value: Value) -> str | None:
        return "django" if (row.table, name) == (users, "password") else hash_scheme(value)

    for request in requests:
        fields = dict(_fields(request))
        password = next((value for name, value in fields.items() if _PASSWORD.search(name)), None)
        rows = [step for step in changed if isinstance(step, Row) and any(scheme(step, *pair) for pair in step.values)]
        named = [row for row in rows if any(isinstance(v, str) and v and v in fields.values() for _, v in row.values)]
        stored = password if is_right else OTHER_PASSWORD
        for row in (named or rows) if password else ():
            values = [
                (n, Known("password_hash", (s, stored)) if (s := scheme(row, n, v)) else v) for n, v in row.values
            ]
            changed[changed.index(row)] = replace(row, values=tuple(values))
    return changed


def _fields(request: Request) -> Iterator[tuple[str, Value]]:
    scheme, _, encoded = str(dict(request.headers).get("authorization", "")).partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield from zip(("user", "password"), base64.b64decode(encoded).decode().split(":", 1), strict=False)
    for table in (part for part in walk(request.body) if isinstance(part, Table)):
        yield from ((str(name), value) for name, value in table.entries if isinstance(value, str))
    yield from request.query


def tokens_from(request: Request) -> Iterator[tuple[str, tuple[Access, ...]]]:
    """What its JSON reply hands out that a later request may have to hand back, and the way to each."""

    def inside(value: Value, path: tuple[Access, ...]) -> Iterator[tuple[str, tuple[Access, ...]]]:
        if isinstance(value, str) and _TOKEN.fullmatch(value) and not mentions(request, value):
            yield value, path
        for key, item in value.entries if isinstance(value, Table) else ():
            yield from inside(item, (*path, Access("index", key)))

    if request.reply and request.reply.form == "json":
        yield from inside(request.reply.value, (Access("reply", "json"),))


def mentions(request: Request, text: str) -> bool:
    given = request.path, request.query, request.headers, request.body
    return any(isinstance(part, str) and text in part for part in walk(given))


def passing_on(step: Step, token: str, variable: Var) -> Step:
    def passed(part: Any) -> Any:
        if isinstance(part, Joined):
            inner = (each.parts if isinstance(each, Joined) else (each,) for each in part.parts)
            return Joined(tuple(piece for pieces in inner for piece in pieces))
        if not (isinstance(part, str) and token in part):
            return part
        before, _, after = part.partition(token)
        return Joined(tuple(filter(None, (before, variable, after)))) if before or after else variable

    return rewrite(step, passed)

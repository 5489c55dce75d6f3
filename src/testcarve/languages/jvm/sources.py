"""What the agent is told of the project's source files, since a class file knows little of its own."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

import msgspec

from testcarve.languages.jvm.detecting import is_for_tests
from testcarve.languages.jvm.outlines import Outline, outline_of
from testcarve.model.trace import Symbol
from testcarve.project.files import content_of
from testcarve.record.trust import digest


def source_index(root: Path, paths: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """By its package's folder and its name, the JSON of each file. Also says which do not parse."""
    index, unreadable = {}, []
    for path in paths:
        outline, lines = outline_of(path, content := content_of(root / path) or b""), content.splitlines()
        if outline.error:
            unreadable.append(f"{path} does not parse ({outline.error})")
            continue
        functions = [
            {name: getattr(unit, name) for name in ("name", "owner", "member", "first", "last", "parameters")}
            | {"digest": digest(lines[unit.first - 1 : unit.last])}
            for unit in outline.functions
        ]
        facts = {"path": path, "digest": digest(lines), "lines": len(lines), "is_test": is_for_tests(path)}
        key = posixpath.join(outline.package.replace(".", "/"), posixpath.basename(path))
        index[key] = msgspec.json.encode(facts | {"functions": functions, "conditions": outline.conditions}).decode()
    return index, unreadable


def symbols_in(path: str, outline: Outline) -> list[Symbol]:
    """As far as the text tells, without the class file."""
    return [
        Symbol(
            f"{path}::{u.name}",
            f"{outline.package}:{u.owner}.{u.member}",
            u.first,
            u.last,
            "",
            "method",
            private="private" in u.traits,
        )
        for u in outline.functions
    ]

"""Which files, classes and functions the project's test runner collects, and how to name ours so that it does."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count
from string import ascii_letters, digits
from typing import NamedTuple

_WILDCARD = re.compile(r"\?|\[!?.[^\]]*\]")


class Form(NamedTuple):
    """What stands before and after the words of a name."""

    head: str
    tail: str = ""

    def around(self, words: str) -> str:
        return f"{self.head}{words}{self.tail}"

    def fits(self, name: str) -> bool:
        return name.startswith(self.head) and name.endswith(self.tail)


@dataclass(frozen=True)
class Discovery:
    """pytest's python_files, python_classes, python_functions, norecursedirs and testpaths, with its defaults."""

    files: tuple[str, ...] = ("test_*.py", "*_test.py")
    classes: tuple[str, ...] = ("Test",)
    functions: tuple[str, ...] = ("test",)
    skipped: tuple[str, ...] = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
    paths: tuple[str, ...] = ()

    def collects_function(self, name: str) -> bool:
        return _matches_name(self.functions, name)

    def collects_class(self, name: str) -> bool:
        return _matches_name(self.classes, name)

    def collects_file(self, path: str) -> bool:
        """By its name. `path` is from the project's root."""
        return path in self.paths or _matches_path(self.files, path)

    def searches(self, path: str, test_dir: str) -> bool:
        """Whether a run with no arguments, or with `test_dir`, comes to this file."""
        while path != test_dir and path not in self.paths:
            if not path or _matches_path(self.skipped, path):
                return not path and not self.paths
            path = posixpath.dirname(path)
        return True

    def function_form(self, neighbours: Iterable[str] = ()) -> Form:
        """Of those that are collected, the one that most `neighbours` have."""
        return _best_form(self.functions, Form("test_"), "_", list(neighbours))

    def class_form(self) -> Form:
        return _best_form(self.classes, Form("Test"), "", [])

    def numbered(self, name: str) -> Iterator[str]:
        """The name, then with _2, _3 and so on, placed so that what was collected still is."""
        tails = (form.tail for form in (*_forms(self.functions, "_"), *_forms(self.classes, "")) if form.fits(name))
        tail = max(tails, key=len, default="")
        yield name
        yield from (f"{name.removesuffix(tail)}_{number}{tail}" for number in count(2))


PYTEST_DEFAULTS = Discovery()


def glob_form(pattern: str) -> Form | None:
    """A form whose names match a glob. The words take the place of its last star."""

    def one_character(wildcard: re.Match[str]) -> str:
        return next((each for each in f"_{ascii_letters}{digits}" if fnmatchcase(each, wildcard[0])), "?")

    head, star, tail = _WILDCARD.sub(one_character, pattern).rpartition("*")
    return Form(head.replace("*", ""), tail) if star else None


def _matches_name(options: Sequence[str], name: str) -> bool:
    """To pytest, an option is both a prefix and a glob."""
    return any(name.startswith(option) or fnmatchcase(name, option) for option in options)


def _matches_path(patterns: Sequence[str], path: str) -> bool:
    """A pattern with a slash is held against the end of the whole path, and one without against the name."""
    return any(
        fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(posixpath.basename(path), pattern)
        for pattern in patterns
    )


def _forms(options: Sequence[str], joint: str) -> Iterator[Form]:
    """`joint` sets the words apart from the rest."""
    for option in options:
        head, tail = glob_form(option) or Form(option)
        form = Form(head and head.removesuffix(joint) + joint, tail and joint + tail.removeprefix(joint))
        if form.around("x").isidentifier():
            yield form


def _best_form(options: Sequence[str], usual: Form, joint: str, neighbours: list[str]) -> Form:
    forms = [form for form in (usual, *_forms(options, joint)) if _matches_name(options, form.around("x"))]
    return max(forms, key=lambda form: sum(map(form.fits, neighbours)) if any(form) else 0, default=usual)

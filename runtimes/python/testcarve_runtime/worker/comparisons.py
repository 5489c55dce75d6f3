"""The `_carved_` that an instrumented test calls in place of its assertions. It notes what differs, and goes on."""

from __future__ import annotations

import builtins
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

from testcarve_runtime.kinds import Kind, module_file
from testcarve_runtime.worker.differences import Differences
from testcarve_runtime.worker.literals import Sieve
from testcarve_runtime.worker.modules import Modules
from testcarve_runtime.worker.raising import is_on_purpose
from testcarve_runtime.worker.survey import survey
from testcarve_runtime.world import World

_UNBUILT = object()
_HOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "==": lambda actual, expected: actual == expected,
    "calls": lambda actual, expected: actual == expected,
    "is": lambda actual, expected: actual is expected,
    "close": lambda actual, expected: round(abs(actual - expected), 5) == 0,
    "nan": lambda actual, _: math.isnan(actual),
    "true": lambda actual, _: actual,
    "false": lambda actual, _: not actual,
    "isinstance": isinstance,
    "matches": lambda actual, expected: re.fullmatch(expected, actual),
}


class Cell(NamedTuple):
    """The expected value in one row of a parametrized test."""

    row: int
    expected: Callable[[], Any]


class _DeclaringWorld(World):
    """A replay leaves it to the recording to describe a record's type. Here there is none."""

    def kind(self, cls: type) -> Kind:
        kind = super().kind(cls)
        if kind.origin != "outside":
            self.declare(kind)
        return kind


class Comparisons:
    cell = Cell
    call = mock.call

    def __init__(self, settings: dict[str, Any]) -> None:
        self._project: str = settings["project"]
        self._sources = set(settings["comparing"])
        self._loaded: dict[str, str] = {}
        self._types: list[dict[str, Any]] = []
        self._found: dict[str, dict[str, Any]] = {}
        self._sieve = Sieve(settings["secret_names"])
        self._world = _DeclaringWorld(self._sieve, self._types.append, settings["taught"])
        vars(builtins)["_carved_"] = self

    def compare(
        self, site: str, how: str, actual: Any, expected: Callable[[], Any], name: str | None, own: list[str]
    ) -> None:
        """`name` is what the test calls the value, and `own` are the variables that it comes from."""
        wanted = _built(expected)
        if type(wanted) is Cell:
            site, wanted = f"{site}/{wanted.row}", _built(wanted.expected)
        try:
            if wanted is not _UNBUILT and _HOLDS[how](actual, wanted):
                return
        except Exception:
            pass  # a value of a new type may not even compare with the old one
        differences, temp = self._differences(sys._getframe(1), own)
        if how in ("==", "calls"):
            found = differences.between(actual, wanted, name)
        else:
            found = differences.whole(type(actual) if how == "isinstance" else actual, name)
        self._found[site] = {"value": found, "temp": temp}

    def holds(self, site: str, claim: Callable[[], Any]) -> None:
        if (found := _built(claim)) is _UNBUILT or not found:
            self._found[site] = {}

    @contextmanager
    def raises(self, site: str, expected: Callable[[], Any], pattern: str | None) -> Iterator[SimpleNamespace]:
        frame, caught = sys._getframe(2), SimpleNamespace()
        try:
            yield caught
        except BaseException as error:
            caught.value = caught.exception = error
            differences, temp = self._differences(frame, [])
            found = self._found[site] = {"temp": temp, "on_purpose": is_on_purpose(error, self._world.modules)}
            wanted = _built(expected)
            if wanted is _UNBUILT or not isinstance(error, wanted):
                if not found["on_purpose"]:
                    raise
                found["value"] = differences.whole(type(error), None)
            if pattern is not None and not re.search(pattern, str(error)):
                found["message"] = differences.whole(str(error), None)
        else:
            self._found[site] = {"raised": False}
            raise AssertionError("it no longer raises")

    @contextmanager
    def warns(self, site: str, expected: Callable[[], Any], pattern: str) -> Iterator[None]:
        frame, wanted = sys._getframe(2), _built(expected)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            yield
        if not warned:
            self._found[site] = {"raised": False}
            raise AssertionError("it no longer warns")
        differences, temp = self._differences(frame, [])
        alike = [one for one in warned if wanted is not _UNBUILT and issubclass(one.category, wanted)]
        found = self._found[site] = {"temp": temp}
        if not alike:
            found["value"] = differences.whole(warned[0].category, None)
        if not any(re.search(pattern, str(one.message)) for one in alike or warned[:1]):
            found["message"] = differences.whole(str((alike or warned)[0].message), None)

    def without_secrets(self, failure: str) -> str:
        self._meet_modules()
        is_secret = self._sieve.secrets_in(failure) or any(secret[:12] in failure for secret in self._sieve.constants)
        return re.split(r"[:(\s]", failure)[0] if is_secret else failure

    def report(self) -> dict[str, Any]:
        """Only after the last test, since it imports the project anew."""
        names = {declared["name"] for declared in self._types if declared["origin"] != "outside"}
        names.update(_named(self._found))
        names -= {declared["name"] for declared in self._types if declared["origin"] == "outside"}
        sources = [{"path": path, "module": module, "script": False} for module, path in self._loaded.items()]
        # As it ends, pytest takes the folders of its `pythonpath` setting off the path again.
        for module, path in self._loaded.items():
            depth = module.count(".") + 1 + path.endswith("/__init__.py")
            if (root := os.path.join(self._project, *path.split("/")[:-depth])) not in sys.path:
                sys.path.insert(0, root)
        catalog = survey(Modules(self._project, sources, False), sorted(names)) if self._found else {}
        return {"sites": self._found, "types": self._types, "catalog": catalog}

    def _differences(self, frame: Any, own: list[str]) -> tuple[Differences, str]:
        self._meet_modules()
        self._sieve.test = _text_of(frame.f_code.co_filename)
        variables = {name: value for name, value in frame.f_locals.items() if name not in (*own, "self")}
        return Differences(self._world, variables), str(frame.f_locals.get("tmp_path", ""))

    def _meet_modules(self) -> None:
        """With no recording, the project's modules are those that the tests have loaded from its sources."""
        prefix = os.path.join(self._project, "")
        known = len(self._loaded)
        for name, module in list(sys.modules.items()):
            file = os.path.normpath(module_file(name)) if isinstance(module, ModuleType) else ""
            path = file.removeprefix(prefix).replace(os.sep, "/")
            if name in self._loaded or path not in self._sources:
                continue
            self._loaded[name], self._world.modules[name] = path, name
        if len(self._loaded) > known:
            self._sieve.study(self._project, [sys.modules[name] for name in self._loaded if name in sys.modules])
        self._world.survey_modules(anew=True)


def _built(expected: Callable[[], Any]) -> Any:
    """The change may have broken the old value too, as a new field breaks a constructor call."""
    try:
        return expected()
    except Exception:
        return _UNBUILT


def _named(node: Any) -> Iterator[str]:
    if type(node) is dict and node.get("t") == "named":
        yield node["name"]
    elif type(node) in (dict, list):
        for part in node.values() if type(node) is dict else node:
            yield from _named(part)


def _text_of(file: str) -> str:
    with open(file, encoding="latin-1") as source:
        return source.read()

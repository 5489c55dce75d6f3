"""Says where a value differs from the expected one, so that the parts which still hold can stay as they are."""

from __future__ import annotations

from typing import Any
from unittest import mock

from testcarve_runtime.worker.literals import NoLiteralError, literal
from testcarve_runtime.world import World

_CALL = type(mock.call)
_WITHOUT_IDENTITY = (int, float, str, bytes, tuple, frozenset, type, type(None))


class Differences:
    """A difference has the new `value`, if a test can spell it.

    Where the two values have one shape, it also has `parts`, one for each part of the expected value: None if that
    holds, or else its difference. A key or keyword can be `gone`, and new ones are `added`.
    """

    def __init__(self, world: World, variables: dict[str, Any]) -> None:
        self._world = world
        self._names = {id(v): name for name, v in reversed(variables.items()) if not isinstance(v, _WITHOUT_IDENTITY)}

    def whole(self, actual: Any, name: str | None) -> dict[str, Any]:
        try:
            return {"value": self._literal(actual, name)}
        except (NoLiteralError, RecursionError):
            return {}

    def between(self, actual: Any, expected: Any, name: str | None) -> dict[str, Any]:
        found = self.whole(actual, name)
        _keep_wildcards(found.get("value"), expected)
        if type(actual) is _CALL and type(expected) is _CALL:
            if len(actual.args) == len(expected.args):
                found |= self._by_key(actual.kwargs, expected.kwargs, None)
                found["parts"][:0] = self._by_place(actual.args, expected.args, None)
        elif type(expected) is dict and isinstance(actual, dict):
            found |= self._by_key(actual, expected, name)
        elif type(expected) in (list, tuple) and isinstance(actual, type(expected)) and len(actual) == len(expected):
            found["parts"] = self._by_place(actual, expected, name)
        return found

    def _part(self, actual: Any, expected: Any, name: str | None) -> dict[str, Any] | None:
        try:
            if actual is expected or expected == actual:
                return None
        except Exception:
            pass
        return self.between(actual, expected, name)

    def _by_place(self, actual: Any, expected: Any, name: str | None) -> list[Any]:
        names = [name] * len(actual)
        if type(actual) is tuple and len(actual) == 2 and type(actual[0]) is str:  # such as a header and its value
            names[1] = actual[0]
        return [self._part(*three) for three in zip(actual, expected, names, strict=True)]

    def _by_key(self, actual: Any, expected: Any, name: str | None) -> dict[str, Any]:
        def name_of(key: Any) -> str | None:
            if name is not None and self._world.redactor.is_secret_name(name):
                return name
            return key if type(key) is str else None

        parts = [self._part(actual[k], v, name_of(k)) if k in actual else {"gone": True} for k, v in expected.items()]
        added = [[self.whole(k, None), self.whole(v, name_of(k))] for k, v in actual.items() if k not in expected]
        return {"parts": parts, "added": added}

    def _literal(self, value: Any, name: str | None) -> Any:
        if type(value) is _CALL:
            args = [literal(self._world, arg, self._names, lenient=True) for arg in value.args]
            named = [[k, literal(self._world, arg, self._names, k, lenient=True)] for k, arg in value.kwargs.items()]
            return {"t": "known", "kind": "call", "args": args, "named": named}
        if isinstance(value, list) and all(type(item) is _CALL for item in value):
            return {"t": "items", "kind": "list", "items": [self._literal(item, None) for item in value]}
        return literal(self._world, value, self._names, name)


def _keep_wildcards(node: Any, expected: Any) -> None:
    """A record is written anew as a whole, but a field that was allowed to be anything still is."""
    if type(node) is not dict or node["t"] != "instance":
        return
    for field in node["fields"]:
        old = getattr(expected, field[0], None)
        if old is mock.ANY:
            field[1] = {"t": "varying"}
        else:
            _keep_wildcards(field[1], old)

"""A switch is an attribute of a board, whose truth instrumented code tests. It is `False` while it is off.

An attribute of a constant is the cheapest thing both to compile and to test.
"""

from __future__ import annotations

from collections.abc import Callable
from sys import intern
from typing import Any

# What a board turns into when cloudpickle or dill ships its function to a process without the recorder.
_ALL_OFF = """type("Board", (), {
    "__getattr__": lambda self, name: object.__getattribute__(self, name) if name[0] == "_" else False,
})()"""


class Board:
    """Holds the switches of one function."""

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (_ALL_OFF, {})


class On:
    """Testing it makes the report, so that the code needs no call, which would be dear to compile."""

    __slots__ = ("_number", "_report")

    def __init__(self, report: Callable[[int], bool], number: int) -> None:
        self._report, self._number = report, number

    def __bool__(self) -> bool:
        return self._report(self._number)


Switches = dict[str, On | bool]


class Row(dict[int, str]):
    """The names of one kind of switch, by their number."""

    def __init__(self, letter: str) -> None:
        self._letter = letter

    def __missing__(self, number: int) -> str:
        return self.setdefault(number, intern(f"{self._letter}{number}"))

    def all_off(self, count: int) -> Switches:
        return dict.fromkeys(map(self.__getitem__, range(count)), False)

    def all_on(self, count: int, report: Callable[[int], bool]) -> Switches:
        return {self[number]: On(report, number) for number in range(count)}


BRANCHES, ROOTS = Row("b"), Row("r")

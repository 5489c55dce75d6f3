"""A switch is an item of a list, whose truth instrumented code tests. It is `False` while it is off."""

from __future__ import annotations

from collections.abc import Callable


class On:
    """Testing it makes the report, so that the code needs no call, which would be dear to compile."""

    __slots__ = ("_number", "_report")

    def __init__(self, report: Callable[[int], bool], number: int) -> None:
        self._report, self._number = report, number

    def __bool__(self) -> bool:
        return self._report(self._number)


Switches = list[On | bool]


def all_on(report: Callable[[int], bool], count: int) -> Switches:
    return [On(report, number) for number in range(count)]

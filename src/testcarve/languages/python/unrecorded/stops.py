"""Makes a call of the arguments that a debugger shows in a Python frame."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from testcarve.languages.python.borrowing import Redactor
from testcarve.languages.python.failures.literals import Literals
from testcarve.languages.python.failures.locating import Locator
from testcarve.languages.python.failures.tracebacks import Entry, Raised
from testcarve.model.trace import Call, Source, Symbol, Type

_RECEIVERS = ("self", "cls")


class Glimpse(NamedTuple):
    parameters: set[str]
    call: Call | None  # if each argument that it needs was shown as a literal
    described: list[Source | Symbol | Type]  # what the call refers to


def glimpse(
    locator: Locator, redactor: Redactor, serials: Iterator[int], path: str, line: int, shown: Mapping[str, str]
) -> Glimpse | None:
    """None outside a function. The redactor learns the secrets that lie deep in the values."""
    literals, raised = Literals(locator, redactor, serials), Raised([Entry(path, line, variables=dict(shown))])
    literals.learn(raised)
    frame = next(iter(locator.frames(raised)), None)
    if frame is None or frame.symbol is None:
        return None
    call = next(iter(literals.calls(frame)), None)
    sources = {path: locator.source(path)} | literals.sources
    parameters = {*_RECEIVERS, *(parameter.name for parameter in frame.symbol.parameters)}
    return Glimpse(parameters, call, [*sources.values(), frame.symbol, *literals.types.values()])

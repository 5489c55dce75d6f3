"""Run one test of an executed test module as pytest or unittest would, without the cost of starting either."""

from __future__ import annotations

import inspect
import io
import itertools
import logging
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import mkdtemp
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple


class Unrunnable(Exception):
    """The test was skipped, or needs something that only its real runner has. It neither passed nor failed."""


def run_test(namespace: dict[str, Any], name: str, temp: str) -> None:
    """Run `test_x` or `TestClass.test_x`. A failure propagates. Those of `pytest.fail` are no `Exception`."""
    try:
        _run(namespace, name, temp)
    except BaseException as error:
        if _is_skip(error):
            raise Unrunnable(f"{name} was skipped: {error}") from error
        raise


def _is_skip(error: BaseException) -> bool:
    unittest, pytest = sys.modules.get("unittest"), sys.modules.get("pytest")
    if unittest is not None and isinstance(error, unittest.SkipTest):
        return True
    return pytest is not None and isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception))


def _run(namespace: dict[str, Any], name: str, temp: str) -> None:
    class_name, _, test_name = name.rpartition(".")
    cls = namespace.get(class_name)
    function = getattr(cls, test_name, None) if class_name else namespace.get(test_name)
    if function is None:
        raise Unrunnable(f"the module has no test {name}")
    class_members = [vars(base) for base in reversed(cls.__mro__)] if cls else []
    marks = [mark for holder in (vars(function), *class_members, namespace) for mark in _marks(holder)]
    unittest = sys.modules.get("unittest")
    is_case = cls is not None and unittest is not None and issubclass(cls, unittest.TestCase)
    for row in _rows(marks):
        instance: Any = cls and (cls(test_name) if is_case else cls())
        with ExitStack() as cleanups:
            fixtures = _Fixtures(row, temp, cleanups)
            fixtures.define(namespace)
            for members in class_members:
                fixtures.define(members, instance)
            test = getattr(instance, test_name) if cls else function
            if not is_case:
                _set_up(namespace, cls, instance, test, cleanups)
            fixtures.start([used for mark in marks if mark.name == "usefixtures" for used in mark.args])
            if is_case:
                from .unittest_case import run_case

                run_case(instance)
            else:
                _call(test, fixtures.arguments(test))


def _call(test: Callable[..., object], arguments: dict[str, Any]) -> None:
    outcome = test(**arguments)
    if inspect.iscoroutine(outcome) or inspect.isgenerator(outcome):
        outcome.close()
        raise Unrunnable(f"{test.__name__} is a coroutine or a generator, which needs a pytest plugin")


def _set_up(namespace: dict[str, Any], cls: Any, instance: Any, test: Any, cleanups: ExitStack) -> None:
    """Run pytest's `setup_*` functions, and queue their `teardown_*`."""
    module = sys.modules.get(namespace.get("__name__", ""))
    levels: list[tuple[str, Callable[[str], Any], object]] = [("module", namespace.get, module)]
    if cls is None:
        levels.append(("function", namespace.get, test))
    else:
        levels.append(("class", lambda hook: getattr(cls, hook, None), cls))
        levels.append(("method", lambda hook: getattr(instance, hook, None), test))
    for level, find, subject in levels:
        _call_hook(find(f"setup_{level}"), subject)
        cleanups.callback(_call_hook, find(f"teardown_{level}"), subject)


def _call_hook(hook: Callable[..., object] | None, subject: object) -> None:
    if hook is not None:
        hook(*[subject][: len(inspect.signature(hook).parameters)])


def _marks(holder: Mapping[str, Any]) -> list[Any]:
    marks = holder.get("pytestmark", [])
    return list(marks) if isinstance(marks, list | tuple) else [marks]


def _check_not_skipped(marks: list[Any]) -> None:
    for mark in marks:
        if mark.name in ("skip", "skipif", "xfail"):
            conditions = mark.args or [mark.kwargs.get("condition", True)]
            if mark.name == "skip" or any(conditions):
                raise Unrunnable(f"the test is marked {mark.name}")


def _rows(marks: list[Any]) -> Iterator[dict[str, Any]]:
    """Every combination of the rows of the parametrize marks; one empty row if there are none."""
    _check_not_skipped(marks)
    tables = [_table(*mark.args, **mark.kwargs) for mark in marks if mark.name == "parametrize"]
    for rows in itertools.product(*tables):
        yield {name: value for row in rows for name, value in row.items()}


def _table(argnames: Any, argvalues: Any, indirect: object = False, *_: object, **__: object) -> list[dict[str, Any]]:
    if indirect:
        raise Unrunnable("the test is parametrized indirectly")
    is_text = isinstance(argnames, str)
    names = [name.strip() for name in argnames.split(",") if name.strip()] if is_text else argnames
    table = []
    for row in argvalues:
        if type(row).__name__ == "ParameterSet":
            _check_not_skipped(row.marks)
            values = row.values
        else:
            values = [row] if is_text and len(names) == 1 else row
        table.append(dict(zip(names, values, strict=True)))
    if not table:
        raise Unrunnable("the test is parametrized with no rows")
    return table


class _Fixtures:
    """The fixtures of one run of one test: each is made on first use, and undone by `cleanups`."""

    def __init__(self, row: dict[str, Any], temp: str, cleanups: ExitStack) -> None:
        self._values = dict(row)
        self._temp = temp
        self._cleanups = cleanups
        self._defined: dict[str, tuple[Callable[..., Any], Any]] = {}

    def define(self, members: Mapping[str, Any], instance: object = None) -> None:
        for name, member in members.items():
            # Go by type: asking a mock or a lazy proxy for an attribute would get an answer, or run code.
            if type(member).__name__ == "FixtureFunctionDefinition":  # pytest 8.4 and later
                function, options = member._fixture_function, member._fixture_function_marker
            elif type(member) is FunctionType and "_pytestfixturefunction" in vars(member):
                function, options = vars(member)["__pytest_wrapped__"].obj, vars(member)["_pytestfixturefunction"]
            else:
                continue
            self._defined[options.name or name] = function if instance is None else function.__get__(instance), options

    def start(self, used: list[str]) -> None:
        automatic = sorted(name for name, (_, options) in self._defined.items() if options.autouse)
        for name in automatic + used:
            self._get(name)

    def arguments(self, function: Callable[..., Any]) -> dict[str, Any]:
        names = [
            parameter.name
            for parameter in inspect.signature(function).parameters.values()
            if parameter.default is parameter.empty
            and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        ]
        # Each `@patch` that makes its own mock fills one leading parameter.
        patches = getattr(function, "patchings", ())
        filled = sum(
            not patch.attribute_name and patch.new is sys.modules["unittest.mock"].DEFAULT for patch in patches
        )
        return {name: self._get(name) for name in names[filled:]}

    def _get(self, name: str) -> Any:
        if name not in self._values:
            self._values[name] = self._make(name)
        return self._values[name]

    def _make(self, name: str) -> Any:
        if name not in self._defined:
            if name not in BUILT_IN:
                raise Unrunnable(f"the fixture {name} is not known")
            return BUILT_IN[name](self._temp, self._cleanups)
        # Taken out, so that a fixture which asks for its own name gets the built-in one and cannot loop.
        function, options = self._defined.pop(name)
        is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        if options.scope != "function" or options.params is not None or is_async:
            raise Unrunnable(f"the fixture {name} is shared, parametrized or asynchronous")
        value = function(**self.arguments(function))
        if not inspect.isgeneratorfunction(function):
            return value
        yielded = next(value)
        self._cleanups.callback(_finish, name, value)
        return yielded


def _finish(name: str, fixture: Generator[object]) -> None:
    for _ in fixture:
        raise RuntimeError(f"the fixture {name} yields more than once")


class _Output(NamedTuple):
    out: str
    err: str


class _Capsys:
    def __init__(self, cleanups: ExitStack) -> None:
        self._streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2)]
        cleanups.enter_context(redirect_stdout(self._streams[0]))
        cleanups.enter_context(redirect_stderr(self._streams[1]))

    def readouterr(self) -> _Output:
        output = _Output(*(stream.buffer.getvalue().decode() for stream in self._streams))
        for stream in self._streams:
            stream.seek(0)
            stream.truncate()
        return output


def _monkeypatch(temp: str, cleanups: ExitStack) -> object:
    import pytest

    return cleanups.enter_context(pytest.MonkeyPatch.context())


def _mocker(temp: str, cleanups: ExitStack) -> object:
    mocker = __import__("pytest_mock").MockerFixture(SimpleNamespace(getini=lambda name: False))
    cleanups.callback(mocker.stopall)
    return mocker


class _Log(logging.Handler):
    """As much of `caplog` as generated tests use."""

    def __init__(self, temp: str, cleanups: ExitStack) -> None:
        super().__init__()
        self.messages: list[str] = []
        self.clear = self.messages.clear
        logging.root.addHandler(self)
        cleanups.callback(logging.root.removeHandler, self)

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


BUILT_IN: dict[str, Callable[[str, ExitStack], object]] = {
    "tmp_path": lambda temp, cleanups: Path(mkdtemp(prefix="test", dir=temp)).resolve(),
    "monkeypatch": _monkeypatch,
    "mocker": _mocker,
    "caplog": _Log,
    "capsys": lambda temp, cleanups: _Capsys(cleanups),
}

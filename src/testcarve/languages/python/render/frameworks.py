"""What differs between pytest and unittest. A line that ends in a colon opens a block around the rest of the test."""

from typing import Protocol

from testcarve.languages.python.render.scope import Scope


class Framework(Protocol):
    fixtures: list[str]  # the test function's parameters so far
    error: str  # the attribute that holds the caught exception

    def compare(self, actual: str, how: str, expected: str = "") -> str:
        """`how` is ==, is, true, false, isinstance, matches or close."""

    def close_to(self, number: str) -> str | None:
        """A value that equals any number near this one, where the framework has such a thing."""

    def raises(self, error: str, pattern: str | None) -> str: ...
    def warns(self, category: str, pattern: str) -> str: ...
    def temp(self) -> list[str]: ...
    def fresh_modules(self) -> list[str]: ...
    def variable(self, name: str, value: str | None) -> list[str]: ...
    def working_folder(self, path: str) -> list[str]: ...
    def module_variable(self, name: str, value: str) -> list[str]: ...

    def patcher(self) -> str | None:
        """What patches until the test ends, where the project has such a thing. Otherwise a patch is a block."""

    def log(self, is_first: bool, is_empty: bool) -> tuple[list[str], str]:
        """Lines for just before the call, and an expression for what it logs. `is_first`: no call comes before it."""

    def output(self, streams: list[str]) -> tuple[list[str], list[str], dict[str, str]]:
        """Lines for the start and for after the call, and an expression for each of "out" and "err" asked for."""


class Pytest:
    error = "value"

    def __init__(self, scope: Scope) -> None:
        self.fixtures: list[str] = []
        self._scope = scope

    def _fixture(self, name: str) -> str:
        if name not in self.fixtures:
            self.fixtures.append(name)
        return name

    def compare(self, actual: str, how: str, expected: str = "") -> str:
        if how == "matches":
            return f"assert {self._scope.use('re:')}.fullmatch({expected}, {actual})"
        if how == "close":
            how, expected = "==", self.close_to(expected)
        forms = {"true": "{0}", "false": "not {0}", "isinstance": "isinstance({0}, {1})"}
        return "assert " + forms.get(how, f"{{0}} {how} {{1}}").format(actual, expected)

    def close_to(self, number: str) -> str:
        return f"{self._scope.use('pytest:')}.approx({number}{', nan_ok=True' if 'nan' in number else ''})"

    def raises(self, error: str, pattern: str | None) -> str:
        return f"{self._scope.use('pytest:')}.raises({error}{f', match={pattern}' if pattern else ''})"

    def warns(self, category: str, pattern: str) -> str:
        return f"{self._scope.use('pytest:')}.warns({category}, match={pattern})"

    def log(self, is_first: bool, is_empty: bool) -> tuple[list[str], str]:
        return [] if is_first else ["caplog.clear()"], f"{self._fixture('caplog')}.messages"

    def temp(self) -> list[str]:
        self._fixture("tmp_path")
        return []

    def fresh_modules(self) -> list[str]:
        self._fixture(self._scope.helper("fresh_modules"))
        return []

    def variable(self, name: str, value: str | None) -> list[str]:
        change = f"delenv({name}, raising=False)" if value is None else f"setenv({name}, {value})"
        return [f"{self._fixture('monkeypatch')}.{change}"]

    def working_folder(self, path: str) -> list[str]:
        return [f"{self._fixture('monkeypatch')}.chdir({path})"]

    def module_variable(self, name: str, value: str) -> list[str]:
        target = _owner_and_member(name, self._scope) or repr(name.replace(":", "."))
        return [f"{self._fixture('monkeypatch')}.setattr({target}, {value})"]

    def patcher(self) -> str | None:
        return f"{self._fixture('mocker')}.patch" if self._scope.style.mocker else None

    def output(self, streams: list[str]) -> tuple[list[str], list[str], dict[str, str]]:
        read = f"{self._fixture('capsys')}.readouterr()"
        if len(streams) == 1:
            return [], [], {streams[0]: f"{read}.{streams[0]}"}
        self._scope.used.add("printed")
        return [], [f"printed = {read}"], {stream: f"printed.{stream}" for stream in streams}


class Unittest:
    error = "exception"

    def __init__(self, scope: Scope) -> None:
        self.fixtures: list[str] = []
        self._scope = scope

    def compare(self, actual: str, how: str, expected: str = "") -> str:
        if how == "is" and expected == "None":
            return f"self.assertIsNone({actual})"
        if how == "matches":
            return f"self.assertTrue({self._scope.use('re:')}.fullmatch({expected}, {actual}))"
        if how == "close":
            return f"self.assertAlmostEqual({actual}, {expected}, places=5)"
        method = {"==": "Equal", "is": "Is", "true": "True", "false": "False", "isinstance": "IsInstance"}[how]
        return f"self.assert{method}({', '.join(filter(None, (actual, expected)))})"

    def close_to(self, number: str) -> None:
        return None

    def raises(self, error: str, pattern: str | None) -> str:
        return f"self.assertRaisesRegex({error}, {pattern})" if pattern else f"self.assertRaises({error})"

    def warns(self, category: str, pattern: str) -> str:
        return f"self.assertWarnsRegex({category}, {pattern})"

    def log(self, is_first: bool, is_empty: bool) -> tuple[list[str], str]:
        if is_empty:
            return ["with self.assertNoLogs(level='WARNING'):"], ""
        self._scope.used.add("logs")
        return ["with self.assertLogs(level='WARNING') as logs:"], "[record.getMessage() for record in logs.records]"

    def temp(self) -> list[str]:
        use = self._scope.use
        return [
            f"tmp_path = {use('pathlib:Path')}({use('tempfile:')}.mkdtemp()).resolve()",
            f"self.addCleanup({use('shutil:')}.rmtree, tmp_path)",
        ]

    def fresh_modules(self) -> list[str]:
        return [f"with {self._scope.helper('fresh_modules')}():"]

    def variable(self, name: str, value: str | None) -> list[str]:
        environ, patch = f"{self._scope.use('os:')}.environ", self._scope.use("unittest.mock:patch")
        if value is None:
            return [f"with {patch}.dict({environ}):", f"{environ}.pop({name}, None)"]
        return [f"with {patch}.dict({environ}, {{{name}: {value}}}):"]

    def working_folder(self, path: str) -> list[str]:
        os = self._scope.use("os:")
        return [f"self.addCleanup({os}.chdir, {os}.getcwd())", f"{os}.chdir({path})"]

    def module_variable(self, name: str, value: str) -> list[str]:
        patch, target = self._scope.use("unittest.mock:patch"), _owner_and_member(name, self._scope)
        call = f"{patch}.object({target}" if target else f"{patch}({name.replace(':', '.')!r}"
        return [f"with {call}, {value}):"]

    def patcher(self) -> None:
        return None

    def output(self, streams: list[str]) -> tuple[list[str], list[str], dict[str, str]]:
        use = self._scope.use
        self._scope.used.update(f"std{stream}" for stream in streams)
        start = [f"with {use(f'contextlib:redirect_std{s}')}({use('io:StringIO')}()) as std{s}:" for s in streams]
        return start, [], {stream: f"std{stream}.getvalue()" for stream in streams}


def _owner_and_member(name: str, scope: Scope) -> str | None:
    """Arguments for patching a variable that a dotted text would not lead to."""
    module, _, member = name.partition(":")
    return f"{scope.use(f'{module}:')}, {member!r}" if module in scope.hidden_modules else None


FRAMEWORKS: dict[str, type[Pytest] | type[Unittest]] = {"pytest": Pytest, "unittest": Unittest}

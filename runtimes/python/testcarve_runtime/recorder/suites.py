"""Makes each test of a recorded suite a flow, with its outcome. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

from testcarve_runtime.recorder.session import Session, printable, replace

_PLUGIN = "_testcarve_flows"
_UNITTEST_OUTCOMES = {
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


class Suites:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._outcome = "passed"

    def _start(self, test: str) -> None:
        self._session.test, self._outcome = printable(self._session.redactor.text(test)), "passed"

    def _note(self, outcome: str) -> None:
        if self._outcome != "failed":
            self._outcome = outcome

    def _finish(self) -> None:
        test, self._session.test = self._session.test, None
        if test is not None:
            flow = {"r": "flow", "id": f"test:{test}", "kind": "test", "label": test, "outcome": self._outcome}
            self._session.write(flow)

    def join_pytest(self, config: Any) -> bool:
        """As one of pytest's own plugins, it needs no variable that a child without the recorder would trip over."""
        if not hasattr(config, "default_plugins"):
            return False
        safely = self._session.safely
        plugin: Any = ModuleType(_PLUGIN, __doc__)
        plugin.pytest_runtest_logstart = lambda nodeid: safely(self._start, nodeid)
        plugin.pytest_runtest_logreport = lambda report: None if report.passed else safely(self._note, report.outcome)
        plugin.pytest_runtest_logfinish = lambda: safely(self._finish)
        sys.modules[_PLUGIN] = plugin
        self._session.undo.append(lambda: sys.modules.pop(_PLUGIN, None))
        replace(self._session, config, "default_plugins", (*config.default_plugins, _PLUGIN))
        return True

    def join_unittest(self, module: Any) -> bool:
        if not hasattr(module, "TestResult"):
            return False

        def before(method: str, action: Callable[..., None]) -> None:
            original = getattr(module.TestResult, method)

            @wraps(original)
            def wrapper(result: Any, *args: Any, **named: Any) -> Any:
                self._session.safely(action, *args, *named.values())
                return original(result, *args, **named)

            replace(self._session, module.TestResult, method, wrapper)

        before("startTest", lambda test: self._start(test.id()))
        before("stopTest", lambda test: self._finish())
        before("addSubTest", lambda test, subtest, error: self._note("failed") if error else None)
        for method, outcome in _UNITTEST_OUTCOMES.items():
            before(method, lambda *_, outcome=outcome: self._note(outcome))
        return True

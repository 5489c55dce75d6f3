"""Makes each test of a recorded suite a flow, with its outcome. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from testcarve_runtime.recorder.session import Session, printable

_PLUGIN = "_testcarve_flows"
_UNITTEST_OUTCOMES = {"addFailure": "failed", "addError": "failed", "addSkip": "skipped"}


class Suites:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._outcome = "passed"
        self.waiting = {"_pytest.config": self._join_pytest, "unittest.result": self._join_unittest}

    def join_loaded_runners(self) -> None:
        for name, join in list(self.waiting.items()):
            if name in sys.modules and join(sys.modules[name]):
                del self.waiting[name]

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

    def _join_pytest(self, config: Any) -> bool:
        """As one of pytest's own plugins, it needs no variable that a child without the recorder would trip over."""
        if not hasattr(config, "default_plugins"):
            return False
        safely = self._session.safely
        plugin: Any = ModuleType(_PLUGIN, __doc__)
        plugin.pytest_runtest_logstart = lambda nodeid: safely(self._start, nodeid)
        plugin.pytest_runtest_logreport = lambda report: None if report.passed else safely(self._note, report.outcome)
        plugin.pytest_runtest_logfinish = lambda: safely(self._finish)
        sys.modules[_PLUGIN] = plugin
        config.default_plugins += (_PLUGIN,)
        return True

    def _join_unittest(self, module: Any) -> bool:
        if not hasattr(module, "TestResult"):
            return False

        def after(method: str, action: Callable[..., None]) -> None:
            original = getattr(module.TestResult, method)

            def wrapper(result: Any, test: Any, *rest: Any) -> Any:
                self._session.safely(action, test, *rest)
                return original(result, test, *rest)

            setattr(module.TestResult, method, wrapper)

        after("startTest", lambda test: self._start(test.id()))
        after("stopTest", lambda test: self._finish())
        after("addSubTest", lambda test, subtest, error: self._note("failed") if error else None)
        for method, outcome in _UNITTEST_OUTCOMES.items():
            after(method, lambda test, detail, outcome=outcome: self._note(outcome))
        return True

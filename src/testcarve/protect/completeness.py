"""Whether the stored results amount to a complete and current run of the suite."""

from collections.abc import Mapping, Sequence

from testcarve.model.protection import Code
from testcarve.model.suite import KnownTest, Run

_IN_PART = "only a part of the suite has been run"
_CUT_SHORT = ("cancelled", "timed-out", "infrastructure-error")


def why_incomplete(
    tests: Mapping[str, KnownTest], runs: Sequence[Run], code: Code, has_changed: bool, is_listed: bool
) -> str:
    """Empty if they do. `is_listed` says that the runner, with no arguments, would find no further test."""
    if not runs:
        return "the suite has not been run"
    if has_changed or any(test.due for test in tests.values()):
        return "the project has changed since the suite last ran"
    if not all(test.run for test in tests.values()):
        return _IN_PART
    if unfinished := next((id for id, test in tests.items() if test.result.status in _CUT_SHORT), ""):
        return f"{unfinished} did not run to its end"
    if is_listed or runs[-1].kind == "full":
        return ""
    if runs[-1].ending in ("broken", "cancelled"):
        return "the last run was cut short"
    if not code.tests and not tests:
        return ""
    has_run_all = any(run.kind == "full" for run in runs)
    if has_run_all and set(map(code.written_as, tests)).issuperset(code.tests):
        return ""
    return _IN_PART

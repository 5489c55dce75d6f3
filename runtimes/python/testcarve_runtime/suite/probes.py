"""A probe reports that its function was entered, and then costs next to nothing until it is armed again."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from testcarve_runtime.codes import identity
from testcarve_runtime.switches import Board

_TOOL_IDS = (4, 3)  # those that sys.monitoring has promised to no one


class Probe(Board):
    """`armed` is False, or an object whose truth is tested on entry."""

    def __init__(self, place: str) -> None:
        self.node = f"call:{place}"
        self.place = place
        self.armed: object = False
        self.trigger: object = True
        self.code: CodeType
        self.original: CodeType
        self.statement = ""  # the import-time statement that entered it last, and how often
        self.entries = 0


Report = Callable[[Probe, FrameType | None], None]  # with the frame of the caller


class Probes:
    """CPython 3.10 has only the profiler's hook, which is called for every function."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.by_code: dict[int, Probe] = {}
        self._fired: list[Probe] = []
        self._listen()

    def _listen(self) -> None:
        import threading

        by_code, report = self.by_code, self._report

        def profile(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and (probe := by_code.get(identity(frame.f_code))) and probe.armed:
                report(probe, frame.f_back)

        self._profile = profile
        sys.setprofile(profile)
        threading.setprofile(profile)

    def is_intact(self) -> bool:
        """Whether it has heard every entry since it was last asked."""
        intact = sys.getprofile() is self._profile
        if sys.getprofile() is None:
            sys.setprofile(self._profile)
        return intact

    def attach(self, code: CodeType, constants: list[Any], place: str) -> CodeType:
        """The code to run in the place of `code`, which has these constants."""
        probe = Probe(place)
        probe.original, probe.code = code, self._probed(code, constants, probe)
        self.by_code[identity(probe.code)] = probe
        self.arm(probe)
        return probe.code

    def _probed(self, code: CodeType, constants: list[Any], probe: Probe) -> CodeType:
        return code.replace(co_consts=tuple(constants))

    def arm(self, probe: Probe) -> None:
        probe.armed = probe.trigger

    def arm_all(self) -> None:
        fired = self._fired
        while fired:
            probe = fired.pop()
            probe.armed = probe.trigger

    def disarm(self, probe: Probe) -> None:
        probe.armed = False
        self._fired.append(probe)


class _Trigger:
    __slots__ = ("_probe", "_report")

    def __init__(self, probe: Probe, report: Report) -> None:
        self._probe, self._report = probe, report

    def __bool__(self) -> bool:
        try:
            caller = _getframe(2)  # asking for the function's own frame would make an object of it
        except ValueError:
            caller = None
        self._report(self._probe, caller)
        return False


class _PrologueProbes(Probes):
    def _listen(self) -> None:
        from testcarve_runtime.suite.prologue import with_prologue

        self._with_prologue = with_prologue

    def is_intact(self) -> bool:
        return True

    def _probed(self, code: CodeType, constants: list[Any], probe: Probe) -> CodeType:
        probe.trigger = _Trigger(probe, self._report)
        return self._with_prologue(code, constants, probe, "armed")


class _MonitoringProbes(Probes):
    def _listen(self) -> None:
        monitoring: Any = vars(sys)["monitoring"]
        by_code, report = self.by_code, self._report
        self._tool = next(tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None)
        self._set_events, self._event = monitoring.set_local_events, monitoring.events.PY_START

        def started(code: CodeType, _: int) -> None:
            report(by_code[identity(code)], _getframe(1).f_back)

        monitoring.use_tool_id(self._tool, "testcarve")
        monitoring.register_callback(self._tool, self._event, started)

    def is_intact(self) -> bool:
        return True

    def arm(self, probe: Probe) -> None:
        self._set_events(self._tool, probe.code, self._event)

    def arm_all(self) -> None:
        while self._fired:
            self.arm(self._fired.pop())

    def disarm(self, probe: Probe) -> None:
        self._set_events(self._tool, probe.code, 0)
        self._fired.append(probe)


_getframe = sys._getframe


def probes_for_this_python(report: Report) -> Probes:
    return {10: Probes, 11: _PrologueProbes}.get(sys.version_info.minor, _MonitoringProbes)(report)

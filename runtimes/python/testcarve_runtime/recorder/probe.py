"""One function's probe: it counts the calls, and decides which ones are written down.

A function starts armed, and its calls are recorded until they have used up its allowance.
After that it counts, and watches the branches not yet taken. When one of those fires,
the frames on the stack are recorded late, and armed again for a few calls.
"""

from __future__ import annotations

from itertools import repeat
from sys import _getframe, exc_info
from types import FrameType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.codes import identity
from testcarve_runtime.recorder.calls import OpenCall, find_function, is_state
from testcarve_runtime.recorder.counting import FIRST_STEP, LAST_STEP
from testcarve_runtime.recorder.sampling import CALL_COST, Allowance, economise
from testcarve_runtime.recorder.sites import SiteProbe
from testcarve_runtime.recorder.twins import Twins
from testcarve_runtime.switches import BRANCHES, ROOTS, Switches

if TYPE_CHECKING:
    from testcarve_runtime.recorder.loading import LoadedFile
    from testcarve_runtime.recorder.session import Session
    from testcarve_runtime.secret_constants import Route

_LATE_INNERMOST, _LATE_OUTERMOST = 2, 3  # public frames at each end of the stack
_MOST_STATE = 12
_CALLS_BETWEEN_OUTERMOST = 200
_NO_LATE_CALL = (0, 0, 0)
_TRACEBACK = BaseException.__dict__["__traceback__"].__get__

# What a probe turns into when cloudpickle or dill ships its function to a process without the recorder.
_INERT = """type("Probe", (), {
    "pending": None, "errors": (), "overflow": (),
    "tick": __import__("itertools").repeat(None), "step": type("Step", (), {"next": property(lambda s: s)})(),
    "__getattr__": lambda self, name: object.__getattribute__(self, name) if name[0] == "_" else
        lambda *args: args[-1] if args else None,
})()"""


class Probe(SiteProbe):
    # The fastest kind of attribute for instrumented code to read.
    __slots__ = ("open", "pending", "step", "tick")

    errors = Exception
    overflow = RecursionError

    def __init__(self, session: Session, file: LoadedFile, position: tuple[int, int], facts: dict[str, Any]) -> None:
        super().__init__(session, file.module, facts)
        self.file = file
        self.id = f"{file.path}::{facts['name']}{facts['suffix']}"
        self.role: str = facts["role"]
        self.twins = Twins(self, position)
        self._switches.update(BRANCHES.all_off(len(facts["branches"])))
        self._all_on: Switches = {}
        self.step: Any = FIRST_STEP
        self.tick: Any = repeat(None, 0)
        self.seen: set[int] = set()
        self.armed = True
        self.open: dict[int, OpenCall] = {}
        self._allowance = Allowance(facts["called_as"], session.settings["armed"].get(self.id, ()))
        self._can_be_late = not self._allowance.is_private and not facts["reads_locals"]
        self._counted = 0
        self._recorded = 0
        self._outermost_until = 0  # the count up to which a disarmed function still records its outermost calls
        self._has_defaults = any(has and "rest" not in kind for _, kind, has in facts["parameters"])
        self._declared = False
        self._errors: set[int] = set()
        self._last_late = _NO_LATE_CALL  # its frame, the count of calls at the time, and its id
        self._state: list[str] | None = None
        self.result_name: str | None = None  # if it hands over a secret, or is the setter of one
        self.secrets_read: list[tuple[str, Route]] = []
        self.meets_secrets = False  # as a setter, or by reading them

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (_INERT, {})

    def start_afresh(self) -> None:
        self._outermost_until -= self._counted
        self._declared, self._counted, self.step, self.tick = False, 0, FIRST_STEP, repeat(None, 0)
        self._last_late = _NO_LATE_CALL
        self.twins.start_afresh()
        self.open.clear()
        self.pending.clear()

    def hush(self) -> None:
        """The stack is nearly full, and a probe must not be what overflows it. The next recorded call wakes them."""
        for root in range(self.facts["roots"]):
            self._switches[ROOTS[root]] = False
        for branch in self.seen:
            self._switches[BRANCHES[branch]] = False

    def retire(self) -> None:
        """For the frames that outlive the recording."""
        self.armed = False
        self._switches.update(dict.fromkeys(self._switches, False))
        self.open.clear()

    def wake(self, root: int) -> None:
        super().wake(root)
        self.twins.watch(root)

    def total(self) -> int:
        return self._counted + self.step.number - self.tick.__length_hint__()  # type: ignore[no-any-return]

    # Called by instrumented code.

    def enter(self) -> None:
        self._counted += 1
        if self.armed:
            self.session.safely(self._begin, _getframe(1))
        elif self._counted <= self._outermost_until:
            caller = (frame := _getframe(1)).f_back
            if caller is None or identity(caller.f_globals) not in self.session.namespaces:
                self.session.safely(self._begin_if_outermost, frame)
        elif self._counted >= self.twins.due:
            self.session.safely(self.twins.quieten, _getframe(1), self._counted)

    def refill(self) -> None:
        more = max(1000, self._counted // 16)
        self._counted += 1 + more - self.tick.__length_hint__()
        self.tick = repeat(None, more)
        self._take_stock(more)

    def start_over(self) -> None:
        if self.step is LAST_STEP:  # or another thread has got here first
            self.step, self._counted = FIRST_STEP, self._counted + LAST_STEP.number
        self._counted += 1
        self._take_stock(LAST_STEP.number)

    def _take_stock(self, calls: int) -> None:
        self.session.counted += calls
        self.session.safely(self.session.save_counts)
        if self.twins.is_review_due(self._counted):
            self.session.safely(self.twins.review, self._counted)

    def _hit(self, branch: int) -> bool:
        self._switches[BRANCHES[branch]] = False
        if self.open or branch not in self.seen:
            self.session.safely(self._note_branch, _getframe(2), branch)
        return False

    def back(self, value: Any) -> Any:
        if self.open and (call := self.open.get(identity(_getframe(1)))):
            self.session.safely(call.take, "result", value)
        return value

    def yielded(self, value: Any) -> Any:
        if self.open and (call := self.open.get(identity(_getframe(1)))):
            self.session.safely(call.take_item, "yielded", value)
            call.in_block = "with" in self.facts["drive"]
        return value

    def sent(self, value: Any) -> Any:
        if self.open and (call := self.open.get(identity(_getframe(1)))):
            call.in_block = False
            if value is not None:
                self.session.safely(call.take_item, "sent", value)
        return value

    def delegates(self, source: Any) -> Any:
        if self.open and (call := self.open.get(identity(_getframe(1)))):
            call.record["yielded"] = [{"t": "cut", "reason": "delegated"}]
        return source

    def leave(self) -> None:
        if self.open or self.pending or exc_info()[1] is not None:
            self.session.safely(self._unwind, _getframe(1))

    def finish(self, value: Any) -> Any:
        """`back` and `leave` in one, where nothing of the function runs between them."""
        if self.open or self.pending:
            self.session.safely(self._return, _getframe(1), value)
        return value

    def raised(self) -> None:
        if self.pending or identity(exc_info()[0]) not in self._errors:
            self.session.safely(self._unwind, _getframe(1))

    # Recording a call.

    def _begin(self, frame: FrameType) -> None:
        session = self.session
        if session.is_full():
            self._disarm()
            return
        call = self._describe(frame, session.nearest_call(frame.f_back))
        call.take_inputs(frame)
        self.open[identity(frame)] = session.open[identity(frame)] = call
        if self.facts["drive"] == "await":
            call.task_token = session.task_call.set(call)
        self._all_on = self._all_on or BRANCHES.all_on(len(self.facts["branches"]), self._hit)
        self._switches.update(self._all_on)
        self.wake_sites()
        self.wake_dormant()
        self._recorded += 1
        self._allowance.note_call()
        self._charge(call, CALL_COST)
        session.trace.forget_new_secrets()  # the call may never end

    def _begin_if_outermost(self, frame: FrameType) -> None:
        if _below(self.session, frame.f_back, None, enough=1)[0] == 0:
            self._begin(frame)
            self._disarm()

    def _describe(self, frame: FrameType, parent: OpenCall | None) -> OpenCall:
        session = self.session
        depth, importing = _below(session, frame.f_back, parent)
        if self._recorded == 0:
            self._find_secrets(frame)
        if not importing and (parent is None or self._recorded == 0) and session.world.survey_modules():
            session.look_for_secrets()
        self.declare()
        call = OpenCall(self, frame, parent, self._allowance.room(depth, session.spent))
        call.depth = depth
        economise(call, session.spent)
        call.record["flow"] = parent.record["flow"] if parent else session.flow()
        if depth == 0:
            call.record["outermost"] = True
        if importing:
            call.record["importing"] = True
        return call

    def _find_secrets(self, frame: FrameType) -> None:
        """Once for each function, so that its calls have only a flag to test."""
        session, member = self.session, self.facts["name"].rpartition(".")[2]
        session.look_for_secrets()
        self.result_name = session.redactor.name_of_result(member, self.role in ("getter", "setter"))
        self.secrets_read = session.constants.read_by(frame.f_code, but=self.state_names(frame.f_globals))
        self.meets_secrets = bool(self.secrets_read or (self.result_name and self.role == "setter"))

    def _charge(self, call: OpenCall, extra: int = 0) -> None:
        session = self.session
        cost, call.cost = call.cost + extra, 0
        session.spent += cost
        self._allowance.charge(cost, call.depth, session.spent)
        if self.armed and self._allowance.is_spent(session.spent) and not self._allowance.is_waiting(self._counted):
            self._disarm()

    def _disarm(self) -> None:
        self.armed = False
        goes_on = self._allowance.has_room_for_outermost() and not self.session.stopped
        self._outermost_until = self._counted + _CALLS_BETWEEN_OUTERMOST if goes_on else 0
        self.twins.postpone(self._counted)
        self.session.world.lapsed.add(f"{self.file.module}:{self.facts['name'].rpartition('.')[0]}")

    def _return(self, frame: FrameType, value: Any) -> None:
        if call := self.open.get(identity(frame)):
            call.take("result", value)
        self._end(frame, None)

    def _unwind(self, frame: FrameType) -> None:
        error = exc_info()[1]
        trace = None if error is None else _TRACEBACK(error)
        self._end(frame, error if trace is not None and trace.tb_frame is frame else None)  # else it is a caller's

    def _end(self, frame: FrameType, error: BaseException | None) -> None:
        if self.pending:
            self.abandon_questions(frame, error)
        is_new_error = issubclass(type(error), Exception) and identity(type(error)) not in self._errors
        if is_new_error:
            self._errors.add(identity(type(error)))
        call = self.open.pop(identity(frame), None)
        if call is None:
            if is_new_error and not self.session.is_full():
                self._record_late(frame, [], error)
            return
        self.session.open.pop(identity(frame), None)
        call.ended = True
        if call.task_token is not None and self.session.task_call.get() is call:
            self.session.task_call.set(call.parent)
        if self.open:  # an outer call of the same function has yet to see its own branches
            self._switches.update(self._all_on)
        wanted = self._allowance.wanted
        if wanted and self._allowance.is_spent(self.session.spent) and wanted.isdisjoint(call.novel):
            if call.parent is not None:
                call.parent.effects += call.effects
            return
        wanted.difference_update(call.novel)
        call.take_outcome(frame, error)
        call.write()
        self._charge(call)
        self.session.save_counts()

    # Branches.

    def _note_branch(self, frame: FrameType, branch: int) -> None:
        while frame.f_back is not None and identity(frame.f_code) not in self.session.probe_by_code:
            frame = frame.f_back  # a comprehension
        if call := self.open.get(identity(frame)):
            call.branches.add(branch)
            if call.in_block:
                call.take_thrown(exc_info()[1])
        if branch not in self.seen:
            self.seen.add(branch)
            self.twins.note_new_branch()
            self.declare()
            if not self.session.is_full():
                self._note_novelty(frame, f"{self.id}@{branch}")

    def _note_novelty(self, top: FrameType, branch: str) -> None:
        session = self.session
        unrecorded, late = [], []
        frame: FrameType | None = top
        while frame is not None:
            if probe := session.probe_by_code.get(identity(frame.f_code)):
                if call := probe.open.get(identity(frame)):
                    call.novel.append(branch)
                elif probe.is_recorded_late(frame):
                    late.append(probe._last_late[2])
                elif probe._can_be_late:
                    unrecorded.append((probe, frame))
            frame = frame.f_back
        session.write({"r": "reached", "branch": branch} | ({"within": late} if late else {}))
        if (exchange := session.request.get()) is not None:
            exchange.note_branch(branch)
        del unrecorded[_LATE_INNERMOST:-_LATE_OUTERMOST]
        for probe, frame in unrecorded:
            probe._record_late(frame, [branch], None)

    def is_recorded_late(self, frame: FrameType) -> bool:
        """Frames reuse addresses, so only the count shows a new call. An older closure may have stopped counting."""
        is_counting = not (self.role == "closure" and self.twins.has_lost_count)
        return is_counting and self._last_late[:2] == (identity(frame), self.total())

    def _record_late(self, frame: FrameType, novel: list[str], error: BaseException | None) -> None:
        """Its arguments may have changed by now, and its result will not be seen. Verification sorts that out."""
        if not self._can_be_late:
            return
        self._allowance.give_second_wind()
        call = self._describe(frame, self.session.nearest_call(frame.f_back))
        call.record["quality"] = "late"
        call.novel = novel
        call.take_inputs(frame, late=True)
        if error is not None:
            call.take_error(error)
        call.write()
        self.session.late.pop(self._last_late[0], None)
        self._last_late = identity(frame), self.total(), call.record["id"]
        if error is None:
            self.session.late[identity(frame)] = call
            self.wake_dormant()
        self.session.spent += call.cost + CALL_COST
        self.twins.count_again()
        if not self.armed and call.depth < 2:
            self.armed = True
            self.twins.rouse()

    # Facts about the function.

    def declare(self) -> None:
        if not self._declared:
            self._declared = True
            self.session.write(self.file.describe(self))

    def defaults(self, frame: FrameType) -> dict[str, Any]:
        function = self.function(frame) if self._has_defaults else None
        if function is None:
            return {}
        ordered = [name for name, kind, has in self.facts["parameters"] if has and kind in ("positional", "either")]
        return dict(zip(ordered, function.__defaults__ or (), strict=False)) | (function.__kwdefaults__ or {})

    def function(self, frame: FrameType) -> Any:
        by_code = self.session.probe_by_code
        return find_function(frame.f_globals, self.facts["name"], lambda code: by_code.get(identity(code)) is self)

    def state_names(self, names: dict[str, Any]) -> list[str]:
        if self._state is None:
            local = {name for name, _, _ in self.facts["parameters"]}
            used = [name for name in self.facts["names"] if name in names and name not in local]
            kinds = {name: self.session.world.kind(type(names[name])) for name in used}
            state = [name for name, kind in kinds.items() if is_state(name, names[name], kind.origin, kind.form)]
            self._state = state[:_MOST_STATE]
        return self._state


def _below(session: Session, frame: FrameType | None, parent: OpenCall | None, enough: int = -1) -> tuple[int, bool]:
    """How many project functions are running below a frame, and whether a project module is being imported."""
    depth = 0
    while frame is not None and depth != enough:
        code = frame.f_code  # each reading of it runs the audit hooks
        if parent is not None and code is parent.code:
            break
        if identity(code) in session.probe_by_code:
            depth += 1
        elif code.co_name == "<module>" and not session.sources.get(code.co_filename, _SCRIPT)["script"]:
            return depth + 2, True
        frame = frame.f_back
    return (depth + parent.depth + 1, "importing" in parent.record) if parent else (depth, False)


_SCRIPT = {"script": True}

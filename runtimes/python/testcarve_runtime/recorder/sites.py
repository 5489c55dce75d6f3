"""The probes at call sites, which record what a function asks of foreign objects and of the outside.

Each returns the value that it was given. A question is opened by `owner` or `callee`, gains its arguments, and is
closed by `done`, or by the exception that reaches the frame.
"""

from __future__ import annotations

import sys
from functools import partial
from sys import _getframe
from types import CoroutineType, FrameType, FunctionType, GeneratorType, MethodType
from typing import TYPE_CHECKING, Any

from testcarve_runtime.codes import identity
from testcarve_runtime.recorder import files
from testcarve_runtime.recorder.calls import MOST_EFFECTS, OpenCall
from testcarve_runtime.recorder.listening import has_returned, listen
from testcarve_runtime.recorder.outside import ARGUMENT_PARSERS, PATH_QUESTIONS
from testcarve_runtime.recorder.probing import Site
from testcarve_runtime.snapshot import Snapshot
from testcarve_runtime.switches import ROOTS, Board, Switches

if TYPE_CHECKING:
    from testcarve_runtime.recorder.session import Session

_TRIES = 3  # evaluations without an effect, after which a root stops being watched
_ROOM = 2000
_EFFECT_COST = 10


class Question:
    def __init__(self, call: OpenCall, site: Site, effect: dict[str, Any]) -> None:
        self.call, self.site, self.effect = call, site, effect
        self.given = 0
        self.held: list[Any] | None = None  # arguments of a library call that may turn out to reach outside
        self.of_cookies = False

    def name(self) -> str | None:
        """What the answer goes by, which may show it to be a secret: the prompt, the key looked up, or the member."""
        if self.site.kind == "system" and (asked_for := self._asked_for()):
            return asked_for
        keys = [arg for arg in self.effect.get("args", ())[:1] if type(arg) is str and len(arg) < 60]
        if self.of_cookies:
            return "secret"
        is_lookup = self.site.access == "index" or self.site.member.startswith("get")
        if keys and is_lookup and "/" not in keys[0]:
            is_named = self.call.probe.session.redactor.is_secret_name(self.site.member)  # as in `get_secret("db")`
            return self.site.member if is_named else keys[0]
        return self.site.member or self.site.target or None

    def _asked_for(self) -> str | None:
        target, prompt = self.site.target, next(iter(self.effect.get("args", ())), None)
        if target == "builtins.input" and type(prompt) is str:
            return self.call.probe.session.redactor.name_of_answer(prompt)
        return "password" if target.endswith("getpass") else None


class SiteProbe:
    def __init__(self, session: Session, module: str, facts: dict[str, Any]) -> None:
        self._module = module
        self.session = session
        self.facts = facts
        self.board = Board()
        self._switches: Switches = vars(self.board)
        self._switches.update(ROOTS.all_off(facts["roots"]))  # until its first recorded call
        self._all_live: Switches = {}
        self.pending: dict[tuple[int, int], Question] = {}
        self.effectful: set[int] = set()
        self._tries = [_TRIES] * facts["roots"]
        self._sites = facts["sites"]
        self._foreign = session.world.foreign

    def wake_sites(self) -> None:
        self._all_live = self._all_live or ROOTS.all_on(len(self._tries), self._site)
        self._switches.update(self._all_live)
        self._tries[:] = [_TRIES] * len(self._tries)

    def wake(self, root: int) -> None:
        self._switches[ROOTS[root]], self._tries[root] = self._all_live[ROOTS[root]], _TRIES

    def wake_dormant(self) -> None:
        while self.session.dormant:
            probe, root = self.session.dormant.pop()
            probe.wake(root)

    def telling_roots(self, dormant_too: bool) -> frozenset[int]:
        """Those that have had an effect, or surely will."""
        telling = self.effectful | {site[0] for site in self._sites if site[3]}
        return frozenset(root for root in telling if dormant_too or self._switches[ROOTS[root]] is not False)

    def untried_roots(self) -> set[int]:
        return {root for root, tries in enumerate(self._tries) if tries == _TRIES}

    def _site(self, root: int) -> bool:
        self._tries[root] -= 1
        if self._tries[root] <= 0:
            self._switches[ROOTS[root]] = False
            if root in self.effectful:
                self.session.dormant.append((self, root))
        return True

    def owner(self, number: int, value: Any) -> Any:
        if identity(value) in self._foreign or self._sites[number][2] in _TELLING_MEMBERS:
            self.session.safely(self._ask_object, _getframe(1), number, value)
        return value

    def callee(self, number: int, value: Any) -> Any:
        if self._sites[number][4] or self.pending or identity(value) in self._foreign or type(value) in _WRAPPERS:
            self.session.safely(self._ask_function, _getframe(1), number, value)
        return value

    def argument(self, number: int, value: Any) -> Any:
        if self.pending and (question := self.pending.get((number, identity(_getframe(1))))):
            self.session.safely(self._add_argument, question, value)
        return value

    def done(self, number: int, value: Any) -> Any:
        if self.pending and (question := self.pending.pop((number, identity(_getframe(1))), None)):
            self.session.safely(self._answer, question, value)
        return value

    def caught(self) -> None:
        self.session.safely(self.abandon_questions, _getframe(1), sys.exc_info()[1])

    def arguments(self, number: int, value: Any) -> Any:
        self.session.safely(self._note_arguments, _getframe(1), number)
        return value

    def iterate(self, number: int, value: Any) -> Any:
        is_watched = identity(value) in self._foreign or value is sys.stdin
        if is_watched and (see := self.session.safely(self._follow, _getframe(1), number, value)):
            return map(see, value)
        return value

    def consume(self, number: int, value: Any) -> Any:
        if type(value) is GeneratorType and (see := self.session.safely(self._follow, _getframe(1), number, value)):
            return map(see, value)
        return value

    def lend(self, number: int, value: Any) -> Any:
        if identity(value) in self._foreign and type(value) is FunctionType:
            self.session.safely(self._listen, _getframe(1), number, value)
        return value

    def _open(self, frame: FrameType, number: int, grows: bool = False, **effect: Any) -> Question | None:
        """An answer that `grows` is only complete when its call ends, which is not seen of a late one."""
        site = Site(*self._sites[number])
        self.effectful.add(site.root)
        call = self.session.nearest_call(frame) if grows else self.session.asking_call(frame)
        if call is None or not _has_room(call, call.most_questions if "on" in effect else MOST_EFFECTS):
            return None
        self.wake(site.root)
        effect = {"at": next(self.session.ticks), "access": site.access, "awaited": site.awaited} | effect
        call.effects.append(effect)
        return Question(call, site, effect)

    def _await_answer(self, frame: FrameType, number: int, **effect: Any) -> None:
        if question := self._open(frame, number, **effect):
            self.pending[number, identity(frame)] = question

    def _ask_object(self, frame: FrameType, number: int, value: Any) -> None:
        member = self._sites[number][2]
        if member in ARGUMENT_PARSERS:
            self._note_arguments(frame, number)
        elif member in PATH_QUESTIONS and files.is_path(value):
            if call := self.session.asking_call(frame):
                self.effectful.add(self._sites[number][0])
                self.wake(self._sites[number][0])
                files.note(call, value, "look")
        elif serial := self.session.world.foreign_serial(value):
            self._await_answer(frame, number, kind="object", on=serial, member=member)
            if question := self.pending.get((number, identity(frame))):
                question.of_cookies = "Cookie" in self.session.world.kind(type(value)).name

    def _ask_function(self, frame: FrameType, number: int, value: Any) -> None:
        site, world = Site(*self._sites[number]), self.session.world
        if question := self.pending.get((number, identity(frame))):
            # An outside class may extend one of the project's, whose methods are recorded as calls.
            if type(value) is MethodType and world.symbol_of(getattr(value.__func__, "__code__", None)):  # type: ignore[arg-type]
                question.call.effects.remove(self.pending.pop((number, identity(frame))).effect)
            return
        while type(value) is partial:
            value = value.func
        if site.kind == "file":
            if call := self.session.asking_call(frame):
                self.effectful.add(site.root)
                self.wake(site.root)
                self.pending[number, identity(frame)] = Question(call, site, {})
        elif site.kind:
            self._await_answer(frame, number, kind=site.kind, member=site.member, **self._target(site))
        elif serial := world.foreign_serial(value):
            self._await_answer(frame, number, kind="object", on=serial)
        elif type(value) is MethodType and (serial := world.foreign_serial(value.__self__)):
            self._await_answer(frame, number, kind="object", on=serial, member=value.__name__)
        elif site.target and self._is_library(site.target) and (call := self.session.asking_call(frame)):
            question = self.pending[number, identity(frame)] = Question(call, site, {"at": next(self.session.ticks)})
            question.held = []

    def _target(self, site: Site) -> dict[str, str]:
        return {"target": site.target, "via": site.via and f"{self._module}.{site.via}"}

    def _is_library(self, target: str) -> bool:
        package = target.partition(".")[0]
        return package in sys.modules and self.session.world.place(package)[1] == "library"

    def _add_argument(self, question: Question, value: Any) -> None:
        if question.held is not None:
            question.held.append(value)
            return
        keyword = question.site.arguments[question.given]
        question.given += 1
        if question.site.kind == "file":
            files.note(question.call, value, "look")
            return
        snapshot = Snapshot(self.session.world, _ROOM, reach=0)
        effect = question.effect
        if keyword == "*" and type(value) in (list, tuple):
            effect.setdefault("args", []).extend(map(snapshot.take, value))
        elif keyword == "**" and type(value) is dict:
            effect.setdefault("named", []).extend(snapshot.pairs(value.items()))
        elif keyword in ("", "*", "**"):
            effect.setdefault("args", []).append(snapshot.hole("not readable") if keyword else snapshot.take(value))
        else:
            effect.setdefault("named", []).append([keyword, snapshot.take(value, keyword)])
        question.call.cost += _ROOM - snapshot.left

    def _is_effect(self, question: Question) -> bool:
        """A library call becomes an effect if a connection or a program was started while it ran."""
        if question.held is None:
            return question.site.kind != "file"
        at, kind = self.session.last_contact
        if at < question.effect["at"] or not _has_room(question.call):
            return False
        site, held, question.held = question.site, question.held, None
        question.effect.update(self._target(site), kind=kind, awaited=site.awaited)
        for value in held:
            self._add_argument(question, value)
        question.call.effects.append(question.effect)
        self.effectful.add(site.root)
        self.wake(site.root)
        return True

    def _answer(self, question: Question, value: Any) -> None:
        if not self._is_effect(question):
            return
        if type(value) is CoroutineType and value.cr_frame is not None:
            self._await_later(question, value)
        else:
            snapshot = Snapshot(self.session.world, _ROOM)
            question.effect["answer"] = snapshot.take(value, question.name())
            question.call.cost += _EFFECT_COST + _ROOM - snapshot.left
            question.call.answered(question.effect)

    def abandon_questions(self, frame: FrameType, error: BaseException | None) -> None:
        for key in [key for key in list(self.pending) if key[1] == identity(frame)]:
            question = self.pending.pop(key)
            if error is not None and self._is_effect(question) and question.given == len(question.site.arguments):
                question.effect["raised"] = Snapshot(self.session.world, 50, reach=0).error(error)
                question.call.answered(question.effect)

    def _note_arguments(self, frame: FrameType, number: int) -> None:
        call = self.session.asking_call(frame)
        if call is not None and "sys.argv" not in call.asked:
            call.asked.add("sys.argv")
            answer = Snapshot(self.session.world, _ROOM).take(self.session.arguments())
            if question := self._open(frame, number, kind="arguments", target="sys.argv", access="get", answer=answer):
                call.answered(question.effect)

    def _follow(self, frame: FrameType, number: int, source: Any) -> Any:
        """A function for `map` that notes each item. It has returned before the next item is asked for."""
        serial = self.session.world.foreign_serial(source)
        items: list[Any] = []
        answer = {"t": "items", "kind": "list", "items": items}
        what = {"kind": "object", "on": serial} if serial else {"kind": "system", "target": "sys.stdin"}
        if not (serial or source is sys.stdin) or not self._open(frame, number, True, answer=answer, **what):
            return None

        def note(item: Any) -> None:
            snapshot = Snapshot(self.session.world, _ROOM // 10)
            items.append(snapshot.take(item) if len(items) < MOST_EFFECTS else snapshot.hole("too many"))

        def see(item: Any) -> Any:
            if len(items) <= MOST_EFFECTS:
                self.session.safely(note, item)
            return item

        return see

    def _listen(self, frame: FrameType, number: int, function: FunctionType) -> None:
        """C code is about to call this callback."""
        serial, code = self.session.world.foreign_serial(function), function.__code__
        questions: list[Question | None] = []

        def hear(callee: FrameType, event: str, value: Any) -> None:
            if event == "call":
                is_probed = callee.f_back is not None and any(key[1] == identity(callee.f_back) for key in self.pending)
                questions.append(
                    question := None if is_probed else self._open(callee, number, kind="object", on=serial)
                )
                if question:
                    snapshot = Snapshot(self.session.world, _ROOM, reach=0)
                    names = code.co_varnames[: code.co_argcount]
                    question.effect["args"] = [snapshot.take(callee.f_locals.get(name), name) for name in names]
            elif questions and (question := questions.pop()):
                self._answer(question, value)

        if serial and (call := self.session.nearest_call(frame)):
            listen(call, code, hear)

    def _await_later(self, question: Question, coroutine: Any) -> None:
        """The coroutine is going to `gather` or to a task, so the answer is what it returns there."""

        def hear(frame: FrameType, event: str, value: Any) -> None:
            if has_returned(frame, event) and "answer" not in question.effect:
                self._answer(question, value)

        question.effect["awaited"] = True
        if until := question.call.parent if question.call.is_late else question.call:
            listen(until, coroutine.cr_frame, hear)


_TELLING_MEMBERS = PATH_QUESTIONS | ARGUMENT_PARSERS
_WRAPPERS = (partial, MethodType)


def _has_room(call: OpenCall, most: int = MOST_EFFECTS) -> bool:
    if len(call.effects) >= most:
        call.record.setdefault("quality", "truncated")
    return len(call.effects) < most

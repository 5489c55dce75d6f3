"""Answers questions about what came before and inside a recorded call."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from functools import cache, cached_property

from msgspec import UNSET, Struct
from msgspec.structs import astuple, replace

from testcarve.model.evidence import Process
from testcarve.model.trace import Call, Effect
from testcarve.model.values import Closure, Foreign, Instance, Value, fingerprint, walk

Key = int | str  # an object's serial, or the name of a module-level variable
IsLiteral = Callable[[Instance | Foreign | Closure], bool]

_LOOK_BACK = 3000
_READINGS = ("environment", "clock")


def serials(thing: object) -> set[int]:
    return {part.id for part in walk(thing) if isinstance(part, Instance | Foreign | Closure)}


def direct_objects(thing: object) -> Iterator[Instance | Foreign | Closure]:
    """The objects in a value that are not merely inside other objects."""
    stack = [thing]
    while stack:
        part = stack.pop()
        if isinstance(part, Instance | Foreign | Closure):
            yield part
        elif isinstance(part, tuple | Struct):
            stack += (part if isinstance(part, tuple) else astuple(part))[::-1]


class Timeline:
    def __init__(self, process: Process, is_step: Callable[[Call], bool], made_by: Callable[[Call], set[int]]) -> None:
        """`is_step` says whether a test could make a call itself, and `made_by` which objects it would get by that."""
        self.process = process
        self._is_step = is_step
        self._children: dict[int, list[Call]] = defaultdict(list)
        versions: dict[str, set[bytes]] = defaultdict(set)
        for call in sorted(process.calls.values(), key=lambda call: call.end):
            self._children[self._level(call)].append(call)
            for name, value in call.state:
                versions[name].add(fingerprint(value))
        self.changing = {name for name, seen in versions.items() if len(seen) > 1}
        earliest = {call.symbol: call for call in sorted(process.calls.values(), key=lambda call: -call.id)}
        # Calls during which the process first ran some function or took some branch.
        self.firsts = {member.id for call in earliest.values() for member in (call, *self.ancestors(call))}
        self.firsts.update(call.id for call in process.calls.values() if call.novel)
        self._jobs = [call for call in self._children[0] if call.flow.startswith("thread:")]
        self.inputs = cache(self._inputs)
        self.mentions = cache(self._mentions)
        self.effects = cache(self._effects)
        self._made = cache(lambda number: made_by(process.calls[number]) - self._older_than(number))
        self.touched = cache(self._touched)
        self._steps_under = cache(self._steps_under_uncached)

    def _level(self, call: Call) -> int:
        """Its parent, or 0 if that was not kept."""
        return call.parent if call.parent in self.process.calls else 0

    def ancestors(self, call: Call) -> list[Call]:
        found = []
        while call.parent in self.process.calls:
            call = self.process.calls[call.parent]
            found.append(call)
        return found

    def within(self, call: Call) -> list[Call]:
        """It, and all that it set off. A thread leaves no trace of who gave it work, so there time has to decide."""
        found = [call]
        if not call.flow.startswith("thread:"):
            found += [job for job in self._jobs if call.id < job.id and job.end < call.end]
        for member in found:
            found += self._children.get(member.id, ())
        return found

    def _effects(self, number: int) -> list[Effect]:
        call = self.process.calls[number]
        effects = [effect for member in self.within(call) for effect in member.effects]
        if call.quality == "late":
            own = {effect.target for effect in effects}
            effects += [replace(e, at=call.id) for e in self._usual_readings(call.symbol) if e.target not in own]
        return sorted(effects, key=lambda effect: effect.at)

    def _usual_readings(self, symbol: str) -> list[Effect]:
        """The variables and clocks that a function's whole calls read. A late one may have read them unseen."""
        whole = (call for call in self.process.calls.values() if call.symbol == symbol and call.quality != "late")
        return list({e.target: e for call in whole for e in self.effects(call.id) if e.kind in _READINGS}.values())

    def branches(self, call: Call, replaced: Set[int] = frozenset()) -> set[str]:
        """Those that it is known to have taken, but for those under the closures that stand-ins have `replaced`.

        Unsampled calls inside it may have taken more.
        """
        members = [m for m in self.within(call) if m is call or not m.flow.startswith("thread:") or m.flow == call.flow]
        spared = {inner.symbol for m in members if m.closure in replaced for inner in self.within(m)}
        taken = {f"{m.symbol}@{n}" for m in members for n in (0, *m.branches)} | set(call.novel)
        return {branch for branch in taken if branch.rpartition("@")[0] not in spared}

    def closure_calls(self, call: Call) -> list[Effect]:
        """The calls of closures inside it, as if each had been asked of a collaborator."""
        return [
            Effect(m.id, "object", on=m.closure, args=tuple(v for _, v in m.args), answer=m.result, raised=m.raised)
            for m in sorted(self.within(call)[1:], key=lambda member: member.id)
            if m.closure
        ]

    @cached_property
    def written(self) -> set[str]:
        """The files that the process changed."""
        return {effect.target for call in self.process.calls.values() for effect in call.effects if effect.writes}

    def in_block_of(self, call: Call) -> list[Call]:
        """The calls that were made while a context manager stood suspended."""
        steps = self._steps_under(self._level(call))
        return [step for step in steps if call.id < step.id and step.end < call.end]

    def own_history(self, call: Call) -> list[Call]:
        """The calls that made its objects and changed them, however deep in other calls they were."""
        found: dict[int, Call] = {}
        wanted = list(_needed(call, lambda part: False))
        for serial in wanted:
            for step in self.calls_on(serial):
                is_nested = any(getattr(above.receiver, "id", 0) == serial for above in self.ancestors(step))
                matters = step.receiver_after is not UNSET or serial in self._made(step.id)
                if step.end < call.id and matters and not is_nested and self._is_step(step):
                    found[step.id] = step
                    wanted += _needed(step, lambda part: False).difference(wanted)
        return sorted(found.values(), key=lambda step: step.end)

    def calls_on(self, serial: int) -> list[Call]:
        return self._by_receiver.get(serial, [])

    @cached_property
    def _by_receiver(self) -> dict[int, list[Call]]:
        calls = defaultdict(list)
        for call in self.process.calls.values():
            if isinstance(call.receiver, Instance) and call.quality != "late" and not call.importing:
                calls[call.receiver.id].append(call)
        return calls

    def state(self, call: Call) -> dict[str, Value]:
        """The module-level variables that it read, as each first stood."""
        members = sorted(self.within(call), key=lambda member: -member.id)
        return {name: value for member in members for name, value in member.state}

    def _inputs(self, number: int) -> frozenset[Key]:
        call = self.process.calls[number]
        state = self.state(call)
        given = serials((call.receiver, call.args, tuple(state.values())))
        return frozenset({*given, *(state.keys() & self.changing), *([call.closure] if call.closure else [])})

    @cached_property
    def _births(self) -> dict[int, int]:
        """When each object with a whole history was first met, as the id of that call."""
        births: dict[int, int] = {}
        for call in sorted(self.process.calls.values(), key=lambda call: call.id):
            if isinstance(call.receiver, Instance) and call.receiver.whole_history and not call.importing:
                births.setdefault(call.receiver.id, call.id)
        return births

    def _older_than(self, number: int) -> set[int]:
        """A call that merely hands back such an object is not how a test should come by it."""
        return {key for key in self.touched(number) if isinstance(key, int) and self._births.get(key, number) < number}

    def _mentions(self, number: int) -> list[int]:
        call = self.process.calls[number]
        return [part.id for part in walk((call.receiver, call.args)) if isinstance(part, Instance | Foreign)]

    def _touched(self, number: int) -> frozenset[Key]:
        call = self.process.calls[number]
        return self.inputs(number) | serials((call.result, call.yielded, call.receiver_after, call.args_after))

    def _steps_under_uncached(self, parent: int) -> list[Call]:
        steps = []
        for call in self._children.get(parent, ()):
            if not call.importing and call.quality != "late":
                steps += [call] if self._is_step(call) else self._steps_under(call.id)
        return steps

    def earlier(self, call: Call) -> list[Call]:
        """The outermost calls that had ended when it began and that a test could make, latest first."""
        levels = [0, *(ancestor.id for ancestor in self.ancestors(call))]
        steps = {step.id: step for level in levels for step in self._steps_under(level) if step.end < call.id}
        return sorted(steps.values(), key=lambda step: -step.end)[:_LOOK_BACK]

    def history(self, call: Call, thorough: bool, is_literal: IsLiteral = lambda part: False) -> list[Call]:
        """The earlier calls that made its objects and were seen to change them; if `thorough`, all that met them.

        An object that `is_literal` needs no call to make it.
        """
        related = set(self.inputs(call.id))
        found = self._history(call, related, thorough, is_literal)
        # Closures that were made together share their variables, so a call of any may matter to the others.
        siblings = {
            key for step in found if thorough and call.closure in self._made(step.id) for key in self._made(step.id)
        }
        return self._history(call, related | siblings, thorough, is_literal) if siblings - related else found

    def _history(self, call: Call, related: set[Key], thorough: bool, is_literal: IsLiteral) -> list[Call]:
        related, unmade = set(related), _needed(call, is_literal) - self._made(call.id)
        found = []
        for step in self.earlier(call) if related else ():
            if related.isdisjoint(self.touched(step.id)):
                continue
            made = self._made(step.id)
            changes = step.receiver_after is not UNSET or bool(step.args_after)
            if thorough or made & unmade or (changes and not made):
                found.append(step)
                related |= self.inputs(step.id)
                unmade = (unmade | _needed(step, is_literal)) - made
        return found[::-1]


def _needed(call: Call, is_literal: IsLiteral) -> set[int]:
    objects = direct_objects((call.receiver, call.args))
    return {part.id for part in objects if not is_literal(part)} | ({call.closure} - {0})

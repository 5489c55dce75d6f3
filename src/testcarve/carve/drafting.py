"""Drafts the scenarios that might replay one recorded call, the most readable first."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve.blocks import in_blocks
from testcarve.carve.building import Builder, UnbuildableError
from testcarve.carve.invoking import Invoker
from testcarve.carve.parts import is_token, returned_texts
from testcarve.carve.pinning import Pins
from testcarve.carve.relocating import absolute_path, settle_files, under
from testcarve.carve.timeline import Timeline, direct_objects
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence, Process
from testcarve.model.scenarios import RESULT, Assign, Scenario, Variable
from testcarve.model.trace import Call, Effect
from testcarve.model.values import (
    Bytes,
    Closure,
    Foreign,
    Instance,
    Items,
    Named,
    Table,
    Value,
    Var,
    fingerprint,
    size,
    walk,
)

_LONGEST_HISTORY = 700
_RECENT = 40
_MOST_ACCESSORS = 4
_MOST_WATCHED = 4
_MOST_IN_BLOCK = 4
_RECORDS = ("record", "tuple")
_SMALL_RECORD = 80  # characters


@dataclass(frozen=True)
class Draft:
    scenario: Scenario
    places: dict[str, str]  # recorded paths that now lie in the temporary folder
    inferred: bool  # some object was built from its state, not by its history
    shares_state: bool  # it reads public module-level state that the run changed, and so might other tests
    replaced_closures: frozenset[int] = frozenset()
    is_guess: bool = False  # its earlier calls may have nothing to do with the last


class _Way(NamedTuple):
    history: list[Call]
    mends: bool = False  # set the public fields and variables that the history does not account for
    mends_history: bool = False  # set those variables for the earlier calls too
    follows: tuple[str | Bytes, ...] = ()  # texts to take from the calls that returned them
    replaces_closures: bool = False  # a closure that the history does not make becomes a stand-in
    moves_paths: bool = False  # point the variables that hold paths at the temporary folder
    is_guess: bool = False


class Drafter:
    def __init__(self, evidence: Evidence, catalog: Catalog) -> None:
        self.invoker = Invoker(evidence, catalog)
        self._evidence, self._catalog = evidence, catalog
        self._timelines = {
            process: Timeline(process, lambda call: not self.invoker.obstacle(call), self.invoker.made_by)
            for process in evidence.processes
        }
        self._accessors = self._find_accessors()

    def timeline(self, process: Process) -> Timeline:
        return self._timelines[process]

    def drafts(self, process: Process, call: Call) -> Iterator[Draft]:
        """Raises UnbuildableError if there is none."""
        seen: set[bytes] = set()
        obstacle = None
        for way in self._ways(self.timeline(process), call):
            # A call deep in the program is not worth a long history from outside its caller; that caller is.
            if call.parent and sum(step.parent != call.parent for step in way.history) > _RECENT:
                continue
            try:
                draft = self._draft(self.timeline(process), way, call)
            except UnbuildableError as error:
                obstacle = obstacle or error
                continue
            if (mark := fingerprint(draft.scenario)) not in seen:
                seen.add(mark)
                yield draft
        if not seen and obstacle:
            raise obstacle

    def _ways(self, timeline: Timeline, call: Call) -> Iterator[_Way]:
        objects = [part for part in direct_objects((call.receiver, call.args)) if not isinstance(part, Foreign)]
        is_stateless = timeline.changing.isdisjoint(timeline.state(call)) and not any(
            isinstance(part, Instance) and part.name and part.fields for part in objects
        )
        if "with" in self.invoker.subject(call).drive and (block := self._block(timeline, call)):
            before = {s.id: s for c in (call, *block) for s in timeline.history(c, False) if s.end < call.id}
            yield _Way([*sorted(before.values(), key=lambda step: step.end), *block])
        if is_stateless and not call.closure and all(self._is_spelt(part) for part in objects):
            yield _Way([])
        lean = timeline.history(call, thorough=False)
        if self.invoker.subject(call).role == "exit":
            same = (
                s for s in timeline.earlier(call) if getattr(s.receiver, "id", 0) == getattr(call.receiver, "id", 1)
            )
            entry = next((step for step in same if self.invoker.subject(step).role == "enter"), None)
            lean = sorted([*lean, entry], key=lambda step: step.end) if entry and entry not in lean else lean
        elif len(leaner := timeline.history(call, False, self._is_small_record)) < len(lean):
            yield _Way(leaner[-_LONGEST_HISTORY:])
        yield _Way(lean[-_LONGEST_HISTORY:])
        yield from self._following_texts(timeline, call, lean)
        thorough = timeline.history(call, thorough=True)
        if len(thorough) <= _LONGEST_HISTORY:
            yield _Way(thorough)
        yield _Way([])
        yield _Way(lean[-_LONGEST_HISTORY:], mends=True)
        yield _Way([], mends=True)
        if call.outermost or len(timeline.ancestors(call)) == 1:
            yield _Way(timeline.own_history(call)[:_RECENT])
            yield _Way(lean[-_LONGEST_HISTORY:], replaces_closures=True)
            yield _Way(lean[-_LONGEST_HISTORY:], moves_paths=True)
            # It may depend on state that no snapshot showed.
            yield _Way(timeline.earlier(call)[:_RECENT][::-1], is_guess=True)
            if any(map(timeline.state, lean)):
                yield _Way(lean[-_LONGEST_HISTORY:], mends=True, mends_history=True)

    def _block(self, timeline: Timeline, manager: Call) -> list[Call]:
        """Merely making an object gives the manager nothing to commit or undo."""
        calls = timeline.in_block_of(manager)[:_MOST_IN_BLOCK]
        makers = [call for call in calls if self.invoker.subject(call).role == "constructor"]
        used = {key for call in calls if call not in makers for key in timeline.inputs(call.id)}
        return [call for call in calls if call not in makers or getattr(call.receiver, "id", 0) in used]

    def _following_texts(self, timeline: Timeline, call: Call, lean: list[Call]) -> Iterator[_Way]:
        """A token that an earlier call returned may be good only for that call's key, clock or random draw."""
        given = {part for step in (*lean, call) for part in walk(step.args) if is_token(part)}
        steps = {step.id: step for step in lean}
        follows: set[str | Bytes] = set()
        for step in timeline.earlier(call)[:_RECENT] if given else ():
            if texts := {text for text, _ in returned_texts(step.result)} & (given - set(walk(step.args)) - follows):
                follows |= texts
                steps |= {other.id: other for other in (*timeline.history(step, thorough=False), step)}
        if follows:
            yield _Way(sorted(steps.values(), key=lambda step: step.end), follows=tuple(follows))

    def _is_small_record(self, value: Instance | Foreign | Closure) -> bool:
        if not isinstance(value, Instance) or getattr(self._evidence.types.get(value.type), "form", "") not in _RECORDS:
            return False
        return self._is_spelt(value) and not any(direct_objects(value.fields)) and size(value.fields) < _SMALL_RECORD

    def _is_spelt(self, value: Instance | Closure) -> bool:
        if isinstance(value, Closure):
            return False
        declared = self._evidence.types.get(value.type)
        is_record = declared is not None and declared.form in _RECORDS
        is_open = is_record and all(self._catalog.is_public(name) for name, _ in value.fields)
        parameters = {parameter.name for parameter in self._catalog.constructors.get(value.type, ())}
        is_flat = bool(value.fields) and not any(direct_objects(value.fields))
        is_open |= is_flat and all(name.lstrip("_#") in parameters for name, _ in value.fields)
        return is_open or value.type in self._catalog.spellings or value.name in self._catalog.public

    def _draft(self, timeline: Timeline, way: _Way, last: Call) -> Draft:
        placed = in_blocks([*way.history, last], timeline, self.invoker)
        calls, mends = [place.call for place in placed], way.mends
        effects = {call.id: timeline.effects(call.id) for call in calls}
        everything = [effect for own in effects.values() for effect in own]
        asked = [effect for call in calls for effect in timeline.closure_calls(call)] if way.replaces_closures else []
        builder = Builder(self._catalog, self._evidence.types, [*everything, *asked])
        builder.mends, builder.follows = mends, set(way.follows)
        builder.mentions = Counter(serial for call in calls for serial in timeline.mentions(call.id))
        if self._catalog.is_typed:  # an object that a stand-in hands out is as much an input as an argument is
            builder.mentions.update(2 * [part.id for effect in everything for part in direct_objects(effect.answer)])
        pins = Pins(builder, self._catalog, everything)
        at_import = self._import_variables(timeline.process, builder)
        builder.steps += self._moved_paths(timeline, calls, everything, way.moves_paths)
        assigned: dict[str, Value] = {}
        for call, start, depth in placed:
            is_last = call is last
            if call.id > last.id and last.yielded and isinstance(handed := last.yielded[0], Instance):
                builder.bound.setdefault(handed.id, Var(RESULT))
            try:
                if mends and (is_last or way.mends_history):
                    state = timeline.state(call)
                    self._set_state({k: v for k, v in state.items() if assigned.get(k, UNSET) != v}, builder)
                    assigned |= state
                step = self.invoker.add(call, builder)
                pins.add(effects[call.id])
            except UnbuildableError:
                if is_last:
                    raise
                continue  # verification will tell whether it mattered
            builder.steps.append(
                replace(step, bind=None if is_last else step.bind, ticks=(start, call.end), depth=depth)
            )
        root = timeline.process.header.root
        steps, places = settle_files([*at_import, *builder.steps], everything, root, timeline.written)
        scenario = Scenario(
            self.invoker.subject(calls[-1]).id,
            tuple(steps),
            types=tuple(builder.own_types.values()),
            fresh_modules=bool(at_import),
            accessors=self._accessors_for(calls[-1], builder),
            watched=self._watched(timeline, calls[-1]),
        )
        shares_state = not timeline.changing.isdisjoint(scenario.watched)
        inferred, replaced = mends or builder.inferred, frozenset(builder.replaced_closures)
        return Draft(scenario, places, inferred, shares_state, replaced, way.is_guess)

    def _moved_paths(self, timeline: Timeline, calls: list[Call], effects: list[Effect], always: bool) -> list[Assign]:
        """Setting a variable to the path that it holds anyway makes the scenario name that path, and so move it."""
        files = [e.target for e in effects if e.kind == "file" and (always or e.target in timeline.written)]
        states = [timeline.state(call) for call in reversed(calls)] if files else []
        state = {name: value for each in states for name, value in each.items()}
        return [
            Assign(Named(self._public_variable(name)), value)
            for name, value in state.items()
            if name in self._catalog.public and (path := absolute_path(value)) and any(under(f, path) for f in files)
        ]

    def _watched(self, timeline: Timeline, call: Call) -> tuple[str, ...]:
        state = timeline.state(call).items()
        names = [
            name for name, value in state if isinstance(value, Instance | Items | Table) or name in timeline.changing
        ]
        names += [part.name for part in direct_objects(call.receiver) if isinstance(part, Instance) and part.name]
        return tuple(dict.fromkeys(self._public_variable(name) for name in names if name in self._catalog.public))[
            :_MOST_WATCHED
        ]

    def _public_variable(self, name: str) -> str:
        """In its own module if it can be, since another module's copy of the name would not follow a new value."""
        parts = name.replace(":", ".").split(".")
        is_usable = all(map(self._catalog.is_public, parts)) and "/" not in self._catalog.public[name]
        return name if is_usable else self._catalog.public[name]

    def _import_variables(self, process: Process, builder: Builder) -> list[Variable]:
        found = {setup.effect.target: setup.effect.answer for setup in process.setups}
        return [Variable(name, builder.value(value)) for name, value in found.items() if value not in (UNSET, None)]

    def _set_state(self, state: dict[str, Value], builder: Builder) -> None:
        for name, value in state.items():
            if name in self._catalog.public and not isinstance(value, Instance | Foreign) and not absolute_path(value):
                try:
                    builder.steps.append(
                        Assign(Named(self._public_variable(name)), builder.value(value, name.partition(":")[2]))
                    )
                except UnbuildableError:
                    continue

    def _find_accessors(self) -> dict[str, list[str]]:
        """For each class, the methods without arguments that the run only ever used to look at an object."""
        harmless: dict[tuple[str, str], bool] = {}
        for process in self._evidence.processes:
            for call in process.calls.values():
                symbol = self._evidence.symbols[call.symbol]
                if symbol.role == "method" and isinstance(call.receiver, Instance) and call.quality == "whole":
                    is_plain = symbol.drive == "plain" and not call.args and symbol.member.isidentifier()
                    looks = call.receiver_after is UNSET and not call.effects and call.result not in (UNSET, None)
                    is_new_object = isinstance(call.result, Instance | Closure)
                    key = call.receiver.type, symbol.member
                    harmless[key] = harmless.get(key, True) and is_plain and looks and not is_new_object
        accessors = defaultdict(list)
        for (kind, member), is_harmless in harmless.items():
            if is_harmless and not member.startswith(self._catalog.private_prefixes):
                accessors[kind].append(member)
        return accessors

    def _accessors_for(self, call: Call, builder: Builder) -> tuple[tuple[str, str], ...]:
        is_made = self.invoker.subject(call).role in ("constructor", "initializer")
        result = call.receiver if is_made else call.result
        subjects = [(RESULT, result.type)] if isinstance(result, Instance) else []
        for part in direct_objects((call.args,) if is_made else (call.receiver, call.args)):
            if isinstance(part, Instance) and part.id in builder.bound and not builder.bound[part.id].path:
                subjects.append((builder.bound[part.id].name, part.type))
        own = self.invoker.subject(call).member
        return tuple(
            (name, member)
            for name, kind in subjects
            for member in self._accessors.get(kind, [])[:_MOST_ACCESSORS]
            if member != own
        )

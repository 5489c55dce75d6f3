"""The JVM's answers to the stage that selects tests.

Beside the usual nodes, `module:PATH` is any use of a class of that file, and `declared:PATH` is what its classes
declare: their fields, constants, annotations and signatures.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from testcarve.impact.inputs import input_changes, what_happened
from testcarve.languages.jvm.detecting import BUILD_FILE, is_for_tests, is_output, is_source
from testcarve.languages.jvm.outlines import Outline, Unit
from testcarve.languages.jvm.suite.index import Index, Outlines
from testcarve.languages.outlined import changed_units
from testcarve.model.impact import EVERYTHING, Change, DependencyMap, Difference, Step

# The build packs these with the classes, from where a library may load and keep one unseen.
PACKED = re.compile(r"(^|/)src/(?!site/)\w+/")
_SPRING = "context:fixture:spring"


class JvmRipples:
    def __init__(self, known: DependencyMap, outlines: Outlines, index: Callable[[], Index]) -> None:
        self.may_add_tests = False
        self.known, self._outlines, self._index = known, outlines, index
        self._first_steps: dict[str, list[Step]] = {}
        self._gone: dict[str, frozenset[str]] = {}  # the names that each changed file had

    @cached_property
    def index(self) -> Index:
        return self._index()

    def changes(self, differences: Sequence[Difference]) -> list[Change]:
        return [change for difference in differences for change in self._of(difference)]

    def follower(self) -> Callable[[Step], Iterable[Step]]:
        return lambda step: self._first_steps[step.node] if step.node in self._first_steps else self._follow(step)

    def companions(self, tests: Collection[str]) -> dict[str, str]:
        """Tests that are given an order are taken to need each other."""
        paths = {test.partition("::")[0] for test in tests} & self.index.outlines.keys()
        ordered = {
            path
            for path in paths
            if any(unit.names & {"TestMethodOrder", "FixMethodOrder"} for unit in self.index.outlines[path].units)
        }
        known = (name.removeprefix("test:") for name in self.known.contexts if name.startswith("test:"))
        return {
            test: "the tests of its class run in a set order" for test in known if test.partition("::")[0] in ordered
        }

    def _of(self, difference: Difference) -> Iterator[Change]:
        kind, _, path = difference.node.partition(":")
        if kind == "file" and is_output(path):
            return
        yield from input_changes(difference)
        self.may_add_tests |= kind == "condition"
        text = f"{path} {what_happened(difference)}"
        if kind != "file":
            return
        if is_source(path):
            before, after = (self._outlines.of(path, digest) for digest in difference[1:])
            self._gone[path] = before.declared
            is_whole = None in difference or bool(before.error or after.error)
            edits = [(text, [Step(f"declared:{path}")])] if is_whole else list(self._edits(path, before, after))
            edits += [(text, [Step(EVERYTHING, "it does not parse")])] * bool(after.error)
            self.may_add_tests |= bool(edits) and is_for_tests(path)
        elif BUILD_FILE.search(path) or PACKED.search(path):
            self.may_add_tests = True
            edits = [(text, [Step(EVERYTHING, "it is a part of the build")])]
        else:
            edits = [(text, [])]
        unfollowed = [Step(node, node.partition(":")[2]) for node in self.known.links if node.startswith("anything:")]
        for what, steps in edits:
            self._first_steps[node := f"edit:{len(self._first_steps)}"] = [*steps, *unfollowed]
            yield Change(Step(node, what), path)

    def _edits(self, path: str, before: Outline, after: Outline) -> Iterator[tuple[str, list[Step]]]:
        for unit, verb, old in changed_units(before, after):
            if unit.kind == "module":
                yield f"{path} changed outside its functions", [Step(f"declared:{path}")]
            elif unit.kind == "import":
                readers = (each for each in after.units if each.kind != "import" and unit.name in each.names)
                yield (
                    f"the import of {unit.name} in {path} {verb}",
                    [self._step_to(path, each, f"uses {unit.name}") for each in readers],
                )
            else:
                yield (
                    f"{path}::{unit.name} {verb}",
                    list(self._of_function(path, unit, not old or old.shape != unit.shape)),
                )

    def _of_function(self, path: str, unit: Unit, has_new_shape: bool) -> Iterator[Step]:
        """The compiler binds a caller to an overload, and copies an inline body. A library may use reflection."""
        yield Step(f"call:{path}::{unit.name}")
        if unit.kind == "test":
            yield Step(f"skipped:{path}::{unit.name}")
            return
        if has_new_shape or "inline" in unit.traits:
            callers = (each for each in self.index.naming(unit.called) if each[1].kind != "import")
            yield from (
                self._step_to(at, each, f"may call {unit.called}")
                for at, each in callers
                if at == path or "private" not in unit.traits
            )
        if has_new_shape and ("private" not in unit.traits or "annotated" in unit.traits):
            yield Step(f"declared:{path}")

    def _follow(self, step: Step) -> Iterator[Step]:
        kind, _, name = step.node.partition(":")
        if step.node.startswith("context:import:"):
            path = name.removeprefix("import:")
            yield Step(f"declared:{path}", f"{path} keeps that in a static field")
        elif kind == "call" and "inline" in getattr(self.index.units.get(name), "traits", ()):
            yield from self._of_function(name.partition("::")[0], self.index.units[name], False)
        elif kind == "declared":
            yield Step(f"module:{name}")
            yield from [Step(_SPRING, "Spring may find it")] * (
                not any(u.kind == "test" for u in self.index.outlines.get(name, Outline()).units)
            )
            for own in sorted(self.index.outlines.get(name, Outline()).declared | self._gone.get(name, frozenset())):
                yield from (
                    self._step_to(path, unit, f"uses {own}") for path, unit in self.index.naming(own) if path != name
                )

    def _step_to(self, path: str, unit: Unit, why: str) -> Step:
        """What an import brings in may be a constant of the class that it names."""
        if unit.kind == "import":
            readers = [
                each for each in self.index.outlines[path].units if each.kind != "import" and unit.name in each.names
            ]
            self._first_steps[node := f"import:{path}::{unit.name}"] = [
                self._step_to(path, each, why) for each in readers
            ]
            return Step(node)
        return (
            Step(f"call:{path}::{unit.name}", f"{unit.name} {why}")
            if unit.runs
            else Step(f"declared:{path}", f"{path} {why}")
        )

"""The rules by which one thing that may differ makes the next differ. docs/selection.md tells them in words."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from testcarve.impact.spreading import TESTS
from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.caches import Caches
from testcarve.languages.python.impact.classes import Classes
from testcarve.languages.python.impact.data import DataFiles
from testcarve.languages.python.impact.effects import Effects
from testcarve.languages.python.impact.index import Index, Placed, text_mark
from testcarve.languages.python.impact.libraries import Libraries
from testcarve.languages.python.impact.units import Unit
from testcarve.languages.python.impact.usage import Usage
from testcarve.languages.python.impact.views import Views
from testcarve.languages.python.stack import is_test_file
from testcarve.model.impact import ANY_CONTEXT, EVERYTHING, Step


class Rules:
    def __init__(self, index: Index, usage: Usage, libraries: Libraries, data: DataFiles) -> None:
        self.index, self.usage, self._libraries = index, usage, libraries
        self._classes, self._data = Classes(index), data
        self._views = Views(index, usage, self._classes, self.follow, self.reading)
        self.effects = Effects(index, usage, self._classes, libraries.bases, self._views.tests_holding)
        self._caches = Caches(index, usage, self._classes, self.effects)
        self._rules: dict[str, Callable[[str, int], Iterable[Step]]] = {
            "call": self._call,
            "above": self._caches.above,
            "context": self._context,
            "unit": self._unit,
            "name": self._name,
            "state": self._state,
            "field": self._field,
            "members": self._members,
            "wild": self._wild,
            "module": self._module,
            "loads": self._loads,
            "arrives": self._arrives,
            "reordered": self._reordered,
            "appears": self._appears,
            "library": self._library,
        }

    def follow(self, step: Step) -> Iterator[Step]:
        kind, _, name = step.node.partition(":")
        if kind in self._rules:
            yield from self._rules[kind](name, step.contexts)
        if kind not in ("call", "context", "library"):
            for user, contexts in self.usage.users_of(step.node):
                if not user.startswith("library:"):
                    yield Step(f"above:{user}", "", contexts & step.contexts)
                elif kind != "import":
                    yield Step(user, f"{user.removeprefix('library:')} has read that, and may keep it")

    def reading(self, reader: Placed, what: str, contexts: int = ANY_CONTEXT) -> Step:
        if reader.unit.kind == "function":
            return Step(f"call:{reader.id}", f"{reader.label} reads {what}", contexts)
        text = "" if reader.unit.kind == "import" else f"{reader.label} reads {what}"
        has_run = not contexts & self.usage.before_tests and reader.path in self.usage.loaded_first
        if has_run and reader.unit.kind != "import":  # before any test could leave something; but not its lambdas
            return Step(f"call:{reader.id}", text, contexts)
        return Step(f"unit:{reader.id}", text, contexts)

    # Functions.

    def _call(self, symbol: str, contexts: int) -> Iterator[Step]:
        yield Step(f"above:{symbol}", "", contexts & self.usage.ran(symbol))
        function = self.index.units.get(symbol)
        if function is not None and function.unit.kind == "function" and contexts == ANY_CONTEXT:
            yield Step(f"signature:{symbol}")
            yield from self._caches.unseen_callers(function)
            if symbol in self.usage.facts("compiled"):
                yield Step(f"name:{function.path}::{function.unit.name.partition('.')[0]}", "a library has compiled it")

    def _members(self, name: str, contexts: int) -> Iterator[Step]:
        path, _, top = name.partition("::")
        return (Step(f"call:{method.id}", "", contexts) for method in self.index.functions_in(path, top))

    # Statements.

    def _context(self, context: str, contexts: int) -> Iterator[Step]:
        kind, _, id = context.partition(":")
        if kind == "import" and id in self.index.units:
            yield Step(f"unit:{id}", f"{self.index.units[id].label} uses that at import")
        elif kind == "import" and id.endswith("::"):
            yield from (Step(f"{each}:{id[:-2]}", f"{id[:-2]} uses that at import") for each in ("wild", "arrives"))

    def _unit(self, id: str, contexts: int) -> Iterator[Step]:
        return (step._replace(contexts=step.contexts & contexts) for step in self.statement(self.index.units[id]))

    def statement(self, statement: Placed, is_named: bool = True) -> Iterator[Step]:
        """It may do something else when it runs. A member that is new or gone `is_named` by no code as yet."""
        path, unit = statement
        yield from (Step(f"{kind}:{path}") for kind in ("module", "loads"))
        if unit.kind == "main":
            return
        yield Step(f"call:{statement.id.removesuffix('@def')}")
        yield from self.effects.of_statement(statement)
        if not unit.owner:
            yield from self.bound_by(statement)
        elif unit.kind == "def" and unit.member.startswith("test") and is_test_file(path):
            yield from self.member(statement)
        elif (owner := f"{path}::{unit.owner}@class") in self.index.units:
            yield Step(f"unit:{owner}", tests=self._views.tests_seeing(statement) if is_named else ANY_CONTEXT)

    def bound_by(self, statement: Placed) -> Iterator[Step]:
        path = statement.path
        return (Step(f"wild:{path}" if name == "*" else f"name:{path}::{name}") for name in statement.unit.binds)

    def member(self, definition: Placed) -> Iterator[Step]:
        """Whoever names the method, and the tests that it is, in the classes that inherit it too."""
        name = definition.unit.member
        yield from (self.reading(reader, f".{name}") for reader in self.index.mentioning(name))
        for place, tests in self.usage.tests_named(name):
            if place == definition.label or place not in self.index.units:
                yield Step(TESTS, "", tests)

    # Names.

    def _name(self, node: str, contexts: int, is_in_place: bool = False) -> Iterator[Step]:
        index, (path, _, name) = self.index, node.partition("::")
        readers = index.readers(f"name:{node}")
        binders = index.names.binders(path, name)
        if any(binder.kind != "import" for binder in binders):
            readers = readers + self._spelling(path, name)
            yield from self._in_data(path, name, any(binder.kind == "class" for binder in binders), contexts)
        quoting = (each for each in index.readers(f"text:{text_mark(name)}") if each.path == path and not is_in_place)
        readers = readers + [each for each in quoting if each.unit.owner or each.unit.kind == "def"]
        if any(binder.kind == "class" for binder in binders):
            is_heir = any(binder.bases for binder in binders)
            readers = readers + (index.mentioning("__subclasses__") if is_heir else [])
            yield Step(f"members:{node}", "", contexts)
        for reader in readers:
            if not is_in_place:
                yield self.reading(reader, name, contexts)
            elif reader.unit.kind == "import" or _is_alias(reader.unit):
                yield from (Step(f"state:{reader.path}::{alias}", "", contexts) for alias in reader.unit.binds)
            elif "blind" not in reader.unit.traits:
                yield self.reading(reader, name, contexts)
        yield Step(f"word:{name}", f"the example names {name}")
        yield Step(f"module:{path}", "", contexts)
        yield Step(TESTS, "", self.usage.tests_in(node))
        if name.startswith("pytest_") and path not in self.usage.test_files:
            yield Step(EVERYTHING, f"{name} is a hook or a setting of the runner")
        elif conventions.is_for_the_runner(name) and name != "pytest" and is_test_file(path):
            yield Step(TESTS, f"the runner reads {name}", self.usage.tests_served_by(path))

    def looking_up(self, statement: Placed) -> Iterator[Step]:
        """Whatever has one of its names in a text. `_name` follows those only from a definition that is still there."""
        path, unit = statement
        starred = (file for each in unit.imports if each[0] == "*" for file in self.index.names.loaded_by(path, each))
        outlines = (self.index.outlines[file] for file in starred if file in self.index.outlines)
        taken = (name for outline in outlines for each in outline.units if not each.owner for name in each.binds)
        for name in () if unit.owner else dict.fromkeys((*unit.binds, *taken)):
            yield from (self.reading(reader, name) for reader in self._spelling(path, name))
            yield from self._in_data(path, name, unit.kind == "class", ANY_CONTEXT)

    def _spelling(self, path: str, name: str) -> list[Placed]:
        if path in self.usage.test_files or conventions.is_special(name):
            return []
        loose = (f"anywhere:{name}", f"anywhere:{text_mark(name)}", f"text:{text_mark('..' + name)}")
        return [reader for each in loose for reader in self.index.readers(each)]

    def _in_data(self, path: str, name: str, is_class: bool, contexts: int) -> Iterator[Step]:
        yield from (Step(f"file:{file}", f"{file} names {name}", contexts) for file in self._data.naming(path, name))
        for file in self._data.unread_pickles if is_class and not self.usage.tests_in(f"{path}::{name}") else ():
            yield Step(f"file:{file}", f"{file} may hold an instance of {name}", contexts)

    def _state(self, node: str, contexts: int) -> Iterator[Step]:
        """The object is changed in place, and so is any that it is a part of."""
        path, _, name = node.partition("::")
        yield from self._name(node, contexts, is_in_place=True)
        for binder in self.index.names.binders(path, name):
            shared = self.effects.behind(Placed(path, binder), binder.holds)
            yield from (step._replace(contexts=contexts) for step in shared)
            receivers = [call.rpartition(".")[0] for call in binder.calls if "." in call]
            for chain in (*receivers, *binder.passes) if binder.kind == "statement" else ():
                found = self.effects.objects(Placed(path, binder), chain, any_value=not binder.calls)
                yield from (step._replace(contexts=contexts) for step in found)

    def _field(self, node: str, contexts: int) -> Iterator[Step]:
        name, _, owner = node.partition(" ")
        for reader in self._classes.readers(owner, name):
            if "blind" not in reader.unit.traits:
                yield self.reading(reader, f".{name}", contexts)

    def _wild(self, path: str, contexts: int) -> Iterator[Step]:
        yield from (self.reading(reader, f"names of {path}", contexts) for reader in self.index.readers(f"wild:{path}"))
        yield Step(f"module:{path}", "", contexts)
        yield Step(TESTS, "", self.usage.tests_in(path))

    # Modules.

    def _module(self, path: str, contexts: int) -> Iterator[Step]:
        """Whoever holds the module itself, or a package above it, may read any of its names."""
        yield Step(f"whole:{path}")
        for held in (path, *self.index.names.modules.packages_above(path)):
            yield from (self.reading(each, f"all of {held}", contexts) for each in self.index.readers(f"module:{held}"))
        for name in self._imported_by_name.get(path, ()):
            yield Step(f"import:{name}", f"{name} is imported by its name", contexts)
            if not is_test_file(path) or "settings" in path:
                for user, _ in self.usage.users_of(f"import:{name}"):
                    if user.startswith("library:"):
                        yield Step(user, f"{user.removeprefix('library:')} imports {name} by its name, and may keep it")

    @cached_property
    def _imported_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.usage.names("import"):
            for file in self.index.names.modules.find("", name):
                found.setdefault(file, []).append(name)
        return found

    def _loads(self, path: str, contexts: int) -> Iterator[Step]:
        """It may no longer load. Only the first test to import it ran its code."""
        is_first = path in self.usage.loaded_first
        for reader in self.index.readers(f"loads:{path}"):
            if reader.unit.kind != "function" or not is_first:
                yield self.reading(reader, f"{path}, by importing it", contexts)
        during_tests = contexts & ~self.usage.at_import & ~self.usage.before_tests
        yield Step(f"loaded:{path}", f"{path} is loaded while the tests run", during_tests)
        if not is_first:
            for importer in self.index.readers(f"appears:{path}"):
                if importer.unit.kind != "function" and importer.unit.imports:
                    yield from (Step(f"{kind}:{importer.path}", "", contexts) for kind in ("loads", "module"))

    def _arrives(self, path: str, contexts: int) -> Iterator[Step]:
        """All that loading it does may be done for the first time, or no longer."""
        outline = self.index.outlines.get(path)
        for unit in outline.units if outline else ():
            statement = Placed(path, unit)
            if unit.kind not in ("function", "main"):
                yield from self.effects.of_statement(statement)
                yield from self.effects.foreseen(statement, [*unit.calls, *unit.bases])
                yield from (
                    self.reading(each, "subclasses") for each in self.index.mentioning("__subclasses__") if unit.bases
                )
                files = (file for each in unit.imports for file in self.index.names.loaded_by(path, each))
                yield from (Step(f"arrives:{file}") for file in files if not self.usage.is_loaded(file))

    def _reordered(self, path: str, contexts: int) -> Iterator[Step]:
        """It is loaded at another moment, and so are those that it loads."""
        yield Step(f"arrives:{path}")
        outline = self.index.outlines.get(path)
        imports = (
            each for unit in (outline.units if outline else ()) if unit.kind != "function" for each in unit.imports
        )
        yield from (Step(f"reordered:{file}") for each in imports for file in self.index.names.loaded_by(path, each))

    def _appears(self, path: str, contexts: int) -> Iterator[Step]:
        readers = self.index.readers(f"appears:{path}")
        yield from (self.reading(reader, path) for reader in readers)
        yield from [Step(f"arrives:{path}")] if readers else []
        stem = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
        for name in self.usage.names("import"):
            if stem in name.split("."):
                yield Step(f"import:{name}", f"{name} is imported by its name")
                yield from (
                    Step(user) for user, _ in self.usage.users_of(f"import:{name}") if user.startswith("library:")
                )

    def _library(self, name: str, contexts: int) -> Iterator[Step]:
        yield from (self.reading(reader, f"from {name}") for reader in self.index.readers(f"library:{name}"))
        for imported in self.usage.names("import"):
            if imported.partition(".")[0] == name:
                yield Step(f"import:{imported}", f"{imported} is imported by its name")
        yield from self._libraries.importing(name)


def _is_alias(statement: Unit) -> bool:
    return bool(statement.passes) and not (statement.calls or statement.writes or statement.owner)

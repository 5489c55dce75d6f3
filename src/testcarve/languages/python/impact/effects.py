"""What a unit leaves changed for others to find."""

import builtins
import sys
from collections.abc import Callable, Iterable, Iterator

from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.bases import LibraryBases
from testcarve.languages.python.impact.classes import Classes
from testcarve.languages.python.impact.index import Index, Placed, text_mark
from testcarve.languages.python.impact.names import End
from testcarve.languages.python.impact.usage import Usage
from testcarve.model.impact import EVERYTHING, Step

_RUN_BY_A_CLASS = ("__init__", "__new__", "__post_init__", "__init_subclass__", "__call__", "__set_name__")
_SETS_ANY_NAME = frozenset({"setattr", "delattr", "vars", "__dict__"})


class Effects:
    def __init__(
        self, index: Index, usage: Usage, classes: Classes, bases: LibraryBases, holding: Callable[[list[str]], int]
    ) -> None:
        """`holding` gives the tests that can get at a lasting instance of one of some classes."""
        self._index, self._usage, self._classes, self._holding = index, usage, classes, holding
        self._bases = bases

    def of_statement(self, statement: Placed) -> Iterator[Step]:
        """What its own text changes, and the functions that it ran."""
        unit = statement.unit
        yield from self.in_modules(statement)
        yield from self.in_libraries(statement)
        receivers = [call.rpartition(".")[0] for call in unit.calls if "." in call]
        for chain in receivers:
            yield from self._decorated(statement, chain)
        is_handing_over = not all(
            conventions.is_plain_decorator(c) or conventions.leaves_nothing(c) for c in unit.calls
        )
        for chain in (*receivers, *unit.decorators, *(unit.passes if is_handing_over else ())):
            yield from self.objects(statement, chain, any_value=bool(unit.acts))
        for chain in (*(call for call in unit.acts if not conventions.leaves_nothing(call)), *unit.writes):
            yield from self._in_lent_objects(statement, chain)
        if "exec" in unit.acts:
            yield Step(f"wild:{statement.path}")
        if not unit.owner:
            yield from self._by_decorators(statement)
        if unit.bases and not self._usage.tests_in(statement.label):
            yield from self._by_bases(statement)
        for symbol in self._usage.run_at_import.get(statement.id, ()):
            if function := self._index.units.get(symbol):
                yield from self.in_modules(function)
                yield from self.in_classes(function)
                yield from self.in_closures(function)
                yield from self.in_libraries(function, any_call=bool(unit.acts))

    def foreseen(self, placed: Placed, calls: list[str]) -> Iterator[Step]:
        """What calls that have not run yet may change, going by the text of the functions behind them."""
        waiting, seen = [(placed, call) for call in calls], set()
        is_statement = placed.unit.kind != "function"
        while waiting:
            for function in self._called(*waiting.pop(), waiting):
                if function.id not in seen:
                    seen.add(function.id)
                    waiting += ((function, call) for call in function.unit.calls)
                    yield from self.in_modules(function)
                    yield from self.in_classes(function, is_foreseen=True)
                    yield from self.in_closures(function)
                    yield from self.in_libraries(function, any_call=is_statement and bool(placed.unit.acts))

    def _called(self, caller: Placed, chain: str, further: list[tuple[Placed, str]]) -> Iterator[Placed]:
        for definition in self._index.definitions(caller, chain):
            path, unit = definition
            inner = self._index.functions_in(path, unit.member)
            if unit.kind == "def":
                yield from filter(None, (self._index.function_of(definition), *inner))
            elif unit.kind == "class":
                wanted = (*_RUN_BY_A_CLASS, chain.rpartition(".")[2])
                yield from (method for method in inner if method.unit.member in wanted)
                further += ((definition, base) for base in unit.bases if base.partition(".")[0] != unit.member)

    def in_modules(self, placed: Placed, by_calls: bool = True) -> Iterator[Step]:
        """`by_calls`, a method whose result is not used is taken to change its object."""
        unit = placed.unit
        sets_any = not _SETS_ANY_NAME.isdisjoint((*unit.calls, *unit.attributes))
        for chain in (chain for chain in unit.writes if ":" not in chain):
            if chain == "globals":
                yield Step(f"wild:{placed.path}")
            for end in self._index.ends(placed, chain):
                is_class = any(binder.kind == "class" for binder in self._index.names.binders(end.path, end.name))
                if end.kind == "name" and end.name in vars(builtins) and not self._index.definitions(placed, chain):
                    continue
                if end.kind == "module" and sets_any:
                    yield Step(f"wild:{end.path}", f"{placed.label} sets names of {end.path}")
                elif end.kind == "name" and is_class and end.rest and unit.kind == "function":
                    yield self._field(placed, end.rest[0])
                elif end.kind == "name" and (end.rest or sets_any or not is_class):
                    yield _state(placed, end)
        yield from self.behind(placed, unit.reaches)
        for call in unit.acts if by_calls else ():
            if "." in call and not conventions.leaves_nothing(call):
                yield from self.objects(placed, call.rpartition(".")[0], any_value=True)
                yield from self._decorated(placed, call.rpartition(".")[0])

    def behind(self, placed: Placed, sources: Iterable[str]) -> Iterator[Step]:
        """The objects of these sources are changed. One that lies inside a variable may be any that went into it."""
        waiting, seen = [(placed, source, False) for source in sources], set()
        while waiting:
            user, source, is_inside = waiting.pop()
            if (user.id, source, is_inside) in seen or (source[0] == "*" and not is_inside):
                continue
            seen.add((user.id, source, is_inside))
            is_inside = is_inside or source.endswith("[]")
            chain = source.lstrip("*").removesuffix("[]")
            for end in self._index.ends(user, chain.removesuffix("()")):
                binders = [Placed(end.path, unit) for unit in self._index.names.binders(end.path, end.name)]
                if chain.endswith("()"):
                    function = self._index.units.get(".".join((f"{end.path}::{end.name}", *end.rest)))
                    binders = [function] if function else []
                elif binders:
                    yield _state(placed, end)
                elif end.kind == "module" and is_inside and user is not placed:
                    yield Step(f"wild:{end.path}", f"{placed.label} may set names of {end.path}")
                waiting += ((binder, each, is_inside) for binder in binders for each in binder.unit.holds)

    def _in_lent_objects(self, statement: Placed, chain: str) -> Iterator[Step]:
        """The variable may hold an object that a library gives to all who ask, such as a logger."""
        for binder in (each for each in self._index.definitions(statement, chain) if each.unit.kind == "statement"):
            sources = [call for call in binder.unit.calls if conventions.is_accessor(call)]
            if any(self._foreign(binder, each) for each in (sources if binder.unit.calls else binder.unit.passes)):
                yield Step(EVERYTHING, f"{statement.label} changes an object of a library, which any test may meet")

    def _decorated(self, placed: Placed, chain: str) -> Iterator[Step]:
        """A decorator may have made an object of a function, as `singledispatch` and a group of commands do."""
        for path, unit in self._index.definitions(placed, chain):
            if unit.kind == "def" and not all(map(conventions.is_plain_decorator, unit.decorators)):
                yield _state(placed, End("name", path, unit.member))

    def objects(self, placed: Placed, chain: str, any_value: bool = False) -> Iterator[Step]:
        """A variable that a call has made may be changed by whatever it is handed to."""
        for end in self._index.ends(placed, chain):
            binders = self._index.names.binders(end.path, end.name)
            if any(binder.kind == "statement" and (any_value or binder.calls) for binder in binders):
                yield _state(placed, end)

    def in_libraries(self, placed: Placed, any_call: bool = True) -> Iterator[Step]:
        """Any test may meet that. Without `any_call`, a call counts only if it is known to affect the whole process."""
        unit = placed.unit
        written = [end.name for chain in unit.writes if ":" not in chain for end in self._foreign(placed, chain)]
        called = [end.name for chain in unit.acts for end in self._foreign(placed, chain)]
        called = [
            c for c in called if conventions.is_process_wide(c) or (any_call and not conventions.leaves_nothing(c))
        ]
        for name in [*(name for name in written if "." in name), *called][:1]:
            yield Step(
                EVERYTHING, f"{placed.label} changes the state of a library through {name}, which any test may meet"
            )

    def in_classes(self, function: Placed, is_foreseen: bool = False) -> Iterator[Step]:
        """A container in a class that has always been found empty counts only for code that `is_foreseen`."""
        owner = self._classes.of(function)
        for kind, field, is_in_place in _fields_written(function):
            having = self._classes.having(owner, field) if is_in_place else []
            stocked = (f"{name}.{each}" for name in having for each in (field, _mangled(name, field)))
            is_shared = having and (is_foreseen or not self._usage.facts("stocked").isdisjoint(stocked))
            if kind == "class" or is_shared:
                yield self._field(function, field, owner if kind != "class" else "")

    def in_objects(self, function: Placed, contexts: int, is_setter: bool = False) -> Iterator[Step]:
        """Only in an object that outlives a test, and a field of it that was seen to change or looks like a cache."""
        parts, owner = function.unit.name.split("."), self._classes.of(function)
        names = [f"{function.path}::{'.'.join(parts[:depth])}" for depth in range(1, len(parts))]

        def is_seen(what: str, field: str) -> bool:
            facts = self._usage.facts(what)
            return "*" in facts or any(
                f"{name}.{each}" in facts for name in names for each in (field, "*", _mangled(name, field))
            )

        def is_cache(field: str, is_in_place: bool) -> bool:
            if is_setter:
                return is_in_place and self._classes.is_looked_up(owner, field)
            return self._classes.is_filled_once(function, field)

        for kind, field, is_in_place in _fields_written(function):
            is_altered = is_seen("altered", field) and function.unit.member != "__init__"
            is_borrowed = is_in_place and self._classes.is_borrowed(owner, field)
            if kind != "self":
                continue
            if (is_borrowed or self.is_made_by_a_library(owner)) and is_cache(field, is_in_place):
                yield self._field(function, field, owner)
            elif is_altered or (is_seen("filled", field) and is_cache(field, is_in_place)):
                tests = self._holding(names)
                yield from (
                    [self._field(function, field, owner)._replace(tests=tests)]
                    if contexts & (tests | ~self._usage.tests)
                    else []
                )

    def is_made_by_a_library(self, owner: str) -> bool:
        """As a class is that a setting names. The library may keep its instance, out of our sight."""
        path, _, name = owner.partition("::")
        is_by_name = bool(owner and self._index.readers(f"text:{text_mark('.' + name)}"))
        is_called = any(each.unit.kind == "function" for each in self._index.readers(f"name:{owner}"))
        is_handed_over = bool(self._index.readers(f"name:{owner}")) and not (
            is_called or self._classes.has_heirs(owner)
        )
        return (
            path not in self._usage.test_files
            and any(self._index.library_users(self._usage.libraries))
            and (is_by_name or is_handed_over)
        )

    def in_closures(self, function: Placed) -> Iterator[Step]:
        """A closure that only ever runs where it was made keeps nothing for later."""
        for write in function.unit.writes:
            kind, _, maker = write.partition(":")
            if kind == "kept":
                yield Step(f"call:{function.id}", f"{function.label} keeps its results")
            elif kind == "cell":
                made = self._usage.ran(f"{function.path}::{maker}")
                siblings = self._index.functions_in(function.path, maker)
                if any(self._usage.ran(each.id) & ~made for each in siblings):
                    text = f"{function.label} keeps that in a closure"
                    yield from (Step(f"call:{each.id}", text) for each in siblings)

    def _field(self, function: Placed, field: str, owner: str = "") -> Step:
        """With no `field`, it is not known which."""
        if not field:
            top = function.unit.name.partition(".")[0]
            return Step(f"members:{function.path}::{top}", f"{function.label} keeps that")
        is_of_tests = function.path in self._usage.test_files
        return Step(
            f"field:{field} {owner or (self._classes.of(function) if is_of_tests else '')}",
            f"{function.label} keeps that in .{field}",
        )

    def _foreign(self, placed: Placed, chain: str) -> list[End]:
        return [end for end in self._index.ends(placed, chain) if end.kind == "library"]

    def _by_decorators(self, statement: Placed) -> Iterator[Step]:
        """A library's decorator on something that no code names is there to file it with the library."""
        is_used = bool(self._index.readers(f"name:{statement.label}") or self._usage.tests_in(statement.label))
        is_used = is_used or statement.unit.member.lower().startswith(("test", "pytest_"))
        for decorator in statement.unit.decorators:
            may_file = conventions.is_registering(decorator) or not (is_used or conventions.is_caching(decorator))
            is_unknown = not all(conventions.files_nothing(end.name) for end in self._foreign(statement, decorator))
            if may_file and is_unknown and not conventions.is_plain_decorator(decorator):
                yield Step(
                    EVERYTHING, f"@{decorator} files {statement.label} with a library, where any test may meet it"
                )

    def _by_bases(self, statement: Placed) -> Iterator[Step]:
        """A base that a library has made, as for a database's tables, may keep a list of its subclasses."""
        for chain in statement.unit.bases:
            yield from self.objects(statement, chain)
            for base in self._index.definitions(statement, chain):
                tops = {end.name.partition(".")[0] for each in base.unit.bases for end in self._foreign(base, each)}
                if tops.difference(sys.stdlib_module_names):
                    yield _state(statement, End("name", base.path, base.unit.member))
        for name in self._foreign_ancestors(statement):
            library = name.partition(".")[0]
            if library not in sys.stdlib_module_names and self._bases.may_file(name):
                yield Step(f"library:{library}", f"{library} may keep {statement.label}, as a subclass of {name}")

    def _foreign_ancestors(self, statement: Placed) -> Iterator[str]:
        waiting, seen = [statement], {statement.id}
        while waiting:
            heir = waiting.pop()
            for chain in heir.unit.bases or (source.removesuffix("()") for source in heir.unit.holds):
                yield from (end.name for end in self._foreign(heir, chain))
                bases = [base for base in self._index.definitions(heir, chain) if base.id not in seen]
                seen.update(base.id for base in bases)
                waiting += bases


def _state(writer: Placed, end: End) -> Step:
    return Step(f"state:{end.path}::{end.name}", f"{writer.label} leaves that in {end.name}")


def _fields_written(function: Placed) -> Iterator[tuple[str, str, bool]]:
    """Each with how it is reached, and whether it is changed in place."""
    for kind, _, field in (write.partition(":") for write in function.unit.writes):
        if kind in ("self", "new", "class"):
            yield kind, field.removesuffix("[]"), field.endswith("[]")


def _mangled(owner: str, field: str) -> str:
    return f"_{owner.rpartition('::')[2].rpartition('.')[2].lstrip('_')}{field}"

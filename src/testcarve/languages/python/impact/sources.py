"""The first steps from an edit to one of the project's Python files."""

import posixpath
import sys
from collections.abc import Iterator

from testcarve.impact.spreading import TESTS
from testcarve.languages.python.impact import conventions
from testcarve.languages.python.impact.editing import Edit, doc_edits, edits, reordered_imports
from testcarve.languages.python.impact.following import Rules
from testcarve.languages.python.impact.index import Placed, text_mark
from testcarve.languages.python.impact.units import Doc, Outline
from testcarve.languages.python.stack import is_test_file
from testcarve.model.impact import EVERYTHING, Step


class SourceChanges:
    """Each method gives steps that come straight after the edit, with a text only where that says more."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._index, self._usage, self._effects = rules, rules.index, rules.usage, rules.effects

    def of_file(self, path: str, before: Outline, after: Outline, verb: str) -> Iterator[tuple[str, list[Step]]]:
        """What happened, and the steps from it."""
        is_found_by_runner = is_test_file(path) and posixpath.basename(path) != "__init__.py"
        if verb in ("is new", "is gone") and posixpath.basename(path) == "__init__.py":
            yield f"{path} {verb}", [Step(f"appears:{path}"), Step(TESTS, "", self._usage.tests_served_by(path))]
        if verb in ("is new", "is gone") and posixpath.basename(path) == "manage.py":
            yield f"{path} {verb}", [Step(EVERYTHING, "it decides which runner is used")]
        if not self._usage.is_loaded(path) and not (is_found_by_runner and verb == "is new"):
            if before.error or after.error or any(edits(before, after)):
                yield f"{path} {verb}", []
        elif before.error or after.error:
            yield f"{path} {f'does not parse ({after.error})' if after.error else verb}", list(self._whole(path))
        else:
            if verb == "is gone":
                yield f"{path} {verb}", [Step(f"appears:{path}"), *self._whole(path)]
            for edit in edits(before, after):
                happened = "is new" if not edit.before else "is gone" if not edit.after else "changed"
                is_rebound = edit.unit.kind in ("statement", "import") and _is_rebound(edit, before, after)
                what = "the parameters of " if edit.is_of_parameters else ""
                label = f"{what}{Placed(path, edit.unit).label} {'changed' if is_rebound else happened}"
                yield label, list(self._of_edit(path, edit, is_rebound or all(edit)))
            for unit in reordered_imports(before, after):
                files = (file for each in unit.imports for file in self._index.names.loaded_by(path, each))
                if steps := [Step(f"reordered:{file}") for file in files]:
                    yield f"the order of the imports in {path} changed", steps
            for old, new in doc_edits(before, after):
                name = f"{path}::{new.name}" if new.name else path
                yield f"the docstring of {name} changed", list(self._of_docstring(path, old, new))

    def _whole(self, path: str) -> Iterator[Step]:
        yield from (Step(f"{kind}:{path}") for kind in ("wild", "module", "loads", "arrives"))
        yield from (Step(f"call:{symbol}") for symbol in self._usage.names("call") if symbol.startswith(f"{path}::"))
        if path in self._usage.test_files or posixpath.basename(path) == "conftest.py":
            yield Step(TESTS, "", self._usage.tests_served_by(path))

    def _of_edit(self, path: str, edit: Edit, was_there: bool) -> Iterator[Step]:
        placed, versions = Placed(path, edit.unit), [Placed(path, unit) for unit in edit if unit]
        known_calls = edit.before.calls if edit.before else ()
        new_calls = (
            [call for call in (*edit.after.calls, *edit.after.bases) if call not in known_calls] if edit.after else []
        )
        if edit.unit.kind == "function":
            yield Step(f"call:{placed.id}")
            if edit.before is None and is_test_file(path):  # it is about to run
                yield from self._effects.in_modules(placed, by_calls=False)
                yield from self._effects.in_libraries(placed, any_call=False)
            elif self._usage.ran(placed.id):
                for version in versions:
                    yield from self._effects.in_modules(version) if version is not placed else ()
                    yield from self._effects.in_classes(version, is_foreseen=True)
                    yield from self._effects.in_libraries(version, any_call=False)
                yield from self._effects.foreseen(placed, new_calls)
                lost_calls = set(known_calls).difference(edit.after.calls if edit.after else ())
                yield from self._effects.foreseen(versions[0], sorted(lost_calls))
                yield from self._by_imports(path, edit)
        elif edit.is_of_parameters and not conventions.is_special(edit.unit.member) and self._is_plain(placed):
            yield Step(f"call:{placed.id.removesuffix('@def')}")
            yield from self._rules.bound_by(placed) if not edit.unit.owner else self._rules.member(placed)
            yield Step(f"loads:{path}")
        else:
            for version in versions:
                yield from self._rules.statement(version, is_named=was_there and all(map(self._is_plain, versions)))
                yield from self._for_the_runner(version)
                yield from self._rules.looking_up(version)
            if edit.unit.kind != "main":
                yield from self._effects.foreseen(placed, new_calls)
                yield from self._by_imports(path, edit)

    @staticmethod
    def _is_plain(placed: Placed) -> bool:
        return all(map(conventions.is_plain_decorator, placed.unit.decorators))

    def _by_imports(self, path: str, edit: Edit) -> Iterator[Step]:
        """A module that is now loaded, or no longer, brings or takes away all that loading it does."""
        before, after = (set(unit.imports if unit else ()) for unit in edit)
        names = self._index.names
        for each in before ^ after:
            for file in names.loaded_by(path, each):
                is_left = each in before and not self._index.readers(f"appears:{file}")
                if is_left or not self._usage.is_loaded(file):
                    yield Step(f"arrives:{file}")
            library = names.modules.library_of(each[1])
            is_unread = not each[0] or not self._index.readers(f"name:{path}::{each[0]}")
            is_only_one = len(self._index.readers(f"library:{library}")) <= (each in after)
            is_for_effect = (
                is_unread and is_only_one and edit.unit.kind == "import" and not path.endswith("__init__.py")
            )
            if library and is_for_effect and library not in sys.stdlib_module_names:
                yield Step(EVERYTHING, f"{library} may be imported for its effects, which any test may meet")

    def _for_the_runner(self, statement: Placed) -> Iterator[Step]:
        """A fixture reaches the tests that ask for its name, or all that it serves if it is `autouse`."""
        path, unit = statement
        is_for_tests = is_test_file(path) or path in self._usage.test_files
        definitions = [statement]
        for name in unit.binds if unit.kind == "import" and is_for_tests else ():
            definitions += self._index.definitions(statement, name)
        fixtures = [each.unit for each in definitions if any("fixture" in name for name in each.unit.decorators)]
        served = self._usage.tests_served_by(path)
        is_wide = "*" in unit.binds or (unit.kind == "statement" and (not unit.binds or "fixture" in unit.attributes))
        is_own = path in self._usage.test_files or posixpath.basename(path) == "conftest.py"
        if (is_wide and is_own) or (not unit.owner and any("autouse" in each.traits for each in fixtures)):
            yield Step(TESTS, f"it applies to all tests that {path} serves", served)
        marks = {mark for each in fixtures for mark in each.texts}
        for name in self._usage.names("fixture") if fixtures or is_own else ():
            if name in unit.binds or text_mark(name) in marks:
                yield Step(f"fixture:{name}", f"the test asks for the fixture {name}", served)

    def _of_docstring(self, path: str, before: Doc, after: Doc) -> Iterator[Step]:
        yield from (Step(node) for node in (f"whole:{path}", f"doc:{path}::{after.name}"))
        if not (before.digest and after.digest):
            yield Step(f"has_doc:{path}::{after.name}")
        nodes = [f"documented:{path}::{after.name}" if after.name else f"name:{path}::__doc__"]
        for reader in (reader for node in nodes for reader in self._index.readers(node)):
            yield self._rules.reading(reader, "it")
        # Nothing hears of it when a class that has no docstring is asked for one.
        definition = None if before.digest else self._index.units.get(f"{path}::{after.name}@class")
        is_usual = any(
            f"{name}@class" in self._index.units for name in (*self._usage.names("doc"), *self._usage.names("has_doc"))
        )
        if definition and (is_usual or not self._is_plain(definition) or self._has_foreign_base(definition)):
            yield from self._rules.statement(definition, is_named=False)

    def _has_foreign_base(self, definition: Placed) -> bool:
        ends = (end for base in definition.unit.bases for end in self._index.ends(definition, base))
        return any(end.kind == "library" and end.name.partition(".")[0] not in sys.stdlib_module_names for end in ends)


def _is_rebound(edit: Edit, before: Outline, after: Outline) -> bool:
    unit, others = edit.unit, (before if edit.after else after).units
    return bool(unit.binds) and any(other.binds == unit.binds and other.owner == unit.owner for other in others)

"""Decides which class each test goes to, how it is written there, and what those files will hold."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from textwrap import indent

from testcarve.languages.jvm import editing
from testcarve.languages.jvm.classes import Classes
from testcarve.languages.jvm.describing import name_of
from testcarve.languages.jvm.detecting import SOURCE, is_for_tests
from testcarve.languages.jvm.markers import sealed
from testcarve.languages.jvm.outlines import outline_of
from testcarve.languages.jvm.project import JvmProject
from testcarve.languages.jvm.render.calls import Calls
from testcarve.languages.jvm.render.java import JavaPrinter
from testcarve.languages.jvm.render.kotlin import KotlinPrinter
from testcarve.languages.jvm.render.lowering import lowered
from testcarve.languages.jvm.render.printing import Printer
from testcarve.languages.jvm.render.program import Expression, Program, UnwritableError
from testcarve.languages.jvm.render.scope import Scope
from testcarve.languages.jvm.render.style import Style, style_for
from testcarve.languages.jvm.render.tidying import tidied
from testcarve.languages.layouts import file_by_file
from testcarve.model.errors import UsageError
from testcarve.model.outcomes import Chosen, Layout
from testcarve.model.scenarios import Scenario
from testcarve.model.trace import Symbol
from testcarve.model.values import Build, fingerprint
from testcarve.project.files import content_of

_LONGEST_TEST = 70
_MOST_EXAMPLES = 12
_SOURCE_ROOT = re.compile(r"(.*\b)?src/\w+/(java|kotlin)(?=/)")
# A test that is added to such a class would start its container, or have its stubs policed.
_HAS_MACHINERY = re.compile(
    rb"@(SpringBootTest|\w+Test\b(?<!ParameterizedTest)(?<!RepeatedTest)|RunWith|ExtendWith|Testcontainers)"
    rb"|\babstract class|class \w+\s*(extends|:)"
)


class Placer:
    """It can be pickled."""

    def __init__(
        self, project: JvmProject, symbols: Mapping[str, Symbol], into: str | None, like: str | None = None
    ) -> None:
        self.classes = Classes()
        self.before: dict[str, bytes | None] = {}  # each file as it stood when it was first read
        self.avoided: set[str] = set()  # existing files in which new tests do not run
        self.reads_back: Callable[[Expression, Build], bool] | None = None
        self._project, self._symbols, self._into, self._like = project, symbols, into, like
        self._styles: dict[str, Style] = {}
        self._readable: dict[bytes, bool] = {}
        if into is not None and not (
            SOURCE.search(into) and is_for_tests(into) and editing.class_name(into).isidentifier()
        ):
            raise UsageError(
                f"--into {into} is no file for tests on the JVM; name one such as src/test/java/shop/CartTest.java"
            )
        if like is not None and not SOURCE.search(like):
            raise UsageError(f"--like {like} is no file of Java or Kotlin; name one of the project's tests")
        for option, path in (("--into", into), ("--like", like)):
            if path is not None and (problem := project.outline(path).error):
                raise UsageError(f"{option} {path} does not parse: {problem}; correct it first")

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"reads_back": None}

    def file_for(self, source: str) -> str:
        if self._into is not None and self._into not in self.avoided:
            return self._into
        project, generate, suffix = self._project, self._project.settings.generate, posixpath.splitext(source)[1]
        package = (generate.package or project.outline(source).package).replace(".", "/")
        own = _SOURCE_ROOT.match(source)
        usual = (
            re.sub(r"src/\w+(?=/\w+$)", "src/test", own[0])
            if own
            else posixpath.join(project.build.module_of(source).folder, "src/test/java")
        )
        folder = posixpath.normpath(posixpath.join(generate.test_dir or usual, package))
        endings = Counter(found[0] for path in project.test_files if (found := re.search(r"Tests?(?=\.\w+$)", path)))
        stem = re.sub(r"\W", "", editing.class_name(source))
        for kind in (
            max(endings, key=endings.__getitem__, default="Test"),
            "CarvedTest",
            *(f"Carved{n}Test" for n in range(2, 99)),
        ):
            path = f"{folder}/{stem}{kind}{suffix}"
            is_taken = any(
                each != path
                and each.endswith(f"/{package}/{stem}{kind}{other}".replace("//", "/"))
                and project.build.module_of(each) == project.build.module_of(path)
                for each in project.test_files
                for other in (".java", ".kt")
            )
            if not (
                path in self.avoided
                or is_taken
                or _HAS_MACHINERY.search(self._read(path) or b"")
                or project.outline(path).error
            ):
                break
        return path

    def style(self, source: str) -> Style:
        """Of the tests of this file."""
        if source not in self._styles:
            project, path = self._project, self.file_for(source)
            package = project.settings.generate.package or project.outline(source).package
            if existing := self._read(path):
                package = outline_of(path, existing).package
            elif path == self._into and _SOURCE_ROOT.match(path):
                package = posixpath.dirname(_SOURCE_ROOT.sub("", path)).strip("/")
            self._styles[source] = self.style_of(path, package)
        return self._styles[source]

    def style_of(self, path: str, package: str) -> Style:
        """It follows the example, or else the file itself, or else the module's other tests."""
        project, module = self._project, self._project.build.module_of(path)
        near = [
            each for each in project.test_files if each.endswith(path[-3:]) and project.build.module_of(each) == module
        ]
        examples = [self._like] if self._like else [path] if self._read(path) else near[:_MOST_EXAMPLES]
        text = b"\n".join(map(project.read, examples)).decode(errors="replace")
        release, is_kotlin = project.build.release(module), path.endswith(".kt")
        return style_for(package.replace(".", "/"), is_kotlin, release, module.path, text, project.settings.generate)

    def calls(self, style: Style) -> Calls:
        return Calls(self.classes, style, self._is_function)

    def program(self, scenario: Scenario) -> Program:
        return lowered(scenario, self.calls(self.style(self._symbols[scenario.symbol].path)), self._is_readable)

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        return file_by_file(tests, self._symbol, self.file_for, self._file)

    def _file(self, path: str, tests: Sequence[Chosen]) -> Layout:
        style = self.style(self._symbol(tests[0]).path)
        content = self._read(path) or editing.blank_class(path, style.package, style.is_public)
        existing, owner = content.decode(errors="replace"), editing.holder(path, content)[0]
        printer = printer_for(Scope(style, existing))
        taken = {unit.member for unit in outline_of(path, content).functions}
        members, ids, too_long = [], {}, []
        for test in tests:
            name = next(
                each for n in count(1) if (each := name_of(test, self._symbol(test), owner, style, n)) not in taken
            )
            try:
                lines = printer.test(name, tidied(self.program(test.scenario).statements))
            except UnwritableError:
                lines = [""] * (_LONGEST_TEST + 1)
            if len(lines) > _LONGEST_TEST:
                too_long.append(test)
            note = [f"{style.indent}// It pins a failure. Once that is mended, assert what is right."] * bool(
                test.scenario.bug
            )
            members.append("\n".join([*note, f"{style.indent}// carved {test.verified.key}", *lines]))
            taken.add(name)
            ids[test] = f"{path}::{owner}.{name}"
        helpers = {
            name: indent(printer.helper(name), " " * 4).replace(" " * 4, style.indent)
            for name in printer.scope.helpers
            if not re.search(rf"(@\w+\s+(\w+ )*|(private|fun) .*\b){name}\b", existing)
        }
        fields = [helpers.pop("folder")] if "folder" in helpers else []
        content = editing.with_members(
            path, content, list(printer.scope.import_lines(existing)), [*members, *helpers.values()], fields
        )
        folder = posixpath.normpath(
            posixpath.join(self._project.build.module_of(path).folder, "src/test/resources", style.package)
        )
        resources = {f"{folder}/{name}": text.encode() for name, text in printer.scope.resources.items()}
        for each in resources:
            self._read(each)
        return Layout(
            {path: sealed(path, content, {test.verified.key for test in tests}), **resources}, ids, tuple(too_long)
        )

    def _symbol(self, test: Chosen) -> Symbol:
        return self._symbols[test.scenario.symbol]

    def _read(self, path: str) -> bytes | None:
        if path not in self.before:
            self.before[path] = content_of(self._project.root / path)
        return self.before[path]

    def _is_function(self, source: str, name: str) -> bool:
        units = self._project.outline(source).functions if source else []
        is_abstract = bool(source) and re.search(
            rf"\bfun (<.*> )?{re.escape(name)}\(".encode(), self._project.read(source)
        )
        return bool(is_abstract) or any(unit.member == name and "accessor" not in unit.traits for unit in units)

    def _is_readable(self, reading: Expression, build: Build) -> bool:
        """Whether the JSON library gives the object back as it was."""
        if (key := fingerprint(reading)) not in self._readable and self.reads_back is not None:
            self._readable[key] = self.reads_back(reading, build)
        return self._readable.get(key, False)


def printer_for(scope: Scope) -> Printer:
    return (KotlinPrinter if scope.style.is_kotlin else JavaPrinter)(scope)

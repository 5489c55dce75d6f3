"""Decides which file each test goes to, and what those files will hold."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Self

from testcarve.languages.python.concrete_syntax import imports_of, parse
from testcarve.languages.python.defined_tests import tests_of
from testcarve.languages.python.destination import check_collected
from testcarve.languages.python.discovery import PYTEST_DEFAULTS
from testcarve.languages.python.formatting import format_source
from testcarve.languages.python.markers import carved_tests, seal
from testcarve.languages.python.merging import merge
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.render.module import Names, final_module, path_insertion
from testcarve.languages.python.render.scope import Scope
from testcarve.languages.python.services import django_project
from testcarve.languages.python.services.django_project import DjangoProject
from testcarve.languages.python.stack import may_hold_tests
from testcarve.languages.python.style import Style, read_style
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.outcomes import Chosen, Layout
from testcarve.model.services import Service
from testcarve.project.files import content_of

_LONGEST_TEST = 70
_NUMBER_WIDTH = len("_2")  # what a name gains if the file has it already


@dataclass(frozen=True)
class Destination:
    """Paths are from the project's root."""

    into: str | None = None
    like: str | None = None

    def check(self, root: Path) -> None:
        if self.into is not None and (
            not self.into.endswith(".py") or not may_hold_tests(root, self.into) or (root / self.into).is_dir()
        ):
            raise UsageError(f"--into {self.into} is no test file; name one such as tests/test_app.py")


class Placer:
    def __init__(
        self, project: PythonProject, evidence: Evidence, destination: Destination, django: DjangoProject | None = None
    ) -> None:
        self.django = django
        self.before: dict[str, bytes | None] = {}  # each file as it stood when it was first read
        self.avoided: set[str] = set()  # existing files that do not load, so that nothing added to them would run
        self.hidden_modules: frozenset[str] = frozenset()
        self.notices = check_collected(destination.into, project) if destination.into else []
        self._project, self._evidence, self._destination = project, evidence, destination
        self.packages = {source.module.partition(".")[0] for source in evidence.sources.values()}
        example = destination.like or destination.into
        asked = self._style_of(example).framework if example and self.read(example) is not None else None
        is_forced = project.settings.generate.framework != "auto"
        is_possible = asked == "unittest" or "pytest" in project.interpreter.packages
        self.framework = asked if asked and is_possible and not is_forced else project.stack.framework
        if django is not None:
            self.framework = "pytest" if django.runner == "pytest" else "unittest"
        self._can_use_mocker = self.framework == "pytest" and "pytest_mock" in project.interpreter.packages
        if project.settings.generate.mocks == "pytest-mock" and not self._can_use_mocker:
            cause = f"is not installed for {project.interpreter.path}" if self.framework == "pytest" else "needs pytest"
            raise UsageError(f"pytest-mock {cause}; choose unittest.mock")

    def portable(self) -> Self:
        """A copy without the recorded calls, of which it has no more need."""
        slim = copy(self)
        slim._evidence = replace(self._evidence, processes=())
        return slim

    def plain_style(self, style: Style | None = None) -> Style:
        """Under Django, a test that needs no database has a base class which refuses it one."""
        mocks = self._project.settings.generate.mocks
        mocker = self._can_use_mocker and (bool(style and style.mocker) if mocks == "auto" else mocks == "pytest-mock")
        style = replace(style or Style(), framework=self.framework, mocker=mocker)
        return replace(style, base_class=("django.test", "SimpleTestCase")) if self.django else style

    def read(self, path: str) -> bytes | None:
        if path not in self.before:
            self.before[path] = content_of(self._project.root / path)
        return self.before[path]

    def _style_of(self, path: str) -> Style:
        return read_style(self.read(path) or b"", self.packages, path, self._project.stack.discovery)

    def file_for_requests(self, service: Service) -> str:
        """They share their set-up, so they share a file."""
        stack = self._project.stack
        return self._destination.into or self._usable(
            posixpath.join(stack.test_dir, stack.file_pattern.format(f"{service.name}_requests"))
        )

    def _usable(self, path: str) -> str:
        if path not in self.avoided and self._parses(path):
            return path
        folder, name = posixpath.split(path.removesuffix(".py"))
        return posixpath.join(folder, f"{name}_carved.py" if name.startswith("test") else f"carved_{name}.py")

    def file_for(self, source_path: str) -> str:
        if self._destination.into:
            return self._destination.into
        if self.django:
            return self._usable(django_project.file_for(source_path, self.django, self._project))
        stack, sources = self._project.stack, self._evidence.sources
        parts = [part.strip("_") for part in sources[source_path].module.split(".")]
        is_shared = sum(source.module.rpartition(".")[2].strip("_") == parts[-1] for source in sources.values()) > 1
        stem = "_".join(parts[-2:]) if is_shared else parts[-1]
        if stack.framework == "unittest":  # it discovers only what can be imported by name
            stem = re.sub(r"\W", "_", stem)
        path = posixpath.join(stack.test_dir, stack.file_pattern.format(stem))
        # Two test modules of one name clash in pytest's default import mode.
        namesakes = [file for file in self._project.files if posixpath.basename(file) == posixpath.basename(path)]
        if namesakes and path not in namesakes:
            path = namesakes[0] if parts[0].encode() in (self.read(namesakes[0]) or b"") else ""
        if not path or path in self.avoided or not self._parses(path):
            return posixpath.join(stack.test_dir, stack.file_pattern.format(f"{stem}_carved"))
        return path

    def _parses(self, path: str) -> bool:
        try:
            self._style_of(path)
        except UsageError:
            return False
        return True

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        symbols = self._evidence.symbols
        groups: dict[str, list[Chosen]] = defaultdict(list)
        for test in sorted(
            tests, key=lambda t: (symbols[t.scenario.symbol].path, symbols[t.scenario.symbol].first_line)
        ):
            service, source = test.scenario.service, symbols[test.scenario.symbol].path
            groups[self.file_for_requests(service) if service and not self.django else self.file_for(source)].append(
                test
            )
        files, roots = self._support_files(list(groups), self._needed_roots(tests)) if groups else ({}, [])
        ids: dict[Chosen, str] = {}
        too_long = []
        for path, group in groups.items():
            written, names, lengths = self._module(path, group, roots)
            files |= written
            ids |= {test: f"{path}::{name}" for test, name in names.items()}
            too_long += [test for test, name in names.items() if lengths.get(name, 0) > _LONGEST_TEST]
        return Layout(files, ids, tuple(too_long))

    def importable(self, path: str, root: str) -> tuple[dict[str, bytes], str]:
        """What lets that file import from that root: other files, and the lines to go before its imports."""
        is_known = self.django or root in self._project.stack.configured_roots
        files, roots = self._support_files([path], [] if is_known else [root])
        scope, folder = Scope((), Style()), posixpath.dirname(path)
        lines = [path_insertion(_from(folder, each), scope) for each in set(roots) - self._roots_relied_on(path)]
        return files, "\n".join([*scope.import_lines(), *lines])

    def _needed_roots(self, tests: Sequence[Chosen]) -> list[str]:
        """The import roots that the runner does not know. One that holds only scripts counts once a test runs one."""
        run = {spot.partition("::")[0] for test in tests for spot in test.verified.replay.reached}
        run.update(self._evidence.symbols[test.scenario.symbol].path for test in tests)
        sources = (source for source in self._evidence.sources.values() if not source.script or source.path in run)
        roots = {source.import_root for source in sources} - set(self._project.stack.configured_roots)
        return [] if self.django else sorted(roots)

    def _support_files(self, paths: list[str], roots: list[str]) -> tuple[dict[str, bytes], list[str]]:
        """What makes the project importable from the tests, and the roots that each module must still add itself."""
        stack = self._project.stack
        conftest = posixpath.join(stack.test_dir, "conftest.py")
        if self.django:
            return {}, roots
        if self.framework != "pytest":
            folders = accumulate(stack.test_dir.split("/"), posixpath.join)
            new = [folder for folder in folders if not (self._project.root / folder).exists()]
            is_used = any(posixpath.dirname(path) == stack.test_dir for path in paths)
            return {f"{folder}/__init__.py": b"" for folder in new if is_used}, roots
        if not all(path.startswith(stack.test_dir) for path in paths):
            return {}, roots
        scope = Scope((), Style())
        lines = {root: path_insertion(_from(stack.test_dir, root), scope) for root in roots}
        if (existing := self.read(conftest)) is not None:
            text = existing.decode("latin-1").replace('"', "'")
            return {}, [root for root, line in lines.items() if line not in text]
        if not roots:
            return {}, []
        parts = [
            '"""Makes the project importable from the tests."""',
            "\n".join(scope.import_lines()),
            "\n".join(lines.values()),
        ]
        return {conftest: self._formatted("\n\n".join(parts) + "\n", conftest, Style()).encode()}, []

    def _formatted(self, text: str, path: str, style: Style) -> str:
        project = self._project
        return format_source(text, project.root, path, project.stack, project.interpreter, style)

    def _roots_relied_on(self, path: str) -> set[str]:
        """Those that an existing file imports from as it loads. However the project runs it, they are on the path."""
        if (existing := self.read(path)) is None:
            return set()
        imported = {item.module.partition(".")[0] for line in parse(existing, path).body for item in imports_of(line)}
        return {s.import_root for s in self._evidence.sources.values() if s.module.partition(".")[0] in imported}

    def _names(self, path: str) -> Names:
        stack, example = self._project.stack, self._destination.like or path
        # The methods of a TestCase are found by unittest's rule, under either runner.
        discovery = stack.discovery if self.framework == "pytest" else PYTEST_DEFAULTS
        source = self.read(example)
        neighbours = tests_of(parse(source, example), discovery).values() if source else ()
        limit = stack.line_limit and stack.line_limit - (_NUMBER_WIDTH if self.read(path) else 0)
        return Names(discovery.function_form(test.name.value for test in neighbours), discovery.class_form(), limit)

    def _module(
        self, path: str, tests: list[Chosen], roots: list[str]
    ) -> tuple[dict[str, bytes], dict[Chosen, str], dict[str, int]]:
        existing, folder = self.read(path), posixpath.dirname(path)
        style = self.plain_style(self._style_of(self._destination.like or path))
        data_folder = f"data/{posixpath.basename(path).removesuffix('.py')}"
        scope = Scope(self.packages, style, data_folder, self._project.stack.line_length, self.hidden_modules)
        scope.folder = folder
        modules = {self._evidence.symbols[test.scenario.symbol].name.partition(":")[0] for test in tests}
        title = ".".join(posixpath.commonprefix([module.split(".") for module in modules])) or "the project"
        if self.django:  # its tests.py is for the whole app
            title = posixpath.basename(folder.removesuffix("/tests")) if path.endswith("tests.py") else title
        to_add = [_from(folder, root) for root in sorted(set(roots) - self._roots_relied_on(path))]
        module = final_module(tests, self._evidence.symbols, scope, title, to_add, self._names(path))
        text = self._formatted(seal(module.text), path, style)
        content, final_names = (text.encode(), {}) if existing is None else merge(existing, text, path, style.discovery)
        names = {test: final_names.get(name, name) for test, name in module.names.items()}
        lengths = {test.name: test.last_line - test.first_line + 1 for test in carved_tests(content, path)}
        data = {
            posixpath.join(folder, name): data for name, data in module.data.items() if posixpath.basename(name) in text
        }
        return {path: content} | data, names, lengths


def _from(folder: str, root: str) -> str:
    return posixpath.relpath(f"/{root}", f"/{folder}")

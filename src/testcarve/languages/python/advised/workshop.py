"""Python's `Workshop`."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing

from testcarve.choose.describing import recorded_calls
from testcarve.languages.python.advised import editing
from testcarve.languages.python.advised.briefing import Briefing
from testcarve.languages.python.advised.snippets import Cutter, import_lines
from testcarve.languages.python.advised.texts import first_line, read_source, written_tests
from testcarve.languages.python.advised.trials import Trials
from testcarve.languages.python.describing import sketch
from testcarve.languages.python.layout import Destination, Placer
from testcarve.languages.python.merging import merge
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.rehearsal import suite_for
from testcarve.languages.python.services.django_project import find_django
from testcarve.languages.python.suite_runs import SuiteStoppedError
from testcarve.languages.python.worker_launch import Launcher
from testcarve.model.advice import Add, Create, Draft, Edit, Part, Tried
from testcarve.model.digests import content_digest
from testcarve.model.errors import TestcarveError
from testcarve.model.evidence import Evidence
from testcarve.model.trace import Symbol
from testcarve.verify.sandbox import Sandbox


class PythonWorkshop:
    def __init__(self, project: PythonProject, briefing: Briefing, symbols: Sequence[Symbol], recorded: Evidence):
        """The functions are of one module."""
        self.path, self.symbols = symbols[0].path, {symbol.id: symbol for symbol in symbols}
        self._project, self._briefing, self._recorded = project, briefing, recorded
        self._source, self._notices = briefing.sources[self.path], list[str]()
        self._placer = Placer(project, Evidence(sources=briefing.sources), Destination(), find_django(project))
        self._file = self._placer.file_for(self.path)
        self._existing = self._placer.read(self._file)
        self._support, self._preamble = self._placer.importable(self._file, self._source.import_root)
        self._texts: dict[tuple[Draft, bool], str] = {}
        is_whole = len(symbols) == len(briefing.reader.functions(self.path))
        self._target = self.path if is_whole else ", ".join(id.partition("::")[2] for id in self.symbols)
        self._cutter = Cutter(project.stack.discovery, self._known_imports(), self._host(), self._is_unittest)

    @property
    def _is_unittest(self) -> bool:
        return self._placer.framework == "unittest"

    def brief(self) -> list[Part]:
        django, lines = self._placer.django, [symbol.last_line for symbol in self.symbols.values()]
        framework = f"{self._placer.framework}, in a Django project" if django else self._placer.framework
        return [
            self._briefing.stack(framework),
            self._briefing.source(self.path, lines),
            recorded_calls(self._recorded, self.symbols, sketch),
            *self._briefing.neighbours(self._file),
            *self._briefing.imported_by(self.path),
            Part("The target", f"{self._target}. Import it from {self._source.module}. The tests go to {self._file}."),
        ]

    def drafts(self, code: str) -> list[Draft]:
        """A model may take the folder that a module is imported from, such as `src`, for a package."""
        folder, top = self._source.import_root.replace("/", "."), self._source.module.partition(".")[0]
        if folder and f" {folder}.".encode() not in (self._existing or b""):
            code = re.sub(rf"(?<![\w.]){re.escape(folder)}\.(?={top}\b)", "", code)
            code = re.sub(rf"\bfrom {re.escape(folder)} (?=import {top}\b)", "", code)
        return self._cutter.drafts(code)

    def try_out(self, drafts: Sequence[Draft]) -> list[Tried]:
        """Each has a copy of the file to itself, so that a bad import spoils no other."""
        folder, name = posixpath.split(self._file)
        files, tests, found = dict(self._support), {}, {}
        for number, draft in enumerate(drafts):
            stem = f"{name.removesuffix('.py')}_draft_{number}"
            path = posixpath.join(folder, self._project.stack.file_pattern.format(stem))
            try:
                files[path], own = self._joined(self._existing, self._text(draft, False))
                tests[draft] = f"{path}::{own}"
            except TestcarveError as error:
                found[draft] = Tried(str(error))
        if tests:
            with closing(Trials(self._project, [self._source], files, files.keys() - self._support.keys())) as trials:
                found |= {draft: trials.judge(test, self.symbols, self._target) for draft, test in tests.items()}
                self._notices += trials.rig.caveats
        return [found[draft] for draft in drafts]

    def edits(self, draft: Draft, is_recorded: bool) -> tuple[Edit, ...]:
        support = (Create(path, content.decode()) for path, content in self._support.items())
        return (*support, Add(self._file, self._text(draft, is_recorded)))

    def try_together(self, edits: Mapping[Draft, Sequence[Edit]]) -> dict[Draft, str]:
        project, content, tests = self._project, self._existing, {}
        for draft, (*_, added) in edits.items():
            assert isinstance(added, Add)
            content, name = self._joined(content, added.text)
            tests[draft] = f"{self._file}::{name}"
        with Sandbox(project.root, project.files, project.settings.generate.sandbox) as sandbox:
            launcher = Launcher(project, sandbox)
            launcher.django = self._placer.django
            suite = suite_for(launcher, self._placer, [self._source])
            try:
                with suite.holding({**self._support, self._file: content or b""}):
                    failures = suite.failures(list(dict.fromkeys(tests.values())))
            except SuiteStoppedError as error:
                return dict.fromkeys(tests, str(error))
        self._notices += suite.notices
        where = "with the others, under another clock, zone, order and seed"
        return {draft: f"it fails {where}: {failures[test]}" for draft, test in tests.items() if test in failures}

    def line_of(self, tried: Tried) -> int:
        ((symbol, _),) = Counter(sorted(branch.rpartition("@")[0] for branch in tried.branches)).most_common(1)
        return self.symbols[symbol].first_line

    def notices(self) -> list[str]:
        return self._notices

    def close(self) -> None:
        """Each trial has cleared its own sandbox away."""

    def _joined(self, content: bytes | None, text: str) -> tuple[bytes, str]:
        discovery = self._project.stack.discovery
        name = written_tests(text, discovery)[-1].name
        merged, names = (text.encode(), {}) if content is None else merge(content, text, self._file, discovery)
        return merged, names.get(name, name)

    def _text(self, draft: Draft, is_recorded: bool) -> str:
        """One that may hold recorded values is marked as any generated test is, and so is kept from later prompts."""
        if (draft, is_recorded) not in self._texts:
            lines, test = draft.text.split("\n"), written_tests(draft.text, self._project.stack.discovery)[-1].node
            mark = f"carved {content_digest(draft.text.encode())[:6]}" if is_recorded else "by a model"
            head = range(test.lineno - 1, first_line(test.body[0]) - 1)
            if (at := next((at for at in head if re.search(r":\s*(#.*)?$", lines[at])), None)) is not None:
                lines[at] = re.sub(r":\s*(#.*)?$", f":  # {mark}", lines[at], count=1)
            if self._preamble:
                lines = [self._preamble, *(f"{n}  # noqa: E402" if re.match("from |import ", n) else n for n in lines)]
            self._texts[draft, is_recorded] = editing.formatted(
                self._project, self._file, "\n".join(lines), self._existing
            )
        return self._texts[draft, is_recorded]

    def _known_imports(self) -> dict[str, str]:
        """What a test may have meant by a name that it does not import."""
        module, tree = self._source.module, parsed(read_source(self._project.root, self.path))
        defined = [
            node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        ]
        absolute = {name: line for name, line in import_lines(tree).items() if not line.startswith("from .")}
        theirs = import_lines(parsed(read_source(self._project.root, self._file))) if self._existing else {}
        django = {"TestCase": "from django.test import TestCase"} if self._placer.django else {}
        return absolute | django | theirs | {name: f"from {module} import {name}" for name in defined}

    def _host(self) -> tuple[str, str]:
        """The file's last class of tests, if it has one."""
        text, discovery = (
            read_source(self._project.root, self._file, self._existing or b""),
            self._project.stack.discovery,
        )
        names = {test.name.partition(".")[0] for test in written_tests(text, discovery) if "." in test.name}
        for node in (n for n in reversed(parsed(text).body) if isinstance(n, ast.ClassDef) and n.name in names):
            return node.name, ", ".join(map(ast.unparse, node.bases))
        stem = self._source.module.rpartition(".")[2].title().replace("_", "")
        base = "TestCase" if self._placer.django else "unittest.TestCase"
        return discovery.class_form().around(stem), base * self._is_unittest

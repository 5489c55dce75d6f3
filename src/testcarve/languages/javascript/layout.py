"""Decides which file each test goes to, and what those files will hold."""

import codecs
import posixpath
import re
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from textwrap import dedent

from testcarve.languages.javascript.aliases import aliases_in_tests
from testcarve.languages.javascript.describing import title_of
from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE
from testcarve.languages.javascript.markers import sealed
from testcarve.languages.javascript.project import NodeProject
from testcarve.languages.javascript.reading import Imports, Style, imports_of, restyled
from testcarve.languages.javascript.render.blocks import Test, block, test_text
from testcarve.languages.javascript.render.frameworks import framework_for
from testcarve.languages.javascript.render.scope import Exports, Scope
from testcarve.languages.layouts import file_by_file
from testcarve.model.errors import UsageError
from testcarve.model.outcomes import Chosen, Layout
from testcarve.model.trace import Symbol
from testcarve.project.files import content_of

_LONGEST_TEST = 70
_NAMED = re.compile(r"\.(test|spec)\.[cm]?[jt]sx?$")
_TYPED = re.compile(r"\.[cm]?tsx?$")
_RELATIVE_IMPORT = re.compile(r"""\bfrom ["']\.[^"']*?(\.[cm]?[jt]s)?["']""")
_MOCKS = re.compile(rb"\b(jest|vi)\.(mock|unstable_mockModule)\(")  # of a module, for the whole file
_OPTIONAL = ("sinon", "@types/jest")


class Placer:
    """It can be pickled."""

    def __init__(
        self, project: NodeProject, symbols: Mapping[str, Symbol], into: str | None, like: str | None = None
    ) -> None:
        self.exports = Exports()
        self.before: dict[str, bytes | None] = {}  # each file as it stood when it was first read
        self.avoided: set[str] = set()  # existing files that do not load, so that nothing added to them would run
        self.loose: set[str] = set()  # the keys of tests that TypeScript accepts only with casts
        self._project, self._symbols, self._into, self._like = project, symbols, into, like
        self._aliases = aliases_in_tests(project)
        self._outlines: dict[str, Imports] = {}
        if into is not None and not (SOURCE.search(into) and TEST_FILE.search(into)):
            raise UsageError(f"--into {into} is no file for JavaScript tests; name one such as test/app.test.js")
        if into is not None and (problem := self._outline(into).problem):
            raise UsageError(f"--into {into} does not parse: {problem}; correct it first")
        if like is not None and not (SOURCE.search(like) and self._read(like) and not self._outline(like).problem):
            raise UsageError(f"--like {like} is no file of JavaScript that parses; name one of the project's tests")

    def lay_out(self, tests: Sequence[Chosen]) -> Layout:
        return file_by_file(tests, self._symbol, self.file_for, self._file)

    def _symbol(self, test: Chosen) -> Symbol:
        return self._symbols[test.scenario.symbol]

    def _file(self, path: str, tests: list[Chosen]) -> Layout:
        project, existing, outline = self._project, self._read(path), self._outline(path)
        is_module = outline.is_module or (not outline.imports and self.is_module(path, self._symbol(tests[0]).path))
        has = frozenset(filter(project.uses, _OPTIONAL))
        framework = framework_for(project.framework, is_module, bool(_TYPED.search(path)), has)
        style, is_taken = self._style(path), "test" in outline.names
        if project.framework != "mocha" and (not is_taken or (framework.source, "test", "test") in outline.imports):
            framework = replace(framework, test=style.word)
        scope = Scope(self.exports, lambda module: self.specifier(module, path, is_module), is_module, outline)
        titles, ids, too_long, blocks = {test.title for test in outline.tests}, {}, [], []
        for module in dict.fromkeys(self._symbol(test).path for test in tests):
            texts = []
            for test in (test for test in tests if self._symbol(test).path == module):
                plain, key = title_of(test, self._symbol(test)), test.verified.key
                titles.add(title := next(t for n in count(1) if (t := plain + f" ({n})" * (n > 1)) not in titles))
                texts.append(test_text(Test(test.scenario, title, key, key in self.loose), scope, framework))
                ids[test] = f"{path}::{_stem(module)}::{title}"
                too_long += [test] * (texts[-1].count("\n") > _LONGEST_TEST)
            blocks.append(block(_stem(module), texts, scope, framework))
        parts = (restyled(path, "\n".join(each), style) for each in (scope.import_lines(), blocks))
        imports, body = (formatted(self._project, path, each) for each in parts)
        content = joined(existing or b"", outline.imports_end, imports, body)
        return Layout({path: sealed(path, content, {test.verified.key for test in tests})}, ids, tuple(too_long))

    def _style(self, path: str) -> Style:
        """Of the example, of the file itself, or of the nearest other file of tests."""
        others = [each for each in self._project.files if _NAMED.search(each)]
        nearest = max(others, key=lambda each: len(posixpath.commonprefix([each, path])), default=path)
        return self._outline(self._like or (path if self._outline(path).tests else nearest)).style

    def file_for(self, module: str) -> str:
        if self._into is not None:
            return self._into
        project = self._project
        others = [path for path in project.files if _NAMED.search(path)]
        kind = Counter(_NAMED.findall(path)[0] for path in others).most_common(1)
        place = f"{self._folder(module, others)}/{_stem(module)}".lstrip("/")
        suffix = f".{kind[0][0] if kind else 'test'}{self._suffix(module, place)}"
        choices = (place + f".{number}" * (number > 1) + suffix for number in count(1))
        return next(path for path in choices if self._may_join(path))

    def _may_join(self, path: str) -> bool:
        return not (path in self.avoided or self._outline(path).problem or _MOCKS.search(self._read(path) or b""))

    def _folder(self, module: str, others: list[str]) -> str:
        """Where most tests are: beside their sources, or in one folder of the root or of each package."""
        project = self._project
        if project.settings.generate.test_dir:
            return posixpath.normpath(project.settings.generate.test_dir).removeprefix(".")
        tests = others or [path for path in project.files if SOURCE.search(path) and TEST_FILE.search(path)]
        home = project.package_of(module)
        if not tests:  # Mocha looks only in the root's folder
            folder = "tests" if project.framework in ("jest", "vitest") else "test"
            return folder if project.framework == "mocha" else posixpath.join(home, folder)

        def place(test: str) -> str:
            theirs, ours = (f"{package}/", f"{home}/") if home and (package := project.package_of(test)) else ("", "")
            return ours + _place(test.removeprefix(theirs), posixpath.dirname(module.removeprefix(ours)))

        examples = [path for path in tests if home and project.package_of(path) == home] or tests
        return Counter(map(place, examples)).most_common(1)[0][0].rstrip("/")

    def _suffix(self, module: str, place: str) -> str:
        suffix = posixpath.splitext(module)[1].removesuffix("x")
        if _TYPED.search(module):
            return suffix if suffix == ".mts" else ".ts"
        if self._project.framework in ("jest", "vitest"):  # Jest collects no other by default, and Vitest takes any
            return ".js"
        return ".mjs" if module in self.exports.es_modules and not self._project.is_module(place) else ".js"

    def is_module(self, path: str, module: str) -> bool:
        project = self._project
        if path.endswith(".cjs"):
            return False
        is_transformed = project.framework == "vitest" or _TYPED.search(path) or module in self.exports.es_modules
        return bool(is_transformed or project.is_module(path) or path.endswith(".mjs"))

    def specifier(self, module: str, path: str, is_module: bool) -> str:
        """A TypeScript file is named as the project's own imports name theirs."""
        relative = posixpath.relpath(module, posixpath.dirname(path) or ".")
        relative = relative if relative.startswith("../") else f"./{relative}"
        aliased = (alias + module.removeprefix(to) for to, alias in self._aliases.items() if module.startswith(to))
        stem, suffix = posixpath.splitext(next(aliased, relative))
        if not _TYPED.search(module):
            return stem if suffix == ".js" and not is_module else stem + suffix
        sources = (self._project.root / each for each in self._project.files if _TYPED.search(each))
        usual = next(
            (found for file in sources for found in _RELATIVE_IMPORT.findall(file.read_text("utf-8", "replace"))), None
        )
        if usual is None:
            settings = (content_of(self._project.root / "tsconfig.json") or b"").lower()
            is_native = self._project.framework == "node:test" and not self._project.uses("tsx")
            is_strict = self._project.is_module(path) and re.search(rb'"node(next|\d\d)"', settings)
            usual = ".ts" if is_native else ".js" * bool(is_strict)
        return stem + (
            suffix if usual.endswith("ts") else suffix.replace("ts", "js").removesuffix("x") if usual else ""
        )

    def _read(self, path: str) -> bytes | None:
        if path not in self.before:
            self.before[path] = content_of(self._project.root / path)
        return self.before[path]

    def _outline(self, path: str) -> Imports:
        if path not in self._outlines:
            content = self._read(path)
            self._outlines[path] = imports_of([(path, content)])[0] if content else Imports()
        return self._outlines[path]


def formatted(project: NodeProject, path: str, text: str) -> str:
    if text and project.uses("prettier"):
        command = [str(project.node), str(project.program("prettier")), "--stdin-filepath", path]
        done = subprocess.run(command, cwd=project.root, input=text.encode(), capture_output=True)
        text = done.stdout.decode() if done.stdout and not done.returncode else text
    return text.replace("\r\n", "\n").strip("\n")


def code_of(content: bytes, key: str) -> str:
    """The generated test that has this key."""
    found = re.search(
        rf"^([ \t]*)// carved {key}.*?^\1\}}\);?", content.decode(errors="replace"), re.MULTILINE | re.DOTALL
    )
    return dedent(found[0]) if found else ""


def _stem(module: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(module)[0])
    if name != "index" or "/" not in folder:
        return name
    return posixpath.basename(folder.removesuffix("/src"))


def _place(test: str, source_folder: str) -> str:
    """The folder for a source's tests, if they were to lie as this one does."""
    *folders, _ = test.split("/")
    if folders[-1:] == ["__tests__"] and len(folders) > 1:
        return posixpath.join(source_folder, "__tests__")
    top = next((at for at, name in enumerate(folders) if TEST_FILE.search(f"{name}/")), None)
    return source_folder if top is None else "/".join(folders[: top + 1])


def joined(existing: bytes, imports_end: int, imports: str, body: str) -> bytes:
    """Every byte of the existing file stays."""
    mark = codecs.BOM_UTF8 * existing.startswith(codecs.BOM_UTF8)
    lines = existing.removeprefix(mark).splitlines(keepends=True)
    newline = b"\r\n" if existing.count(b"\r\n") * 2 > existing.count(b"\n") else b"\n"
    if lines and not lines[-1].endswith((b"\n", b"\r")):
        lines[-1] += newline
    top, rest = b"".join(lines[:imports_end]), b"".join(lines[imports_end:])
    added, appended = (f"{text}\n".encode().replace(b"\n", newline) if text else b"" for text in (imports, body))
    return mark + top + added + rest + newline * bool(top + added + rest) + appended

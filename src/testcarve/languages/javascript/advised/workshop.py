"""JavaScript's `Workshop`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from testcarve.ai.replies import unfenced
from testcarve.choose.describing import recorded_calls
from testcarve.languages.javascript.advised import texts
from testcarve.languages.javascript.advised.kit import NodeKit
from testcarve.languages.javascript.advised.trials import NodeTrials, is_branch, line_spot
from testcarve.languages.javascript.describing import sketch
from testcarve.languages.javascript.layout import Placer, formatted
from testcarve.languages.javascript.reading import arcs_of, imports_of
from testcarve.languages.javascript.render.frameworks import framework_for
from testcarve.languages.javascript.render.scope import Exports, Scope
from testcarve.languages.rewriting import failure_of, key_of
from testcarve.model.advice import Add, Draft, Edit, Part, Tried
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.impact import Measures
from testcarve.model.trace import Symbol
from testcarve.model.trials import Ending
from testcarve.project.files import content_of

_WORDS = ("describe", "it", "test", "expect", "beforeEach", "afterEach", "assert")
_CHECK = re.compile(r"\b(expect|assert)\b\s*[.(]")
_MOST_LISTED, _MOST_FILES = 30, 100


class NodeWorkshop:
    def __init__(self, kit: NodeKit, symbols: Sequence[Symbol], evidence: Evidence) -> None:
        project, self.path = kit.project, symbols[0].path
        self._kit, self._symbols, self._evidence = kit, symbols, evidence
        self._lines = {line for each in symbols for line in range(each.first_line, each.last_line + 1)}
        self._target = ", ".join(each.id.partition("::")[2] for each in symbols if "<" not in each.id) or self.path
        placer, (own,) = Placer(project, {}, None), imports_of([(self.path, kit.read(self.path).encode())])
        placer.exports = replace(placer.exports, es_modules=frozenset([self.path] * own.is_module))
        self._file = placer.file_for(self.path)
        self._is_module = placer.is_module(self._file, self.path)
        self._specifier = placer.specifier(self.path, self._file, self._is_module)
        self._existing, self._trials = content_of(project.root / self._file), NodeTrials(project, {})
        self._taken = {t.name for t in kit.tests_in(self._file, kit.read(self._file))} if self._existing else set()

    def brief(self) -> list[Part]:
        kit, verb = self._kit, "import it from" if self._is_module else "require it as"
        return [
            kit.stack(),
            Part(self.path, kit.read(self.path)),
            *kit.imported_by(self.path),
            *kit.neighbours(self._file),
            recorded_calls(self._evidence, {each.id for each in self._symbols}, sketch),
            Part("The target", f'{self._target}. The tests go to {self._file}, and {verb} "{self._specifier}".'),
        ]

    def drafts(self, code: str) -> list[Draft]:
        text = unfenced(code).strip("\n") + "\n"
        (layout,) = imports_of([(self._file, text.encode())])
        if layout.problem:
            return [Draft("a test", text, f"it does not parse: {layout.problem}")]
        names = [test.name for test in texts.written_tests(self._file, text)]
        objections = [
            texts.objection(self._file, text),
            "it holds no test" * (not names),
            "it asserts nothing" * (not _CHECK.search(text)),
            *(f"there is a test {name} already" for name in names if name in self._taken),
        ]
        scope = Scope(Exports(), str, self._is_module)
        framework = framework_for(self._kit.project.framework, self._is_module, self._file.endswith("ts"), frozenset())
        for word in (word for word in _WORDS if re.search(rf"(?<![\w.]){word}[.(]", text) and word not in layout.names):
            if word != "expect" or framework.has_expect:
                framework.word(scope, word)
        text = "\n".join([*scope.import_lines(), text])
        return [Draft(", ".join(names) or "a test", text, next(filter(None, objections), ""))]

    def try_out(self, drafts: Sequence[Draft]) -> list[Tried]:
        return [self._tried(draft) for draft in drafts]

    def covered_already(self) -> tuple[Tried, Part]:
        """What the project's tests take and catch, and for a prompt what is left."""
        kit, lines = self._kit, self._kit.read(self.path).split("\n")
        files = list(filter(kit.holds_tests, kit.project.files))[:_MOST_FILES]
        endings = self._trials.run_all(files, {}, Measures(coverage=True)) if files else []
        passing = [each for each in endings if each.status == "passed" and self._own(each.reached)]
        reached = frozenset().union(*(self._own(each.reached) for each in passing))
        faults, every = self._trials.faults(reached), arcs_of([(self.path, "\n".join(lines).encode())])[0]
        uncaught = [fault for fault in faults if not self._trials.under(fault, passing)]
        unrun = sorted(n for n in every.lines & self._lines if line_spot(self.path, n) not in reached)
        untaken = sorted(a for a, b in every.branches if a in self._lines and f"{self.path}@{a}>{b}" not in reached)
        missed = [f"line {line}: `{lines[line - 1].strip()}` is never run" for line in unrun]
        missed += [f"line {n}: `{lines[n - 1].strip()}` goes only one way" for n in untaken if n not in unrun]
        missed += [f"line {f.line}: no test fails when {f.description}" for f in uncaught]
        caught = frozenset(key_of(fault) for fault in faults if fault not in uncaught)
        return Tried("", reached, caught), Part("What the project's tests miss", "\n".join(missed[:_MOST_LISTED]))

    def edits(self, draft: Draft, is_recorded: bool) -> tuple[Edit, ...]:
        """One that was written from recorded values is marked like a generated test, as it may hold some."""
        lines, mark = draft.text.split("\n"), "// By a model."
        mark = f"// carved {content_digest(draft.text.encode())[:6]}" if is_recorded else mark
        for test in reversed(texts.written_tests(self._file, draft.text)):
            lines.insert(test.first - 1, re.split(r"\S", test.text)[0] + mark)
        return (Add(self._file, formatted(self._kit.project, self._file, "\n".join(lines)) + "\n"),)

    def try_together(self, edits: Mapping[Draft, Sequence[Edit]]) -> dict[Draft, str]:
        content = self._existing
        for draft, own in edits.items():
            try:
                content = texts.edited(content, own)
            except UsageError as error:
                return {draft: str(error)}
        for draft, why in zip(edits, self._failures(list(edits), content or b""), strict=True):
            if why:
                return {draft: f"it does not pass with the others: {why}"}
        return {}

    def line_of(self, tried: Tried) -> int:
        line = min(int(key.rpartition(":")[2].partition("#")[0]) for key in tried.faults)
        return min(each.first_line for each in self._symbols if each.first_line <= line <= each.last_line)

    def notices(self) -> list[str]:
        return self._trials.caveats

    def close(self) -> None:
        self._trials.close()

    def _ids(self, draft: Draft) -> list[str]:
        return [f"{self._file}::{test.name}" for test in texts.written_tests(self._file, draft.text)]

    def _failures(self, drafts: Sequence[Draft], content: bytes) -> list[str]:
        ids = [self._ids(draft) for draft in drafts]
        endings = self._trials.run_all([id for own in ids for id in own], {self._file: content})
        return [next(filter(None, (failure_of(each) for each in endings if each.test in own)), "") for own in ids]

    def _own(self, spots: frozenset[str]) -> frozenset[str]:
        inside = (spot for spot in spots if spot.startswith(f"{self.path}@"))
        return frozenset(spot for spot in inside if abs(int(spot.rpartition(">")[2])) in self._lines)

    def _tried(self, draft: Draft) -> Tried:
        """A crash alone proves nothing: any call would do that."""
        try:
            files = {self._file: texts.edited(self._existing, [Add(self._file, draft.text)])}
        except UsageError as error:
            return Tried(str(error))
        endings: list[Ending] = self._trials.run_all(self._ids(draft), files, Measures(coverage=True))
        if failure := next(filter(None, map(failure_of, endings)), ""):
            return Tried(failure)
        if not (reached := frozenset().union(*(self._own(each.reached) for each in endings))):
            return Tried(f"it does not run {self._target}")
        statuses = {
            key_of(f): {*self._trials.each_under(f, endings, files).values()} for f in self._trials.faults(reached)
        }
        if not any("failed" in each for each in statuses.values()):
            return Tried(f"none of its assertions fails when {self._target} is broken")
        caught = frozenset(key for key, found in statuses.items() if found - {"passed"})
        return Tried("", frozenset(filter(is_branch, reached)), caught)

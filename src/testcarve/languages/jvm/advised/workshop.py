"""The JVM's `Workshop`."""

import re
from collections.abc import Mapping, Sequence

from testcarve.ai.replies import unfenced
from testcarve.choose.describing import recorded_calls
from testcarve.languages.jvm import editing
from testcarve.languages.jvm.advised import texts
from testcarve.languages.jvm.advised.kit import JvmKit
from testcarve.languages.jvm.describing import sketch
from testcarve.languages.jvm.layout import Placer
from testcarve.languages.jvm.render.printing import JUNIT, TEST
from testcarve.languages.jvm.render.scope import Scope
from testcarve.languages.rewriting import failure_of, key_of
from testcarve.model.advice import Add, Draft, Edit, Part, Tried
from testcarve.model.digests import content_digest
from testcarve.model.errors import UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.trace import Symbol
from testcarve.model.trials import Ending
from testcarve.project.files import content_of

_MOST_LISTED, _MOST_FILES = 30, 100


class JvmWorkshop:
    def __init__(self, kit: JvmKit, symbols: Sequence[Symbol], evidence: Evidence) -> None:
        self.path, self._kit, self._symbols, self._evidence = symbols[0].path, kit, symbols, evidence
        self._target = ", ".join(each.id.partition("::")[2] for each in symbols)
        placer = Placer(kit.project, {}, None)
        self._file, self._style = placer.file_for(self.path), placer.style(self.path)
        self._existing = content_of(kit.project.root / self._file)
        self._blank = editing.blank_class(self._file, self._style.package, self._style.is_public)
        self._class = editing.holder(self._file, self._existing or self._blank)[0]
        self._taken = {unit.member for unit in kit.project.outline(self._file).functions}

    def brief(self) -> list[Part]:
        kit = self._kit
        return [
            kit.stack(),
            Part(self.path, kit.read(self.path)),
            *kit.imported_by(self.path),
            *kit.neighbours(self._file),
            recorded_calls(self._evidence, {each.id for each in self._symbols}, sketch),
            Part("The target", f"{self._target}. The tests are methods of the class in {self._file}."),
        ]

    def drafts(self, code: str) -> list[Draft]:
        """Each is a whole file. A model often leaves out the imports of JUnit."""
        text = unfenced(code).strip("\n") + "\n"
        try:
            piece = texts.piece_of(self._file, text)
        except UsageError as error:
            return [Draft("a test", text, str(error))]
        scope = Scope(self._style, "\n".join(piece.imports))
        scope.imported(TEST[self._style.framework])
        for name in re.findall(r"(?<![\w.])assert(?!That\b|Fails)[A-Z]\w*(?=\()", text):
            scope.imported(f"{JUNIT[self._style.framework]}.{name}", is_static=True)
        piece.imports.extend(scope.import_lines("\n".join(piece.imports)))
        objections = [
            texts.objection(text),
            "it holds no test" * (not piece.tests),
            "it asserts nothing" * (not texts.CHECK.search(re.sub(r"[{;]", "\n", text))),
            *(f"there is a test {name} already" for name in piece.tests if name in self._taken),
        ]
        whole = texts.added(self._file, self._blank, piece).decode()
        return [Draft(", ".join(piece.tests) or "a test", whole, next(filter(None, objections), ""))]

    def try_out(self, drafts: Sequence[Draft]) -> list[Tried]:
        return [self._tried(draft) for draft in drafts]

    def covered_already(self) -> tuple[Tried, Part]:
        """What the project's tests take and catch, and for a prompt what is left."""
        trials, lines = self._kit.trials({}), self._kit.read(self.path).split("\n")
        endings = (each for path in self._kit.project.test_files[:_MOST_FILES] for each in trials.run(path))
        passing = [each for each in endings if each.status == "passed" and self._own([each])]
        reached = self._own(passing)
        every = {f"{each.id}@L{line}" for each in self._symbols for line in range(each.first_line, each.last_line + 1)}
        faults = trials.faults(every | reached)
        uncaught = [fault for fault in faults if fault.spot not in reached or not trials.under(fault, passing)]
        missed = dict.fromkeys(
            f"line {f.line}: no test fails when {f.description}"
            if f.spot in reached
            else f"line {f.line}: `{lines[f.line - 1].strip()}` is never run"
            for f in sorted(uncaught, key=lambda fault: fault.line)
        )
        caught = frozenset(key_of(fault) for fault in faults if fault not in uncaught)
        return Tried("", _branches(reached), caught), Part(
            "What the project's tests miss", "\n".join(list(missed)[:_MOST_LISTED])
        )

    def edits(self, draft: Draft, is_recorded: bool) -> tuple[Edit, ...]:
        """One that was written from recorded values is marked like a generated test, as it may hold some."""
        lines, mark = draft.text.split("\n"), "// By a model."
        mark = f"// carved {content_digest(draft.text.encode())[:6]}" if is_recorded else mark
        for test in reversed(texts.written_tests(self._file, draft.text)):
            lines.insert(test.first - 1, re.split(r"\S", test.text)[0] + mark)
        return (Add(self._file, "\n".join(lines)),)

    def try_together(self, edits: Mapping[Draft, Sequence[Edit]]) -> dict[Draft, str]:
        content = texts.edited(self._existing, [edit for own in edits.values() for edit in own])
        trials = self._kit.trials({self._file: content})
        failures = (
            (draft, failure_of(each)) for draft in reversed(list(edits)) for each in trials.run_rows(self._ids(draft))
        )
        return next(({draft: f"it does not pass with the others: {why}"} for draft, why in failures if why), {})

    def line_of(self, tried: Tried) -> int:
        line = min(int(key.rpartition(":")[2].partition("#")[0]) for key in tried.faults)
        return max((each.first_line for each in self._symbols if each.first_line <= line), default=line)

    def notices(self) -> list[str]:
        return self._kit.trials({}).caveats

    def close(self) -> None:
        """The sandbox is the kit's."""

    def _ids(self, draft: Draft) -> list[str]:
        return [f"{self._file}::{self._class}.{name}" for name in texts.piece_of(self._file, draft.text).tests]

    def _own(self, endings: Sequence[Ending]) -> frozenset[str]:
        starts = tuple(each.id + joint for each in self._symbols for joint in ("@", ".<"))
        return frozenset(spot for each in endings for spot in each.reached if spot.startswith(starts))

    def _tried(self, draft: Draft) -> Tried:
        """A crash alone proves nothing: any call would do that."""
        trials = self._kit.trials({self._file: texts.edited(self._existing, [Add(self._file, draft.text)])})
        endings = trials.run_rows(self._ids(draft))
        if failure := next(filter(None, map(failure_of, endings)), ""):
            return Tried(failure)
        if not (reached := self._own(endings)):
            return Tried(f"it does not run {self._target}")
        statuses = {key_of(fault): trials.under(fault, endings) for fault in trials.faults(reached)}
        if "failed" not in statuses.values():
            return Tried(f"none of its assertions fails when {self._target} is broken")
        return Tried("", _branches(reached), frozenset(key for key, status in statuses.items() if status))


def _branches(spots: frozenset[str]) -> frozenset[str]:
    return frozenset(spot for spot in spots if spot.rpartition("@")[2].isdigit())

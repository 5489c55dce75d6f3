"""The `Workshop` of a language that has no recorder."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from testcarve.ai.replies import unfenced
from testcarve.languages.others._protocol import Language, Plan
from testcarve.languages.others.faults import faults
from testcarve.languages.others.files import added
from testcarve.model.advice import Add, Draft, Edit, Part, Tried
from testcarve.model.errors import TestcarveError, UsageError
from testcarve.project.files import content_of, project_files
from testcarve.project.settings import Settings
from testcarve.verify.sandbox import Sandbox

_MOST_FAULTS = 24
_TIMEOUTS_TO_BUILD = 15
_LAST_WORDS, _LONGEST_NEIGHBOUR = 1500, 5000


class OtherWorkshop:
    """The plan's command is one that the user has confirmed. It is the only one that is ever run on a model's code."""

    def __init__(self, root: Path, settings: Settings, language: Language, plan: Plan, target: tuple[str, str, range]):
        """The target is a path, what to call it, and its lines."""
        self.path, self._target, self._lines = target
        self._root, self._settings, self._language, self._plan = root, settings, language, plan
        self._cleanups, self._imports = ExitStack(), list(plan.imports)
        self._existing = content_of(root / plan.file)
        self._taken = set(language.TEST.findall(self._read(plan.file)))
        self._notices: list[str] = []
        self._has_built = False

    def brief(self) -> list[Part]:
        plan = self._plan
        return [
            Part("The stack", "\n".join(plan.facts)),
            Part(self.path, self._read(self.path)),
            Part(plan.manifest, self._read(plan.manifest), is_needed=False),
            *(Part(each, self._read(each)[:_LONGEST_NEIGHBOUR], is_needed=False) for each in plan.neighbours),
            Part("The target", f"{self._target}. The tests go to {plan.file}."),
        ]

    def drafts(self, code: str) -> list[Draft]:
        language, code = self._language, unfenced(code).strip("\n") + "\n"
        _, imports, body = language.split(code)
        names, whole = language.TEST.findall(body), "\n".join([*imports, body])
        objections = [
            *(f"refused, as it {what}" for what, pattern in language.FORBIDDEN.items() if re.search(pattern, whole)),
            *(["it holds no test function"] if not names else []),
            *(["it asserts nothing"] if not language.CHECK.search(body) else []),
            *(f"there is a test {name} already" for name in names if name in self._taken),
        ]
        self._imports += [] if objections else imports
        text = language.join(self._plan.head, self._imports, body)
        return [Draft(", ".join(names) or "a test", text, next(iter(objections), ""))]

    def try_out(self, drafts: Sequence[Draft]) -> list[Tried]:
        failures = {draft: self._failures([draft]).get(draft, "") for draft in drafts}
        passing = [draft for draft in drafts if not failures[draft]]
        failures |= self._clashes(passing)
        caught = self._caught([draft for draft in passing if not failures[draft]])
        idle = f"it passes however {self._target} is broken"
        return [Tried(failures[d] or idle * (not caught[d]), faults=frozenset(caught.get(d, ()))) for d in drafts]

    def edits(self, draft: Draft, is_recorded: bool) -> tuple[Edit, ...]:
        head, imports, body = self._language.split(draft.text)
        text = self._language.join(head, imports, f"// By a model.\n{body}")
        status, formatted = self._run(self._language.formatter(), text) if self._can_format else (1, "")
        return (Add(self._plan.file, formatted if status == 0 else text),)

    def try_together(self, edits: Mapping[Draft, Sequence[Edit]]) -> dict[Draft, str]:
        final = {Draft(draft.name, own[-1].text): draft for draft, own in edits.items() if isinstance(own[-1], Add)}
        return {final[draft]: why for draft, why in self._clashes(list(final)).items()}

    def line_of(self, tried: Tried) -> int:
        return min(int(fault.partition("#")[0]) for fault in tried.faults)

    def notices(self) -> list[str]:
        return self._notices

    def close(self) -> None:
        self._cleanups.close()

    @property
    def _can_format(self) -> bool:
        return shutil.which(self._language.formatter()[0]) is not None

    @cached_property
    def _sandbox(self) -> Sandbox:
        """One for all, so that the compiler's cache lasts."""
        sandbox = Sandbox(self._root, project_files(self._root), self._settings.generate.sandbox)
        self._notices += [] if sandbox.kind else ["the sandbox is off, so nothing contained the model's code"]
        return self._cleanups.enter_context(sandbox)

    def _read(self, path: str) -> str:
        return (self._root / path).read_text("utf-8-sig", "replace") if (self._root / path).is_file() else ""

    def _clashes(self, drafts: Sequence[Draft]) -> dict[Draft, str]:
        """If they do not pass together, each is tried with those before it."""
        if not drafts or not self._failures(drafts):
            return {}
        found: dict[Draft, str] = {}
        for at, draft in enumerate(drafts):
            if failures := self._failures([each for each in drafts[: at + 1] if each not in found]):
                found[draft] = f"it does not pass with the others: {next(iter(failures.values()))}"
        return found

    def _failures(self, drafts: Sequence[Draft]) -> dict[Draft, str]:
        output = self._output(drafts)
        words = output.replace(f"{self._sandbox.project}/", "").strip()[-_LAST_WORDS:]
        return {
            d: f"`{shlex.join(self._plan.command)}` gave:\n{words}"
            for d in drafts
            if not all(self._verdicts(output, d))
        }

    def _caught(self, drafts: Sequence[Draft]) -> dict[Draft, set[str]]:
        caught: dict[Draft, set[str]] = {draft: set() for draft in drafts}
        file, source = self._sandbox.project / self.path, self._read(self.path)
        try:
            for name, broken in faults(source, self._lines[0], self._lines[-1])[:_MOST_FAULTS]:
                if not (waiting := [draft for draft in drafts if not caught[draft]]):
                    break
                file.write_text(broken, "utf-8")
                output = self._output(waiting)
                for draft in (draft for draft in waiting if False in self._verdicts(output, draft)):
                    caught[draft].add(name)
        finally:
            file.write_text(source, "utf-8")
        return caught

    def _verdicts(self, output: str, draft: Draft) -> list[bool | None]:
        return [self._language.verdict(output, name) for name in self._language.TEST.findall(draft.text)]

    def _output(self, drafts: Sequence[Draft]) -> str:
        content, file = self._existing, self._sandbox.project / self._plan.file
        for draft in drafts:
            content = added(self._language, self._plan.file, content, draft.text, self._existing is None)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content or b"")
        return self._run(self._plan.command)[1]

    def _run(self, command: list[str], given: str = "") -> tuple[int, str]:
        seconds = self._settings.generate.timeout * (1 if given or self._has_built else _TIMEOUTS_TO_BUILD)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        variables = self._language.variables()
        visible = [
            Path(each) for each in (*variables.values(), shutil.which(command[0]) or "") if Path(each).is_absolute()
        ]
        try:
            process = self._sandbox.popen(command, variables, visible, False, **pipes)
        except OSError as error:
            raise TestcarveError(f"cannot start {command[0]}: {error.strerror}") from error
        try:
            output = process.communicate(given.encode(), seconds)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            output = f"it did not end within {seconds:g} s"
        finally:
            self._sandbox.stop(process)
        self._has_built |= process.returncode == 0 and not given
        return process.returncode, output


def check_can_run(plan: Plan, settings: Settings, root: Path) -> None:
    """There is no guard inside such a process, so only the user can do without the OS sandbox."""
    if not (shutil.which(plan.command[0]) or (root / plan.command[0]).is_file()):
        raise UsageError(f"there is no {plan.command[0]} on PATH; install it, or give another --command")
    if settings.generate.sandbox != "off":
        Sandbox(root, (), "require")

"""What the model's tasks share: the request, the gateway, the memory and the result."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from testcarve.ai import embedding, memory
from testcarve.ai.gateway import Gateway, Line
from testcarve.ai.memory import Lesson
from testcarve.ai.replies import MalformedReplyError
from testcarve.ai.scanning import without_secrets
from testcarve.languages.javascript.advised.kit import NodeKit
from testcarve.languages.javascript.detecting import SOURCE, runs_in_node
from testcarve.languages.javascript.project import open_project
from testcarve.languages.javascript.reading import literals_in
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.jvm.advised import texts as jvm_texts
from testcarve.languages.jvm.advised.kit import JvmKit
from testcarve.languages.jvm.project import open_project as open_jvm_project
from testcarve.languages.kits import Kit
from testcarve.languages.python.advised.briefing import Briefing
from testcarve.languages.python.advised.kit import PythonKit
from testcarve.languages.python.advised.texts import read_source
from testcarve.languages.python.failures.literals import new_redactor
from testcarve.languages.python.parsing import parsed
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.project_secrets import learn_from_files
from testcarve.model.advice import Part, Rejection, Suggestion, Task, Usage
from testcarve.model.counting import count
from testcarve.model.errors import ModelError, UsageError
from testcarve.model.evidence import Evidence
from testcarve.model.values import walk
from testcarve.project.files import project_files
from testcarve.project.settings import Settings
from testcarve.store import Store
from testcarve.workflows.opening import open_as_recorded
from testcarve.workflows.progress import Progress
from testcarve.workflows.reviewing import load_evidence

_SHORTEST_VALUE = 4


@dataclass(frozen=True)
class Request:
    task: Task
    target: str | None = None  # from the working directory
    lines: tuple[int, int] | None = None  # an editor's selection in that file
    command: Sequence[str] = ()  # that runs the tests of a language with no recorder; the user has confirmed it
    choice: dict[str, str] = field(default_factory=dict)  # the provider, model and base_url that an editor names


class Advice(Struct, frozen=True):
    task: Task
    suggestions: list[Suggestion]
    rejected: list[Rejection]
    usage: Usage
    notices: list[str]
    nothing_to_do: str = ""  # why no model was asked


class Session:
    def __init__(self, root: Path, settings: Settings, task: Task, line: Line, progress: Progress) -> None:
        self.root, self.settings, self.task, self.progress = root, settings, task, progress
        self.rejected, self.notices = list[Rejection](), list[str]()
        self._redactor = new_redactor(settings.privacy.secret_names)
        learn_from_files(self._redactor, root)
        self.gateway = Gateway(settings, self._redactor, line, lambda: self._recorded_texts)

    @property
    def rounds(self) -> range:
        return range(1, self.settings.ai.max_rounds + 1)

    @cached_property
    def project(self) -> PythonProject:
        return open_as_recorded(self.root, self.settings)

    @cached_property
    def briefing(self) -> Briefing:
        return Briefing(self.project, self.gateway.allows_recorded_values)

    @cached_property
    def node_kit(self) -> NodeKit:
        return NodeKit(open_project(self.root, self.settings), self.gateway.allows_recorded_values)

    @cached_property
    def jvm_kit(self) -> JvmKit:
        return JvmKit(open_jvm_project(self.root, self.settings), self.gateway.allows_recorded_values)

    def kit_for(self, path: str) -> Kit:
        """That of the file's language, or else of the suite's."""
        if jvm.SOURCE.search(path) or (
            not (path.endswith(".py") or SOURCE.search(path)) and jvm.runs_on_jvm(self.root, self.settings)
        ):
            return self.jvm_kit
        is_node = SOURCE.search(path) or (not path.endswith(".py") and runs_in_node(self.root, self.settings))
        return self.node_kit if is_node else PythonKit(self.project, self.briefing)

    @cached_property
    def evidence(self) -> Evidence:
        with Store.open(self.root) as store:
            return load_evidence(self.root, store)

    def ask(self, parts: Sequence[Part], round: int, has_something: bool = False) -> tuple[list[object], list[Part]]:
        """The reply's items, and a complaint for the next round if there is none that fits.

        A failure ends the command, unless it `has_something` verified already.
        """
        self.progress("asking the model" + f", round {round}" * (round > 1), 0, 0)
        try:
            items, malformed = self.gateway.ask(self.task, parts)
        except ModelError as error:
            if isinstance(error, MalformedReplyError) and round < self.rounds[-1]:
                items, malformed = [], [str(error)]
            elif has_something:
                self.notices.append(f"the repairs stopped early: {error}")
                return [], []
            else:
                raise ModelError(f"{error}. Nothing was changed; {used(self.gateway.usage)}") from None
        self.rejected += [Rejection("part of the reply", why, round) for why in malformed]
        return items, [
            Part("Your last reply could not be read", "\n".join(malformed))
        ] if malformed and not items else []

    def recalled(self, about: str) -> list[Part]:
        if not embedding.is_installed():
            return []
        with Store.open(self.root) as store:
            if not memory.has_lessons(store):
                return []
            if self._embed is None:
                self.notices.append("earlier repairs and choices were not recalled; run `testcarve ai download` once")
                return []
            return memory.recall(store, self._embed, self.settings.ai.embedding_model, about)

    def learn_repair(self, failure: str, before: str, after: str) -> None:
        text = f"This:\n{before}\nfailed with: {failure}\nThis passed:\n{after}"
        learn(self.root, self.settings, Lesson("repair", failure, text, self.gateway.has_sent_recorded_values))

    def advice(self, suggestions: Iterable[Suggestion] = (), nothing_to_do: str = "") -> Advice:
        gateway = self.gateway
        marked = [replace(each, holds_recorded_values=gateway.has_sent_recorded_values) for each in suggestions]
        notices = list(dict.fromkeys([*gateway.notices, *self.notices]))
        return Advice(self.task, marked, self.rejected, gateway.usage, notices, nothing_to_do)

    @cached_property
    def _embed(self) -> embedding.Embed | None:
        return embedding.embedder(self.settings.ai.embedding_model)

    @cached_property
    def _recorded_texts(self) -> set[str]:
        """Those of the recordings, and of the generated tests, which outlive them."""
        records = [each for process in self.evidence.processes for each in (*process.calls.values(), *process.requests)]
        values = [part for record in records for part in walk(record)]
        for path in (
            p for p in project_files(self.root) if p.endswith(".py") or SOURCE.search(p) or jvm.SOURCE.search(p)
        ):
            try:
                if b"// carved " in (content := (self.root / path).read_bytes()) and not path.endswith(".py"):
                    values += (literals_in if SOURCE.search(path) else jvm_texts.literals_in)(path, content)
                elif b"# carved " in content:
                    tree = parsed(read_source(self.root, path, content))
                    values += [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
            except (OSError, UsageError):
                continue
        texts = {str(value) for value in values if type(value) in (str, int, float)}
        return {text for text in texts if len(text) >= _SHORTEST_VALUE}


def learn(root: Path, settings: Settings, lesson: Lesson) -> None:
    about, text = without_secrets([lesson.about, lesson.text], new_redactor(settings.privacy.secret_names))
    with Store.open(root) as store:
        memory.learn(store, replace(lesson, about=about, text=text))


def used(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{count(usage.requests, 'request')}, {'about ' * usage.is_estimated}{tokens}"

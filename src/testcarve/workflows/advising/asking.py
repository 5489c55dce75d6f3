"""Hands a request to its task."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from testcarve.ai.gateway import Line, PromptShown
from testcarve.languages.javascript.advised import texts as node_texts
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.jvm.advised import texts as jvm_texts
from testcarve.languages.python.advised.texts import read_source, written_tests
from testcarve.languages.python.discovery import PYTEST_DEFAULTS
from testcarve.languages.rewriting import Written
from testcarve.model.errors import UsageError
from testcarve.project.settings import AiSettings, Settings, load_settings
from testcarve.workflows.advising import fixing, noting, rewriting, writing
from testcarve.workflows.advising.session import Advice, Request, Session
from testcarve.workflows.progress import Listener, Progress


def open_session(root: Path, request: Request, line: Line, progress: Progress) -> Session:
    """Refuses at once what the gates would."""
    return Session(root, _settings(root, request), request.task, line, progress)


def advise(root: Path, request: Request, line: Line, progress: Progress) -> Advice:
    session = open_session(root, request, line, progress)
    if request.task == "write":
        return writing.write(session, request, line.only_shows)
    tasks = {"cover": writing.cover, "fix": fixing.fix, "insights": noting.insights}
    return tasks.get(request.task, rewriting.rewrite)(session, request)


def advise_an_editor(root: Path, asked: tuple[Request, str | None, bool], listener: Listener) -> Advice | PromptShown:
    """It is given the request, the editor's key, and whether only to show the prompt."""
    request, key, only_shows = asked
    is_streamed = _settings(root, request).ai.provider != "editor"  # which shows its own model's reply itself
    line = Line(listener.tell if is_streamed else lambda text: None, listener.ask, key, only_shows)
    try:
        return advise(root, request, line, listener.progress)
    except PromptShown as prompt:
        return prompt


def lines_of_test(root: Path, path: str, line: int) -> tuple[int, int] | None:
    """Of the one around an editor's cursor."""
    tests: Sequence[Written]
    tests = written_tests(read_source(root, path), PYTEST_DEFAULTS) if path.endswith(".py") else []
    tests = node_texts.written_tests(path, node_texts.read_source(root, path)) if SOURCE.search(path) else tests
    tests = jvm_texts.written_tests(path, jvm_texts.read_source(root, path)) if jvm.SOURCE.search(path) else tests
    return next(((test.first, test.last) for test in tests if test.first <= line <= test.last), None)


def _settings(root: Path, request: Request) -> Settings:
    """An editor's choice is whole: an address from the user's settings must not get another provider's key."""
    settings = load_settings(root)
    if not request.choice:
        return settings
    try:
        chosen = {"model": None, "base_url": None} | request.choice
        return replace(settings, ai=msgspec.convert(asdict(settings.ai) | chosen, AiSettings))
    except msgspec.ValidationError as error:
        raise UsageError(f"the editor's choice of a model is wrong: {error}") from error

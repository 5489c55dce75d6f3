"""Turns suggestions into changes, and remembers what the user made of them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from testcarve.ai.memory import Lesson
from testcarve.languages.javascript.advised import texts as node_texts
from testcarve.languages.javascript.detecting import SOURCE
from testcarve.languages.jvm import detecting as jvm
from testcarve.languages.jvm.advised import texts as jvm_texts
from testcarve.languages.others import files as others
from testcarve.languages.python.advised import editing
from testcarve.model.advice import Add, Create, Replace, Suggestion
from testcarve.project.files import content_of
from testcarve.project.settings import load_settings
from testcarve.project.writes import Change
from testcarve.workflows import offering
from testcarve.workflows.advising.session import learn
from testcarve.workflows.opening import open_as_recorded


def changes_for(root: Path, suggestions: Sequence[Suggestion]) -> list[Change]:
    """To the files as they are now."""
    project = cache(lambda: open_as_recorded(root, load_settings(root)))
    edits, changes = [edit for suggestion in suggestions for edit in suggestion.edits], []
    for path in dict.fromkeys(edit.path for edit in edits):
        before = after = content_of(root / path)
        own = [edit for edit in edits if edit.path == path]
        if language := others.language_of(path):
            for edit in (edit for edit in own if isinstance(edit, Add)):
                after = others.added(language, path, after, edit.text, before is None)
        elif jvm.SOURCE.search(path):
            after = jvm_texts.edited(before, own)
        elif SOURCE.search(path):
            after = node_texts.edited(before, own)
        else:
            after = editing.edited(project(), before, own, before is None)
        changes += [Change(path, before, after)] if after is not None and after != before else []
    return changes


def accept(root: Path, suggestions: Sequence[Suggestion], changes: Sequence[Change]) -> None:
    """All or nothing. `offering.undo` takes it back."""
    if changes:
        offering.write(root, changes)
    remember(root, suggestions, is_accepted=True)


def remember(root: Path, suggestions: Sequence[Suggestion], is_accepted: bool) -> None:
    settings = load_settings(root)
    for each in suggestions:
        code = [
            edit.new if isinstance(edit, Replace) else edit.text for edit in each.edits if not isinstance(edit, Create)
        ]
        text = "\n".join(filter(None, [each.title, each.why, *code]))
        lesson = Lesson(
            "accepted" if is_accepted else "rejected", f"{each.path}\n{text}", text, each.holds_recorded_values
        )
        learn(root, settings, lesson)

"""A Python project, as far as it is known before anything runs."""

from dataclasses import dataclass
from pathlib import Path

from testcarve.languages.python.interpreter import Interpreter, find_interpreter
from testcarve.languages.python.stack import Stack, detect_stack
from testcarve.project.files import project_files
from testcarve.project.settings import Settings


@dataclass(frozen=True)
class PythonProject:
    root: Path
    settings: Settings
    files: list[str]
    interpreter: Interpreter
    stack: Stack


def open_project(root: Path, settings: Settings, recorded_with: str | None = None) -> PythonProject:
    files = project_files(root)
    interpreter = find_interpreter(root, recorded_with, settings.generate.python)
    stack = detect_stack(root, files, interpreter, settings.generate.framework, settings.generate.test_dir)
    return PythonProject(root, settings, files, interpreter, stack)

"""Opens the project without reading its recordings."""

from pathlib import Path

from testcarve.languages.python.launching import LANGUAGE
from testcarve.languages.python.project import PythonProject, open_project
from testcarve.project.settings import Settings
from testcarve.record.reading import last_executable
from testcarve.store import traces_folder


def open_as_recorded(root: Path, settings: Settings) -> PythonProject:
    """With the interpreter of the last recording, if there is one."""
    return open_project(root, settings, last_executable(traces_folder(root), LANGUAGE))

"""The variables that bring each language's recorder into the programs that a command starts."""

from collections.abc import Mapping
from pathlib import Path

from testcarve.languages.javascript import launching as javascript
from testcarve.languages.python import launching as python
from testcarve.languages.python.launching import EVERYTHING, Focus
from testcarve.project.settings import Settings


def recorder_variables(
    root: Path, settings: Settings, folder: Path, cache: Path, armed: Mapping[str, list[str]], focus: Focus
) -> dict[str, str]:
    """Only Python's recorder can keep to a focus."""
    variables = python.recorder_variables(root, settings, folder, cache, armed, focus)
    return variables | (javascript.recorder_variables(root, settings, folder, cache) if focus == EVERYTHING else {})

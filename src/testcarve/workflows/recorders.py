"""The variables that bring each language's recorder into the programs that a command starts."""

from collections.abc import Mapping
from pathlib import Path

from testcarve.languages.javascript import launching as javascript
from testcarve.languages.jvm import launching as jvm
from testcarve.languages.python import launching as python
from testcarve.model.focus import Focus
from testcarve.project.settings import Settings


def recorder_variables(
    root: Path,
    settings: Settings,
    folder: Path,
    cache: Path,
    armed: Mapping[str, list[str]],
    focus: Focus,
    is_switched: bool = False,
) -> dict[str, str]:
    variables = python.recorder_variables(root, settings, folder, cache, armed, focus, is_switched)
    switch = variables["TESTCARVE_RECORDING"] if is_switched else ""
    variables |= javascript.recorder_variables(root, settings, folder, cache, focus, switch, armed)
    return variables | jvm.recorder_variables(root, settings, folder, focus, switch)

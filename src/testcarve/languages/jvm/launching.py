"""Loads the recorder into any JVM that a command starts."""

import os
from pathlib import Path
from typing import Any

import msgspec

from testcarve.languages.jvm import runtime
from testcarve.languages.jvm.detecting import SOURCE, build_tool, is_for_tests, is_source
from testcarve.model.focus import Focus
from testcarve.project.files import project_files
from testcarve.project.recorded import to_record
from testcarve.project.settings import Settings

SETTINGS = "jvm.json"
WHEN = "TESTCARVE_JVM_WHEN"


def recorded_files(root: Path, settings: Settings) -> list[str]:
    """None unless Maven or Gradle builds the project, as only they can tell how to compile a test."""
    sources = list(filter(is_source, project_files(root))) if build_tool(root, settings) else []
    return to_record(sources, settings, set(filter(is_for_tests, sources)))


def recorder_settings(root: Path, settings: Settings, focus: Focus) -> dict[str, Any]:
    """Those that hold on any machine. There are none if nothing is to be recorded."""
    files = recorded_files(root, settings) if runtime.is_built() else []
    if not focus.concerns(files):
        return {}
    from testcarve.languages.jvm.sources import source_index

    sources, unreadable = source_index(root, files)
    return {
        "sources": sources,
        "notices": [f"{problem}, so its classes ran untouched" for problem in unreadable],
        "through": focus.through,
        "targets": focus.targets,
        "secret_names": settings.privacy.secret_names,
        "max_events": settings.record.max_events,
        "max_bytes": settings.record.max_megabytes * 2**20,
    }


def condition_of(focus: Focus) -> str:
    if not (focus.when and focus.through and SOURCE.search(focus.through[0])):
        return ""
    from testcarve.languages.jvm.conditions import parsed_condition

    return parsed_condition(focus.when)


def recorder_variables(root: Path, settings: Settings, folder: Path, focus: Focus, switch: str = "") -> dict[str, str]:
    """Writes the recorder's settings into the trace folder. It records while that file and the `switch` exist."""
    if not (own := recorder_settings(root, settings, focus)):
        return {}
    file = folder.resolve() / SETTINGS
    file.write_bytes(msgspec.json.encode(own | {"root": os.path.join(root.resolve(), ""), "switch": switch}))
    return runtime.with_agent("record", file) | ({WHEN: when} if (when := condition_of(focus)) else {})


def switch_off(folder: Path) -> None:
    """Each recorder then puts its classes back."""
    (folder / SETTINGS).unlink(missing_ok=True)

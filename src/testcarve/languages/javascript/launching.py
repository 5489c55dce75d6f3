"""Loads the recorder into any Node that a command starts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from testcarve.languages.javascript import runtime
from testcarve.languages.javascript.detecting import SOURCE, is_for_tests
from testcarve.model.focus import EVERYTHING, Focus
from testcarve.project.files import project_files
from testcarve.project.recorded import to_record
from testcarve.project.settings import Settings

LANGUAGE = "javascript"
SETTINGS = "node.json"


def recorded_files(root: Path, settings: Settings) -> list[str]:
    """None unless the project has a package.json: the scripts of a web page do not run in Node."""
    if not ((root / "package.json").is_file() or any(root.glob("*/package.json"))):
        return []
    sources = list(filter(SOURCE.search, project_files(root)))
    return to_record(sources, settings, set(filter(is_for_tests, sources)))


def recorder_settings(root: Path, settings: Settings, focus: Focus) -> dict[str, Any]:
    """Those that hold on any machine. There are none if nothing is to be recorded."""
    files = recorded_files(root, settings) if runtime.is_built() else []
    if not focus.concerns(files):
        return {}
    return {
        "files": files,
        "armed": [],
        **({} if focus == EVERYTHING else {"focus": {"through": focus.through, "targets": focus.targets}}),
        "runtime": str(runtime.RECORDER.stat().st_mtime_ns),
        "secret_names": settings.privacy.secret_names,
        "max_events": settings.record.max_events,
        "max_counted": settings.record.max_counted_calls,
        "max_bytes": settings.record.max_megabytes * 2**20,
    }


def recorder_variables(
    root: Path, settings: Settings, folder: Path, cache: Path, focus: Focus, switch: str = "", armed: Iterable[str] = ()
) -> dict[str, str]:
    """Writes the recorder's settings into the trace folder. It records only while the file `switch` exists."""
    if not (own := recorder_settings(root, settings, focus)):
        return {}
    file = folder.resolve() / SETTINGS
    own |= {"root": os.path.join(root.resolve(), ""), "cache": str(cache.resolve())}
    file.write_bytes(msgspec.json.encode(own | {"switch": switch, "armed": list(armed)}))
    options = runtime.preloading(runtime.RECORDER, os.environ.get("NODE_OPTIONS", ""))
    return {"NODE_OPTIONS": options, "TESTCARVE_NODE_RECORDING": str(file)}

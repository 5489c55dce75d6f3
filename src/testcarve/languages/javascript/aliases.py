"""Finds the aliases, such as `@/`, by which a project's tests import its modules."""

import posixpath
import re

from testcarve.languages.javascript.detecting import SOURCE, TEST_FILE
from testcarve.languages.javascript.project import NodeProject
from testcarve.project.files import content_of

_PATHS = re.compile(r'"([^"*]+/)\*"\s*:\s*\[\s*"(?:\./)?([^"*]*)\*"')
_BASE = re.compile(r'"baseUrl"\s*:\s*"([^"]*)"')
_MOST_READ = 20


def aliases_in_tests(project: NodeProject) -> dict[str, str]:
    """By the folder that each stands for. One that no test uses may be unknown to the runner."""
    settings = (content_of(project.root / "tsconfig.json") or b"").decode(errors="replace")
    base = "".join(_BASE.findall(settings)[:1])
    tests = [path for path in project.files if SOURCE.search(path) and TEST_FILE.search(path)][:_MOST_READ]
    text = b"".join(content_of(project.root / path) or b"" for path in tests).decode(errors="replace")
    return {
        f"{posixpath.normpath(posixpath.join(base, folder))}/".removeprefix("./"): alias
        for alias, folder in _PATHS.findall(settings)
        if re.search(rf"""from ["']{re.escape(alias)}""", text)
    }

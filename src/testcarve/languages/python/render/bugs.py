"""The mark of a test that is expected to fail until a bug is fixed."""

import re

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.render.body import Body
from testcarve.languages.python.render.scope import Scope
from testcarve.languages.python.stack import is_test_file
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.scenarios import Bug

_MARK = re.compile(rb"^\s*@(?:\w+\.)*(?:xfail|expectedFailure)\b", re.MULTILINE)
_TITLE = re.compile(r"known bug: (\w+) in (?:[\w<>]+\.)*([\w<>]+)")
_STATUS = re.compile(r"( *).*?\b(\w+\.status_code)\b.*")


def mark(bug: Bug, scope: Scope) -> str:
    reason = f"known bug: {bug.title}"
    if scope.style.framework == "unittest":
        return f"@{scope.use('unittest:')}.expectedFailure  # {reason}"
    return f"@{scope.use('pytest:')}.mark.xfail(raises={scope.use(bug.raises)}, strict=True, reason={reason!r})"


def is_marked(test_source: bytes) -> bool:
    return bool(_MARK.search(test_source))


def known_bugs(project: PythonProject) -> set[tuple[str, str]]:
    """For each mark in its tests, the last names of the exception and of the function that raises it."""
    tests = (path for path in project.files if path.endswith(".py") and is_test_file(path))
    return {title for text in map(ToolSettings(project.root).text, tests) for title in _TITLE.findall(text)}


def watched(body: Body) -> Body:
    """A test client may hand an exception on, or only the response that was made of it."""
    return body._replace(lines=["with observer.crash():", *(f"    {line}" for line in body.lines)])


def expecting_no_crash(body: Body, scope: Scope) -> Body:
    """A request's body ends with a check of its status. Which one is right is not known, but it is none of these."""
    form = r"\1self.assertLess(\2, 500)" if scope.style.framework == "unittest" else r"\1assert \2 < 500"
    return body._replace(lines=[*body.lines[:-1], _STATUS.sub(form, body.lines[-1])])

"""The packages that a model's test may count on."""

import re
from importlib.metadata import distributions

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.tool_settings import ToolSettings

_DECLARING = re.compile(r"pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|.*requirements.*\.(txt|in)")


def dependencies(project: PythonProject) -> list[str]:
    """Each with its version: those installed that the project names, and pytest's plugins."""
    tools = ToolSettings(project.root)
    declared = " ".join(tools.text(path) for path in project.files if _DECLARING.fullmatch(path))
    named = set(map(_normal, re.findall(r"[\w.-]+", declared)))
    found: dict[str, str] = {}
    for each in distributions(path=list(map(str, project.interpreter.sys_path))):
        name = _normal(each.name or "")
        if name in named or name.startswith("pytest"):
            found.setdefault(name, f"{each.name} {each.version}")
    return [found[name] for name in sorted(found)]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()

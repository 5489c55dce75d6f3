"""A Django project: its real manage.py, its settings, and where the tests of each of its apps go."""

import dataclasses
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.evidence import Evidence

_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)["']""")
_MACHINERY = re.compile(r"(?:^|/)(?:manage\.py|[aw]sgi\.py|migrations/[^/]*)$")
_CONFIGURATION = re.compile(r"(?:^|/)(?:\w*settings\w*\.py|settings/[^/]*|apps\.py)$")


@dataclass(frozen=True)
class DjangoProject:
    folder: str  # of manage.py, from the project's root
    settings: str
    runner: str  # "django" or "pytest"
    variables: Mapping[str, str] = field(default_factory=dict)  # without which its settings do not load

    def as_settings(self) -> dict[str, object]:
        """For a worker."""
        return {"folder": self.folder, "settings": self.settings, "variables": dict(self.variables)}


def find_django(project: PythonProject, evidence: Evidence | None = None) -> DjangoProject | None:
    """Of several manage.py, the one nearest to the settings that were recorded. With `evidence`, only if any were."""
    if "django" not in project.interpreter.packages:
        return None
    requests = (request for process in evidence.processes for request in process.requests) if evidence else ()
    recorded = [request.service.settings for request in requests if request.service.settings]
    loaded = {source.module: source.path for source in evidence.sources.values()} if evidence else {}
    tools, found = ToolSettings(project.root), []
    for path in (path for path in project.files if posixpath.basename(path) == "manage.py"):
        if "django" in (text := tools.text(path)).lower():
            named = _SETTINGS.findall(text)
            used = next((module for module in (*named, *recorded[::-1]) if module in loaded), None)
            folder = posixpath.dirname(path)
            is_near = used is not None and loaded[used].startswith(posixpath.join(folder, ""))
            found += (
                [(not is_near, used not in named, len(folder), folder, named, used)] if used or not evidence else []
            )
    if not found:
        return None
    *_, folder, named, used = min(found, key=lambda row: row[:4])
    is_pytest = "pytest_django" in project.interpreter.packages and project.stack.framework == "pytest"
    options = ("DJANGO_SETTINGS_MODULE", "django_settings_module") if is_pytest else ()  # INI keys lose their case
    configured = [module for option in options for module in tools.pytest_option(option)]
    configured += [
        o.removeprefix("--ds=") for o in tools.pytest_option("addopts") if is_pytest and o.startswith("--ds=")
    ]
    if not (settings := next(iter([*configured, *named[:1]]), used)):
        return None
    variables = {} if configured or named else {"DJANGO_SETTINGS_MODULE": settings}
    return DjangoProject(folder, settings, "pytest" if configured else "django", variables)


def is_machinery(path: str) -> bool:
    """Code that only starts or migrates the project, which its test runner does anyway."""
    return bool(_MACHINERY.search(path))


def is_configuration(path: str) -> bool:
    return is_machinery(path) or bool(_CONFIGURATION.search(path))


def without_machinery(evidence: Evidence) -> Evidence:
    """Nor the variables that modules read as they loaded: a test cannot import a Django project anew under others."""
    processes = tuple(
        dataclasses.replace(
            process,
            calls={n: call for n, call in process.calls.items() if not is_machinery(call.symbol.partition("::")[0])},
            setups=(),
        )
        for process in evidence.processes
    )
    sources = {path: source for path, source in evidence.sources.items() if not is_machinery(path)}
    return dataclasses.replace(evidence, processes=processes, sources=sources)


def file_for(source: str, django: DjangoProject, project: PythonProject) -> str:
    """In the owning app: its tests/ or its tests.py. An app with neither follows the rest of the project."""
    files, stack = set(project.files), project.stack
    folders = [posixpath.dirname(source)]
    while folders[-1] not in (django.folder, ""):
        folders.append(posixpath.dirname(folders[-1]))
    marks = ("apps.py", "models.py", "models/__init__.py", "tests.py", "tests/__init__.py", "migrations/__init__.py")
    app = next((each for each in folders if any(posixpath.join(each, mark) in files for mark in marks)), folders[0])
    stem = re.sub(r"\W", "_", posixpath.relpath(source, app or ".").removesuffix(".py").removesuffix("/__init__"))
    pattern = stack.file_pattern if django.runner == "pytest" else "test_{}.py"
    own, shared = posixpath.join(app, "tests"), posixpath.join(django.folder, "tests")

    def holds_tests(folder: str) -> bool:
        is_found = django.runner == "pytest" or f"{folder}/__init__.py" in files
        return is_found and any(path.startswith(f"{folder}/") and path.endswith(".py") for path in files)

    if holds_tests(own):
        return f"{own}/{pattern.format(stem)}"
    is_collected = django.runner == "django" or stack.discovery.collects_file(f"{own}.py")
    if holds_tests(shared) and not (is_collected and f"{own}.py" in files):
        return f"{shared}/{pattern.format(f'{posixpath.basename(app)}_{stem}')}"
    return f"{own}.py" if is_collected else posixpath.join(app, pattern.format(stem))

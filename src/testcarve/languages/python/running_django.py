"""Runs a Django project's tests where there is no recording to say what they need."""

import dataclasses
import os
import re
from dataclasses import dataclass
from typing import Self

from testcarve.languages.python.borrowing import Redactor
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.services.django_project import DjangoProject, find_django, is_configuration
from testcarve.languages.python.suite_runs import Suite
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.languages.python.worker_launch import Launcher

_IMPORTS_DJANGO = re.compile(rb"^\s*(?:from|import) (?:django|rest_framework)\b", re.MULTILINE)
# As in os.environ["NAME"] and env("NAME"): read with no default.
_NEEDED_VARIABLE = re.compile(r"""(?:environ\[|env(?:\.\w+)?\(|config\(|environ\.get\()\s*["']([A-Z]\w*)["']\s*[\])]""")
_OF_THE_SANDBOX = ("HOME", "PATH", "TMPDIR", "TZ")


@dataclass(frozen=True)
class DjangoRuns:
    django: DjangoProject
    uses_postgres: bool

    @classmethod
    def of(cls, project: PythonProject) -> Self | None:
        """The variables that its settings cannot do without are taken from ours, with stand-ins for secrets."""
        if (django := find_django(project)) is None:
            return None
        files = (path for path in project.files if path.endswith(".py") and is_configuration(path))
        text = "".join(map(ToolSettings(project.root).text, files))
        redactor = Redactor(os.urandom(16), project.settings.privacy.secret_names)
        names = [name for name in _NEEDED_VARIABLE.findall(text) if name in os.environ and name not in _OF_THE_SANDBOX]
        variables = {name: redactor.text(os.environ[name], name) for name in names}
        uses_postgres = bool(re.search("postg(?:res|is)", text + "".join(variables.values())))
        return cls(dataclasses.replace(django, variables={**variables, **django.variables}), uses_postgres)

    def runs(self, test_source: bytes) -> bool:
        """Under manage.py, a file that has nothing of Django is left to the project's other runner."""
        return self.django.runner == "pytest" or bool(_IMPORTS_DJANGO.search(test_source))

    def suite(self, launcher: Launcher) -> Suite:
        launcher.django = self.django
        if self.uses_postgres:
            launcher.start_postgres()
        return Suite(launcher, self.django.runner, launcher.project.stack.source_roots, {})

"""Starts the worker in the project's own interpreter, inside the sandbox."""

import itertools
import subprocess
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.runtime import WORKER
from testcarve.languages.python.services import postgres
from testcarve.languages.python.services.django_project import DjangoProject
from testcarve.languages.python.services.throwaways import SERVER_VARIABLE
from testcarve.languages.runtimes import RUNTIMES
from testcarve.model.trace import Source
from testcarve.verify.sandbox import Sandbox
from testcarve.verify.workers import Workers

DAY = 86_400


class Conditions(NamedTuple):
    hash_seed: str
    zone: str
    shift: int  # seconds added to the clock


# Every digit of the time differs between them.
HERE = Conditions("11", "UTC0", 0)
ELSEWHERE = Conditions("22", "AAA-13:30", 403 * DAY + 19_987)
MORE_SEEDS = ("31", "32", "33", "34")


class Launcher:
    def __init__(self, project: PythonProject, sandbox: Sandbox) -> None:
        self.project, self.sandbox = project, sandbox
        self.django: DjangoProject | None = None
        self.serves = False  # the project is a service
        self._postgres: str | None = None
        self._numbers = itertools.count()

    @property
    def has_postgres(self) -> bool:
        return self._postgres is not None

    def start_postgres(self) -> bool:
        """Whether the workers that start from now on have a throwaway server."""
        if self._postgres is None and (programs := postgres.programs()):
            self._postgres = postgres.start(self.sandbox, programs)
        return self.has_postgres

    def warm_workers(
        self,
        sources: Iterable[Source],
        framework: str,
        where: Conditions,
        metered: bool,
        more: dict[str, Any] | None = None,
    ) -> Workers:
        """None is started until it is asked something."""
        sources = list(sources)
        roots = [*(source.import_root for source in sources), *self.project.stack.configured_roots]
        settings = {
            "sources": [msgspec.structs.asdict(source) for source in sources],
            "roots": list(dict.fromkeys(roots)),
            "preload": [framework],
            "metered": metered,
        }
        return Workers(partial(self.start, "serve", settings | (more or {}), where))

    def start(self, job: str, settings: dict[str, Any], where: Conditions, **pipes: Any) -> subprocess.Popen[bytes]:
        project, sandbox, interpreter = self.project, self.sandbox, self.project.interpreter
        common = {
            "base": str(sandbox.base),
            "project": str(sandbox.project),
            "temp": str(sandbox.temp),
            "original": str(project.root),
            "shift": where.shift,
            "timeout": project.settings.generate.timeout,
            "fork": project.settings.generate.fork,
            "secret_names": project.settings.privacy.secret_names,
            "taught": list(project.settings.generate.spellings),
            "django": self.django and self.django.as_settings(),
            "serves": self.serves or self.django is not None,
            "postgres": self._postgres,
        }
        file = sandbox.base / f"settings-{next(self._numbers)}.json"
        file.write_bytes(msgspec.json.encode(settings | common))
        variables = {"PYTHONHASHSEED": where.hash_seed, "TZ": where.zone, "PYTHONDONTWRITEBYTECODE": "1"}
        variables |= {SERVER_VARIABLE: postgres.url(self._postgres)} if self._postgres else {}
        libraries = [path for path in interpreter.sys_path if not project.root.is_relative_to(path)]
        visible = [RUNTIMES, *interpreter.prefixes, *(p for p in libraries if p not in interpreter.editable_roots)]
        return sandbox.popen([str(interpreter.path), str(WORKER), job, str(file)], variables, visible, **pipes)

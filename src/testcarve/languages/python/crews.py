"""The warm workers for each way of loading the project: as plain modules, or as one of its services."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Any

from msgspec.structs import replace

from testcarve.languages.python.worker_launch import ELSEWHERE, HERE, MORE_SEEDS, Conditions
from testcarve.model.services import Service
from testcarve.verify.workers import Workers

Start = Callable[[Conditions, bool, dict[str, Any]], Workers]  # where, whether metered, and further settings


class Crew:
    """None of its workers is started until it is asked something."""

    def __init__(self, start: Start, settings: dict[str, Any]) -> None:
        self.here, self.elsewhere = start(HERE, True, settings), start(ELSEWHERE, False, settings)
        self.reseeded = [start(HERE._replace(hash_seed=seed), False, settings) for seed in MORE_SEEDS]
        # A framework keeps a registry of what is declared, so a fault in a declaration needs a process that has none.
        self.cold = start(ELSEWHERE, False, settings | {"cold": True})
        self.set_up = start(ELSEWHERE, False, settings | {"cold": True, "set_up": True})  # Django, but not its views

    @cached_property
    def loaded_by_setting_up(self) -> list[str]:
        return self.set_up.ask({"do": "loaded"}, list[str])

    def close(self) -> None:
        for workers in (self.here, self.elsewhere, self.cold, self.set_up, *self.reseeded):
            workers.close()


class Crews:
    def __init__(self, start: Start, loading: Callable[[Service], dict[str, Any]]) -> None:
        """`loading` gives a module that imports the service."""
        self.libraries: dict[str, None] = {}  # that services turned out to import; workers load them ahead
        self._start, self._loading = start, loading
        self._crews: dict[Service | None, Crew] = {}
        self._lock = Lock()
        self.trying = start(HERE, True, {"cold": True})  # for a service whose set-up is still being found

    def of(self, service: Service | None) -> Crew:
        """All of a Django project shares one."""
        key = replace(service, models=()) if service and service.client != "django" else None
        with self._lock:
            if key not in self._crews:
                settings: dict[str, Any] = {"libraries": list(self.libraries)}
                if key and service:
                    settings |= {"cold": True} if service.is_fresh else {"first": self._loading(service)}
                self._crews[key] = Crew(self._start, settings)
            return self._crews[key]

    def close(self) -> None:
        self.trying.close()
        for crew in self._crews.values():
            crew.close()

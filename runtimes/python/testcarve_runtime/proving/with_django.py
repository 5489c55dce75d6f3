"""Collects and runs tests under `manage.py test`, with a subclass of the project's own runner."""

from __future__ import annotations

import importlib
import runpy
import sys
from collections.abc import Callable
from typing import Any

from testcarve_runtime.proving.cases import Collected
from testcarve_runtime.proving.with_unittest import Loaded

_utils: Any = importlib.import_module("django.test.utils")


def collect(settings: dict[str, Any], files: list[str], then: Callable[[Collected], None]) -> None:
    get_runner = _utils.get_runner

    def get_our_runner(*arguments: Any) -> type:
        class Runner(get_runner(*arguments)):  # type: ignore[misc]
            def build_suite(self, *_: Any, **__: Any) -> Any:
                self.parallel, self.loaded = 1, Loaded(settings["project"], files)
                return self.test_suite(self.loaded.tests.values())

            def run_suite(self, *_: Any, **__: Any) -> None:
                connections = importlib.import_module("django.db").connections.all()
                in_use = [each for each in connections if each.connection is not None]
                self.loaded.can_fork = all(each.vendor == "sqlite" and each.is_in_memory_db() for each in in_use)
                then(self.loaded)

        return Runner

    _utils.get_runner = get_our_runner
    sys.argv = ["manage.py", "test", "--noinput", *settings["arguments"]]
    runpy.run_path("manage.py", run_name="__main__")

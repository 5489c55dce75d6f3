"""Ties templates and fixtures to the tests that use them. Else Django would be taken to keep them for every test."""

from __future__ import annotations

import os
import sys
from _thread import RLock
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from testcarve_runtime.suite import session
from testcarve_runtime.suite.origins import RUNNER, Origin
from testcarve_runtime.suite.unittest_collecting import around


@cache
def follow_files() -> None:
    from django.core.management.commands import loaddata  # type: ignore[import-not-found]
    from django.template.loaders import cached, filesystem  # type: ignore[import-not-found]

    for module in (filesystem, loaddata):  # what they read is told from here
        session.current.tracker.origins[module.__file__] = Origin(RUNNER, "django")
    templates = _Templates()
    filesystem.Loader.get_contents = around(filesystem.Loader.get_contents, templates.read)
    cached.Loader.get_template = around(cached.Loader.get_template, templates.get)
    loaddata.Command.load_label = around(loaddata.Command.load_label, _load_fixture)


def _use(nodes: Iterable[str]) -> None:
    """The project, or a library other than Django, may keep what it gets."""
    tracker = session.current.tracker
    asker = tracker.origins.asker(sys._getframe(1))
    keepers = {f"library:{name}" for name in asker.libraries if name != "django"}
    for node in nodes:
        for by in ("", *keepers):
            tracker.use(node, asker.frame, by)


class _Templates:
    """Only the first test that needs a template compiles it, and so runs the functions behind its tags."""

    def __init__(self) -> None:
        self._files: dict[str, set[str]] = defaultdict(set)  # by name: those that were tried
        self._lock = RLock()  # a live server has threads

    def read(self, usual: Callable[..., Any], loader: Any, origin: Any) -> Any:
        self._files[origin.template_name].add(node := f"file:{os.path.abspath(origin.name)}")
        _use([node])
        return usual(loader, origin)

    def get(self, usual: Callable[..., Any], loader: Any, template_name: str, skip: Any = None) -> Any:
        tracker, context = session.current.tracker, f"fixture:the template {template_name}"
        try:
            if loader.cache_key(template_name, skip) in loader.get_template_cache:
                return usual(loader, template_name, skip)
            with self._lock, tracker.within(context):
                return usual(loader, template_name, skip)
        finally:
            _use([f"context:{context}", *self._files[template_name]])


def _load_fixture(usual: Callable[..., None], command: Any, label: str) -> None:
    apps = sys.modules["django.apps"].apps.get_app_configs()
    folders = [*command.fixture_dirs, *(os.path.join(app.path, "fixtures") for app in apps)]
    _use(f"folder:{os.path.abspath(os.path.join(folder, os.path.dirname(label)))}" for folder in folders)
    _use(f"file:{os.path.abspath(file)}" for file, *_ in command.find_fixtures(label))
    usual(command, label)

"""The adapter for unittest: `python -m unittest`, with a discovery that knows the project's layout."""

from __future__ import annotations

import json
import os
import sys
import unittest
from fnmatch import fnmatch
from typing import Any

from testcarve_runtime.suite.unittest_collecting import Collection, keep_only, mark_the_runner
from testcarve_runtime.suite.unittest_running import Follower, to_the_end

_USUAL_PATTERN = "test*.py"
_TestLoader: Any = unittest.TestLoader


class _Loader(_TestLoader):  # type: ignore[misc]
    """`folders` hold tests and are no packages, so that discovery does not enter them by itself."""

    def __init__(self, folders: list[str], patterns: list[str]) -> None:
        super().__init__()
        self._root, self._patterns = os.getcwd(), patterns
        self._folders = [os.path.abspath(folder) for folder in folders]
        self._is_discovering = False

    def discover(self, start_dir: str, pattern: str = _USUAL_PATTERN, top_level_dir: str | None = None) -> Any:
        if self._is_discovering or start_dir != "." or top_level_dir is not None:
            return super().discover(start_dir, pattern, top_level_dir)
        return self._discover_under(self._root, self._root, pattern)

    def loadTestsFromName(self, name: str, module: Any = None) -> Any:
        """To unittest a folder is a module like any other, and so has no tests."""
        is_folder = module is None and os.path.isdir(name) and not self._is_discovering
        if not is_folder or name.isidentifier():
            suite = super().loadTestsFromName(name, module)
            if not is_folder or suite.countTestCases():
                return suite
        start = top = os.path.abspath(name)
        while top != self._root and os.path.exists(os.path.join(top, "__init__.py")):
            top = os.path.dirname(top)
        return self._discover_under(start, top, _USUAL_PATTERN)

    def _discover_under(self, start: str, top: str, pattern: str) -> Any:
        below = [(folder, folder) for folder in self._folders if folder.startswith(os.path.join(start, ""))]
        self._is_discovering = True
        try:
            return self.suiteClass([self.discover(each, pattern, its) for each, its in [(start, top), *below]])
        finally:
            self._is_discovering = False

    def _match_path(self, name: str, path: str, pattern: str) -> bool:
        return any(fnmatch(name, each) for each in (self._patterns if pattern == _USUAL_PATTERN else [pattern]))

    def _get_name_from_path(self, path: str) -> str:
        """Where two folders each have a test_api.py, the second is named from the root."""
        name: str = super()._get_name_from_path(path)
        file = getattr(sys.modules.get(top := name.partition(".")[0]), "__file__", None)
        own = os.path.join(self._top_level_dir, top)
        if (
            file
            and self._top_level_dir in self._folders
            and file not in (f"{own}.py", os.path.join(own, "__init__.py"))
        ):
            return os.path.relpath(path, self._root).removesuffix(".py").replace(os.sep, ".")
        return name


class _Program(unittest.TestProgram):
    def createTests(self, *args: Any, **options: Any) -> None:
        collection = Collection()
        with collection.listening():
            super().createTests(*args, **options)
        suite = vars(self)["test"]
        keep_only(suite, collection.choose(suite))
        _follower.install()


_follower = Follower()


def main() -> None:
    """The first argument is the layout, and the rest are unittest's."""
    layout = json.loads(sys.argv.pop(1))
    sys.argv[0] = f"{os.path.basename(sys.executable)} -m unittest"
    sys.path[:] = [entry or os.getcwd() for entry in sys.path]  # as with -m
    mark_the_runner()
    with to_the_end(_follower):
        _Program(module=None, testLoader=_Loader(**layout))

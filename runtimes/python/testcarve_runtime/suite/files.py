"""Sees the files and folders that tests read, and those that they only made for themselves."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from os import fsdecode, getcwd, sep
from os.path import dirname, isabs, join, normpath
from types import FrameType
from typing import Any

from testcarve_runtime.suite.builtin_types import set_in_type
from testcarve_runtime.suite.origins import PROJECT, Asker, is_installed
from testcarve_runtime.suite.tracker import Tracker

_CHANGING = os.O_WRONLY | os.O_RDWR
_AFRESH = os.O_TRUNC | os.O_EXCL
_SETTINGS = (".ini", ".toml", ".cfg", ".coveragerc")
_KEEPING = frozenset({"gettext", "inspect", "mimetypes", "zoneinfo"})  # standard modules that read a file only once
_IMPORT_SYSTEM = frozenset({"<frozen importlib._bootstrap_external>", "<frozen zipimport>"})


class _Heard:
    """Unlike a function, it is not bound by a class that holds it, as pathlib's does on 3.10."""

    def __init__(self, real: Callable[..., Any], kind: str, tell: Callable[[tuple[Any, str], FrameType], None]) -> None:
        update_wrapper(self, real)
        self.__module__, self._real, self._kind, self._tell = "os", real, kind, tell

    def __call__(self, *args: Any, **options: Any) -> Any:
        if args and options.get("dir_fd") is None:
            self._tell((args[0], self._kind), sys._getframe(1))
        return self._real(*args, **options)

    def __reduce__(self) -> str:
        return self._real.__name__


class Files:
    def __init__(self, tracker: Tracker, own_folders: list[str]) -> None:
        self._tracker = tracker
        self._ignored = ("/proc/", "/sys/", "/dev/", *(join(folder, "") for folder in own_folders))
        self._standard = join(dirname(os.__file__), "")
        self._made: set[str] = set()
        self._access = os.access

    def handlers(self) -> dict[str, Callable[[tuple[Any, ...], FrameType | None], None]]:
        return {
            "open": self._on_open,
            "os.listdir": self._on_listing,
            "os.scandir": self._on_listing,
            "os.mkdir": lambda args, frame: self._on_making(args[0], args[2], is_folder=True),
            "os.rename": self._on_renaming,
            "sqlite3.connect": self._on_database,
            "ctypes.dlopen": lambda args, frame: self._read("file", self._whole(args[0]), frame),
        }

    def hear_stat(self, call: Callable[..., None]) -> None:
        """Asking whether a file exists raises no event. `call` runs a handler as the audit hook would."""
        for name, kind in (("stat", "size"), ("lstat", "exists"), ("access", "exists")):
            real = getattr(os, name)
            setattr(os, name, wrapper := _Heard(real, kind, partial(call, self._on_stat)))
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
                if real in able:
                    able.add(wrapper)
        usual = os.DirEntry.stat

        def stat(entry: os.DirEntry[Any], /, *args: Any, **options: Any) -> os.stat_result:
            if entry.path != entry.name:  # or its folder is known only by a descriptor
                call(self._on_stat, (entry.path, "size"), sys._getframe(1))
            return usual(entry, *args, **options)

        set_in_type(os.DirEntry, "stat", update_wrapper(stat, usual))

    def _whole(self, path: Any) -> str:
        """Empty for what is no input."""
        if not isinstance(path, str | bytes | os.PathLike):
            return ""
        text = fsdecode(path)
        whole = normpath(text if isabs(text) else join(getcwd(), text))
        is_standard = whole.startswith(self._standard) and not is_installed(whole)
        return "" if is_standard or join(whole, "").startswith(self._ignored) or "__pycache__" in whole else whole

    def _is_made(self, path: str) -> bool:
        while path and path not in self._made:
            path = path.rpartition(sep)[0]
        return bool(path)

    def _on_making(self, path: Any, folder: int | None = None, is_folder: bool = False) -> None:
        if folder in (None, -1) and (whole := self._whole(path)) and not self._is_made(whole):
            if not self._access(whole, os.F_OK):
                self._made.add(whole)
                self._tracker.note("made", whole)
            elif not is_folder:
                self._tracker.note("wrote", whole)

    def _on_renaming(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        self._on_making(args[1], args[3])
        self._tracker.leave(self._whole(args[1]))

    def _on_open(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        path, _, flags = args
        if frame is None or frame.f_code.co_filename in _IMPORT_SYSTEM or not (whole := self._whole(path)):
            return
        if frame.f_code.co_name.startswith("_rmtree_safe_fd"):  # its names are relative to a descriptor
            return
        is_read = not flags & (_AFRESH | os.O_WRONLY)
        if is_read:
            self._tracker.find(whole)
        if flags & _CHANGING:
            self._on_making(whole)
            self._tracker.leave(whole)
        if is_read:
            self._read("file", whole, frame)

    def _on_database(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        name = fsdecode(args[0])
        if name and ":memory:" not in name and "mode=memory" not in name:
            path = name.removeprefix("file:").partition("?")[0] if name.startswith("file:") else name
            self._on_making(path)
            self._read("file", self._whole(path), frame)

    def _on_listing(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        if frame is None or not (whole := self._whole("." if args[0] is None else args[0])):
            return
        if frame.f_code.co_filename not in _IMPORT_SYSTEM:
            self._read("folder", whole, frame)
        elif not self._is_made(whole) and (not is_installed(dirname(whole))):
            self._tracker.note("searched", whole)

    def _on_stat(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        asker = self._tracker.origins.asker(frame)
        if asker.frame is None:
            return
        if not (asker.is_loading or "linecache" in asker.standard or "inspect" in asker.standard):
            whole = self._whole(args[0])
            if whole and not self._is_made(whole):
                self._tracker.use(f"{'exists' if whole.endswith('.py') else args[1]}:{whole}", asker.frame)

    def _read(self, kind: str, path: str, frame: FrameType | None) -> None:
        if not path or self._is_made(path):
            return
        tracker = self._tracker
        asker = tracker.origins.asker(frame)
        if path.endswith((".py", ".pyc")) and not _reads_as_text(asker):
            return
        if asker.frame is None and (asker.is_runner or not tracker.context.startswith(("test:", "fixture:"))):
            self._read_by_runner(kind, path)
            return
        tracker.use(f"{kind}:{path}", asker.frame)
        for library in {*asker.libraries, *_KEEPING.intersection(asker.standard)}:
            tracker.use(f"{kind}:{path}", asker.frame, by=f"library:{library}")

    def _read_by_runner(self, kind: str, path: str) -> None:
        tracker = self._tracker
        is_inside = join(path, "").startswith(tracker.origins.root) and not is_installed(path)
        if not tracker.leads:
            tracker.use(f"{kind}:{path}") if is_inside else None
        elif kind == "folder":
            tracker.note("collected", path) if is_inside else None
        elif path.endswith(_SETTINGS) and not is_installed(path):
            tracker.use(f"settings:{path}")
        elif is_inside and not tracker.context.startswith("test:") and tracker.origins[path].kind is not PROJECT:
            tracker.use(f"file:{path}")


def _reads_as_text(asker: Asker) -> bool:
    """Tracebacks, warnings and tools read source too. A comment matters only where the project itself asked for it."""
    if asker.frame is None or asker.libraries or "runpy" in asker.standard:
        return False
    return "linecache" not in asker.standard or "inspect" in asker.standard

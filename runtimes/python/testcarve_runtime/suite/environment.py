"""Sees the environment variables that tests read, and the programs that they start."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from os import fsdecode
from types import FrameType
from typing import Any

from testcarve_runtime.suite.tracker import Tracker

_SETTING = frozenset({"__setitem__", "__delitem__"})
_BLIND_OPTIONS = frozenset("IES")
_ASKS_THE_SYSTEM = frozenset({"platform", "ctypes", "uuid", "multiprocessing"})


class Environment:
    def __init__(self, tracker: Tracker, needed: dict[str, str]) -> None:
        """A Python child is tracked if it gets the `needed` variables, or ones that hold them."""
        self._tracker, self._needed = tracker, needed

    def handlers(self) -> dict[str, Callable[[tuple[Any, ...], FrameType | None], None]]:
        return {
            "subprocess.Popen": lambda args, frame: self._on_start(args[1], args[3], frame),
            "os.posix_spawn": lambda args, frame: self._on_start(args[1], args[2], frame),
            "os.exec": lambda args, frame: self._on_start(args[1], args[2], frame),
            "os.spawn": lambda args, frame: self._on_start(args[2], args[3], frame),
            "os.system": lambda args, frame: self._on_start("a shell", None, frame),
        }

    def hear_reads(self, call: Callable[..., None]) -> None:
        """`call` runs a handler as the audit hook would."""

        def listen(environ: Any) -> None:
            encode = environ.encodekey

            def encodekey(name: Any) -> Any:
                encoded = encode(name)
                if name != "PYTEST_CURRENT_TEST":
                    call(self._on_read, (name,), sys._getframe(1))
                return encoded

            environ.encodekey = encodekey

        def iterate(environ: Any) -> Iterator[Any]:
            call(self._on_listing, (), sys._getframe(1))
            return usual(environ)

        for name in {"environ", "environb"}.intersection(vars(os)):
            listen(getattr(os, name))
        kind: Any = type(os.environ)
        usual: Callable[[Any], Iterator[Any]] = kind.__iter__
        kind.__iter__ = iterate

    def _on_read(self, args: tuple[Any, ...], frame: Any) -> None:
        if frame.f_back.f_code.co_name in ("__iter__", "copy", "popitem"):
            return
        tracker, node = self._tracker, f"variable:{fsdecode(args[0])}"
        asker = tracker.origins.asker(frame)
        if frame.f_code.co_name in _SETTING:
            is_lasting = frame.f_code.co_name == "__setitem__" and asker.frame and "unittest" not in asker.standard
            tracker.leave(node) if is_lasting else tracker.forget(node)
            return
        if asker.frame is not None:
            tracker.find(node)
        if asker.frame is None and tracker.leads and (asker.is_runner or not tracker.context.startswith("test:")):
            tracker.note("variable", fsdecode(args[0]))
            return
        tracker.use(node, asker.frame)
        for library in asker.libraries[:1]:
            tracker.use(node, asker.frame, by=f"library:{library}")

    def _on_listing(self, args: tuple[Any, ...], frame: FrameType | None) -> None:
        asker = self._tracker.origins.asker(frame)
        if asker.frame is not None and not asker.is_loading and "unittest" not in asker.standard:
            self._tracker.use("variables:", asker.frame)

    def _on_start(self, command: Any, given: Any, frame: FrameType | None) -> None:
        asker = self._tracker.origins.asker(frame)
        is_incidental = asker.is_loading or not _ASKS_THE_SYSTEM.isdisjoint(asker.standard)
        if is_incidental or (asker.frame is None and not self._tracker.context.startswith(("test:", "fixture:"))):
            return
        words = [fsdecode(word) for word in (command if isinstance(command, list | tuple) else [command])] or [""]
        variables = {fsdecode(k): fsdecode(v) for k, v in (os.environ if given is None else given).items()}
        is_told = all(value in variables.get(name, "") for name, value in self._needed.items())
        if not (is_told and _is_heeding_python(words)):
            self._tracker.use(
                f"anything:it starts {os.path.basename(words[0])[:40]}, which is not followed", asker.frame
            )


def _is_heeding_python(words: list[str]) -> bool:
    """Only this interpreter is known to be new enough."""
    places = (os.path.join(folder, words[0]) for folder in os.get_exec_path())
    program = next(filter(os.path.isfile, places), words[0]) if not os.path.dirname(words[0]) else words[0]
    if os.path.realpath(program) != os.path.realpath(sys.executable):
        return False
    for word in words[1:]:
        if word.startswith(("-c", "-m")) or not word.startswith("-"):
            break
        if not word.startswith(("-X", "-W", "--")) and not _BLIND_OPTIONS.isdisjoint(word):
            return False
    return True

"""Starts recording this process."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable
from functools import partial, wraps
from types import CodeType
from typing import Any, NoReturn

from testcarve_runtime.recorder import files, neighbours, variables
from testcarve_runtime.recorder.loading import Loader
from testcarve_runtime.recorder.prompts import TERMINAL, Prompts
from testcarve_runtime.recorder.serving import servers
from testcarve_runtime.recorder.session import Session, replace
from testcarve_runtime.recorder.suites import Suites
from testcarve_runtime.world import is_library_file

_CONTACTS = {"socket.connect": "network", "socket.getaddrinfo": "network", "subprocess.Popen": "process"}


def start(settings: dict[str, Any], folder: str) -> None:
    listen(new_loader(settings, folder, os.environ["TESTCARVE_RECORDING_SALT"].encode()))


def new_loader(settings: dict[str, Any], folder: str, salt: bytes) -> Loader:
    if settings.get("through") or settings.get("targets"):
        from testcarve_runtime.recorder.watching import watching

        return watching(settings, folder, salt)
    return Loader(Session(settings, folder, salt))


def listen(loader: Loader) -> None:
    session = loader.session
    session.introduce()  # a trace, however empty, shows that the recorder was loaded
    variables.watch(session)
    _save_counts_at_exit(session)
    # Neither of these can be removed, so each works through a table that can be emptied.
    in_child, handlers = session.in_child, _audit_handlers(loader)
    session.undo += in_child.clear, handlers.clear

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in handlers and (handle := handlers.get(event)):
            handle(event, args)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: [action() for action in in_child])
    sys.addaudithook(hook)


def _audit_handlers(loader: Loader) -> dict[str, Callable[[str, tuple[Any, ...]], None]]:
    session = loader.session
    suites, prompts = Suites(session), Prompts(session)
    waiting = session.awaited
    waiting |= {
        **servers.joins(session),
        "_pytest.config": suites.join_pytest,
        "unittest.result": suites.join_unittest,
        "bdb": partial(neighbours.join_pdb, session),
        "numba.core.bytecode": partial(neighbours.join_numba, session),
    }
    session.safely(session.join_awaited)

    def on_exec(event: str, args: tuple[Any, ...]) -> None:
        code = args[0]
        if type(code) is CodeType and code.co_name == "<module>":
            if not waiting.keys().isdisjoint(sys.modules.keys()):
                session.safely(session.join_awaited)
            file = code.co_filename
            may_be_recorded = file.replace("\\", "/").rpartition("/")[2] in loader.names
            if may_be_recorded or (file.startswith(session.root) and not is_library_file(file)):
                session.safely(loader.load, code, sys._getframe(1).f_back)

    def on_file(event: str, args: tuple[Any, ...]) -> None:
        if (session.open or session.late) and not session.thread.busy:
            session.safely(files.on_event, session, sys._getframe(1).f_back, event, args)
        if type(args[0]) is str and args[0] == TERMINAL:
            session.safely(prompts.note_terminal, sys._getframe(1).f_back)

    def on_input(event: str, args: tuple[Any, ...]) -> None:
        session.safely(prompts.note_prompt if event == "builtins.input" else prompts.note_answer, args[0])

    def on_contact(event: str, args: tuple[Any, ...]) -> None:
        session.last_contact = next(session.ticks), _CONTACTS[event]
        if event == "subprocess.Popen":
            session.safely(_warn_of_unrecorded_child, session, args[1], args[3])

    def on_socket(event: str, args: tuple[Any, ...]) -> None:
        """A server or a client may be the last module that a program loads."""
        if not waiting.keys().isdisjoint(sys.modules.keys()):
            session.safely(session.join_awaited)

    def on_replacing_process(event: str, args: tuple[Any, ...]) -> None:
        session.safely(session.save_counts, True)

    handlers = {"exec": on_exec, "os.exec": on_replacing_process, "socket.__new__": on_socket}
    handlers |= dict.fromkeys(files.EVENTS, on_file) | dict.fromkeys(_CONTACTS, on_contact)
    return handlers | dict.fromkeys(["builtins.input", "builtins.input/result"], on_input)


def _warn_of_unrecorded_child(session: Session, command: Any, environment: Any) -> None:
    if type(command) is not list or not os.path.basename(os.fsdecode(command[0])).startswith("python"):
        return
    if session.is_temporary:
        session.notice("a Python child was started after the process was joined: it is not recorded")
        return
    keeps = environment is None or (
        "TESTCARVE_RECORDING" in environment and "boot" in environment.get("PYTHONPATH", "")
    )
    if not keeps or (len(command) > 1 and command[1] in ("-I", "-E", "-S")):
        session.notice(
            "a Python child was started without the recorder's variables, or ignoring them: it is not recorded"
        )


def _save_counts_at_exit(session: Session) -> None:
    real_exit = os._exit

    @wraps(real_exit)
    def _exit(status: int) -> NoReturn:
        session.safely(session.save_counts, True)
        real_exit(status)

    _exit.__module__ = "os"  # so that it can still be pickled
    replace(session, os, "_exit", _exit)
    atexit.register(session.close)
    session.undo.append(partial(atexit.unregister, session.close))

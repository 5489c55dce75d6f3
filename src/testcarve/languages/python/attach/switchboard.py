"""The connections from the processes of one attach. Each records for as long as its connection stays open."""

import marshal
import os
import selectors
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from testcarve.languages.python.attach.waking import private_folder

_MARSHAL_VERSION = 4  # which every supported Python reads, without importing anything


@dataclass
class _Caller:
    pid: int = 0
    unread: bytes = b""


class Switchboard:
    def __init__(self, variables: Mapping[str, str]) -> None:
        """`variables` are those with which a launch would have started the recorder."""
        self.joined: set[int] = set()  # at any time, forked children included
        self.failures: dict[int, str] = {}
        self.address = private_folder() / f"{os.getpid()}.socket"
        self._order = {
            "settings": variables["TESTCARVE_RECORDING"],
            "salt": variables["TESTCARVE_RECORDING_SALT"],
            "when": variables.get("TESTCARVE_RECORDING_WHEN", ""),
        }
        self._callers: dict[socket.socket, _Caller] = {}
        self._selector = selectors.DefaultSelector()
        self.address.unlink(missing_ok=True)
        self._listener = socket.create_server(str(self.address), family=socket.AF_UNIX)
        self._selector.register(self._listener, selectors.EVENT_READ)

    def connected(self) -> set[int]:
        return {caller.pid for caller in self._callers.values()}

    def serve(self, seconds: float) -> bool:
        """Waits at most that long, and returns whether anything happened."""
        events = self._selector.select(seconds)
        for key, _ in events:
            assert isinstance(key.fileobj, socket.socket)
            if key.fileobj is self._listener:
                with suppress(OSError):
                    connection = self._listener.accept()[0]
                    self._callers[connection] = _Caller()
                    self._selector.register(connection, selectors.EVENT_READ)
            else:
                self._read(key.fileobj)
        return bool(events)

    def close(self, seconds: float) -> set[int]:
        """Tells them all to leave. Returns those that have not done so in time; they will as soon as they can."""
        self.address.unlink(missing_ok=True)
        while self.serve(0):
            pass
        self._selector.unregister(self._listener)
        self._listener.close()
        for connection in self._callers:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + seconds
        while self._callers and time.monotonic() < deadline:
            self.serve(0.1)
        left_behind = self.connected()
        for connection in list(self._callers):
            self._hang_up(connection)
        self._selector.close()
        return left_behind

    def _read(self, connection: socket.socket) -> None:
        caller = self._callers[connection]
        try:
            data = connection.recv(4096)
            *lines, caller.unread = (caller.unread + data).split(b"\n")
            for word, _, rest in (line.decode(errors="replace").partition(" ") for line in lines):
                if word == "process" and rest.isdecimal():
                    caller.pid = int(rest)
                elif word == "ask":
                    connection.sendall(marshal.dumps(self._order, _MARSHAL_VERSION).hex().encode() + b"\n")
                elif word == "joined":
                    self.joined.add(caller.pid)
                elif word == "failed":
                    self.failures[caller.pid] = rest
                elif word == "left":
                    data = b""
        except OSError:
            data = b""
        if not data:
            self._hang_up(connection)

    def _hang_up(self, connection: socket.socket) -> None:
        self._selector.unregister(connection)
        del self._callers[connection]
        connection.close()

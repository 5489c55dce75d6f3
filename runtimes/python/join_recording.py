"""Runs in a process that `record --pid` has woken, and asks testcarve for the recording to join.

The salt comes over a socket, so that it never reaches the disk. Until the recorder is loaded, only built-in modules
are safe to import.
"""

import marshal
import os
import sys
from _frozen_importlib_external import SourceFileLoader

_had_sockets = "_socket" in sys.modules
import _socket  # noqa: E402

if not _had_sockets:
    del sys.modules["_socket"]

_OWN_FILE = "<testcarve>"
_SECONDS_TO_ANSWER = 10
_SHORT_TURN = 0.0002  # or each file that we read would hand the interpreter to the busy threads for long
_QUIETLY = getattr(_socket, "MSG_NOSIGNAL", 0)  # the program may have asked to die of SIGPIPE


class Line:
    """The program may close our descriptor, and get its number for a file of its own."""

    def __init__(self, address: str) -> None:
        self._address, self._socket = address, _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self._inode = os.fstat(self._socket.fileno()).st_ino
        try:
            self._socket.settimeout(_SECONDS_TO_ANSWER)
            self._socket.connect(address)
            self.say(f"process {os.getpid()}")
        except OSError:
            self.close()
            raise

    def anew(self) -> "Line":
        return Line(self._address)

    def say(self, text: str) -> None:
        if self._is_ours():
            self._socket.sendall(f"{' '.join(text.split())}\n".encode(errors="replace"), _QUIETLY)

    def ask(self) -> "dict[str, str]":
        self.say("ask")
        answer = b""
        while not answer.endswith(b"\n"):
            if not (part := self._socket.recv(65536)):
                raise ConnectionError
            answer += part
        return marshal.loads(bytes.fromhex(answer.decode()))  # type: ignore[no-any-return]

    def wait_for_end(self) -> None:
        try:
            if self._is_ours():
                self._socket.settimeout(None)
                self._socket.recv(1)
        except OSError:
            pass

    def close(self) -> None:
        self._socket.close() if self._is_ours() else self._socket.detach()

    def _is_ours(self) -> bool:
        try:
            return os.fstat(self._socket.fileno()).st_ino == self._inode
        except OSError:
            return False


def join(address: str) -> None:
    """Raises OSError if testcarve has gone."""
    line, interval = Line(address), sys.getswitchinterval()
    try:
        sys.setswitchinterval(min(interval, _SHORT_TURN))
        if getattr(getattr(os._exit, "__code__", None), "co_filename", "") == _OWN_FILE:
            raise RuntimeError("it is being recorded already")
        file = os.path.join(os.path.dirname(__file__), "load_recorder.py")
        loader = SourceFileLoader("load_recorder", file)
        names = {"__name__": "load_recorder", "__file__": file}
        exec(compile(loader.get_data(file), _OWN_FILE, "exec"), names)
        names["attach_recorder"](line.ask(), line)  # type: ignore[operator]
    except BaseException as error:
        try:
            line.say(f"failed {error if type(error) is RuntimeError else repr(error)}")
        finally:
            line.close()
        if not isinstance(error, Exception):
            raise
    finally:
        sys.setswitchinterval(interval + 1e-7)  # it is cut down to microseconds

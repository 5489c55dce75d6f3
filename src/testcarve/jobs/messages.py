"""What passes between a server and its job. Both are testcarve, and no other process inherits their pipes."""

import pickle
import struct
from typing import Any, Literal, NamedTuple

LENGTH = struct.Struct("!Q")
ENOUGH = b"e"  # from the server: wind up, and give the result. When the pipe closes instead, the job is cancelled
ANSWER = b"a"  # to its question; a packed value follows


class Message(NamedTuple):
    kind: Literal["progress", "told", "question", "result", "error"]
    content: Any


def packed(thing: object) -> bytes:
    data = pickle.dumps(thing)
    return LENGTH.pack(len(data)) + data

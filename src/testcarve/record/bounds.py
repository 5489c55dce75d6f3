"""How large and how deep a line of a trace may be. No recorder comes near either."""

from array import array
from collections.abc import Iterator
from itertools import accumulate
from typing import IO

LONGEST_LINE = 16 * 2**20
DEEPEST = 100  # lists and objects, one inside the other

_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")
_OTHERS = bytes(set(range(256)).difference(b'[{]}"'))


def lines_of(file: IO[bytes]) -> Iterator[bytes]:
    """One that is too long is never held whole: only its start is given."""
    while line := file.readline(LONGEST_LINE + 1):
        yield line
        while len(line) > LONGEST_LINE and not line.endswith(b"\n"):
            line = file.readline(LONGEST_LINE + 1)


def is_in_bounds(line: bytes) -> bool:
    if len(line) > LONGEST_LINE:
        return False
    if line.count(b"[") + line.count(b"{") <= DEEPEST:
        return True
    signs = line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _OTHERS)
    return max(accumulate(array("b", b"".join(signs.split(b'"')[::2]))), default=0) <= DEEPEST

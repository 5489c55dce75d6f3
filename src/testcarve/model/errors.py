"""The errors that users see. Each message names the cause and the next step."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_FIXES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "free some space, there and for temporary files"),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "check the permissions"),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE, errno.ENOMEM), "raise the limit, or run less at once"),
}


class TestcarveError(Exception):
    """Base of every error that is shown without a traceback."""

    __test__ = False
    exit_status = 3
    slug = "run-broke"


class UsageError(TestcarveError):
    """Wrong arguments or settings."""

    exit_status = 2
    slug = "usage"


class NothingToTestError(TestcarveError):
    """No test could be made."""

    exit_status = 1
    slug = "nothing-to-test"


class NotRecordedError(NothingToTestError):
    """No recording has a call of the code that was asked for."""


class ModelError(TestcarveError):
    """A model gave no usable answer."""

    slug = "model"


@contextmanager
def blaming_the_machine() -> Iterator[None]:
    """A full disk and the like can stop any step. Any other `OSError` would be a bug, and passes."""
    try:
        yield
    except OSError as error:
        if error.errno not in _FIXES:
            raise
        place = f" at {error.filename}" if error.filename else ""
        raise TestcarveError(f"{error.strerror}{place}; {_FIXES[error.errno]}, and run the command again") from None

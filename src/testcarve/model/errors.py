"""The errors that users see. Each message names the cause and the next step."""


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

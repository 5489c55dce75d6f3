"""The parts of the runtime that testcarve's own process uses too, so that both give the same answers."""

import sys

from testcarve.languages.python.runtime import RUNTIMES

sys.path.append(str(RUNTIMES / "python"))
try:
    from testcarve_runtime.outline import Outline
    from testcarve_runtime.recorder.stops import NoStopError, stop_at
    from testcarve_runtime.redaction import Redactor
finally:
    sys.path.pop()

__all__ = ["NoStopError", "Outline", "Redactor", "stop_at"]

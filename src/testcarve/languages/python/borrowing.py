"""The parts of the runtime that testcarve's own process uses too, so that both give the same answers."""

import sys

from testcarve.languages.runtimes import RUNTIMES

sys.path.append(str(RUNTIMES / "python"))
try:
    from testcarve_runtime.branching import Brancher
    from testcarve_runtime.outline import Outline
    from testcarve_runtime.recorder.stops import NoStopError, stop_at
    from testcarve_runtime.recorder.trace import Trace
    from testcarve_runtime.redaction import Redactor
finally:
    sys.path.pop()

__all__ = ["Brancher", "NoStopError", "Outline", "Redactor", "Trace", "stop_at"]

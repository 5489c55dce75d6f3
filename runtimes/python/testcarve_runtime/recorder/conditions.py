"""The expression of `record --when`."""

from __future__ import annotations

from types import FrameType

from testcarve_runtime.codes import slots
from testcarve_runtime.recorder.calls import release
from testcarve_runtime.recorder.session import OWN_FILE, Session, is_from_signal_handler

_TELLING_ERRORS = (NameError, AttributeError, TypeError, ZeroDivisionError, IndexError)  # their text holds no data


class Condition:
    def __init__(self, session: Session, source: str) -> None:
        self._session = session
        self._code = compile(source.strip(), OWN_FILE, "eval", dont_inherit=True)
        self._names = set(self._code.co_names).union(*(inner.co_names for _, _, inner in slots(self._code)))

    def holds(self, frame: FrameType, keeps_locals: bool) -> bool:
        """It gets a namespace of its own, so that it cannot rebind a variable, and a comprehension sees the locals."""
        values, module, own = frame.f_locals, frame.f_globals, frame.f_code.co_varnames
        names = {name: module[name] for name in self._names if name in module and name not in own}
        names.update({name: values[name] for name in self._names if name in values})
        if not keeps_locals:
            release(values)
        try:
            return bool(eval(self._code, names))
        except (Exception, SystemExit) as error:
            if is_from_signal_handler(error.__traceback__):
                raise
            self._session.notice(f"--when raised {_described(error)}; where it does, it counts as false")
            return False


def _described(error: BaseException) -> str:
    text = error.args[0] if type(error) in _TELLING_ERRORS and error.args else None
    return f"{type(error).__name__} ({text[:100]})" if type(text) is str else type(error).__name__

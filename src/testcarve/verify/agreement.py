"""Holds a replay against what was recorded."""

from typing import Literal

from msgspec import UNSET, Struct
from msgspec.structs import astuple

from testcarve.model.scenarios import Replay
from testcarve.model.trace import Call
from testcarve.model.values import Closure, Cut, Foreign, Instance, Items, Known, Same, Table, Value, walk

Agreement = Literal["exact", "close"]


def agreement(call: Call, result: object, branches: set[str], replay: Replay) -> Agreement | None:
    """Close: it went the same way and ended the same way, but its result differs or was not recorded.

    `result` is the recorded one, or UNSET. A harness error is never an expected value: an exception counts only if the
    run raised it too or, where the run's outcome was missed, if the project raises it on purpose.
    """
    if replay.failure is not None or not branches <= replay.reached_by_act:
        return None
    if call.raised is not None:
        return "exact" if replay.raised == call.raised.type else None
    if replay.raised is not None:
        return "close" if call.lacks_outcome and replay.raised_on_purpose else None
    if call.lacks_outcome:
        return "close"
    return "exact" if result is UNSET or alike(result, replay.result) else "close"


def disagreement(call: Call, replay: Replay, agrees: Agreement | None, root: str) -> str:
    """Why a replay is no test of the call. `root` is where the project lay in the run."""
    if replay.failure is not None:
        return replay.failure if "sandbox" in replay.failure else f"it could not be set up: {replay.failure}"
    if agrees and any(isinstance(part, str) and root.rstrip("/") in part for part in walk(call.result)):
        return "its result holds the project's own path, which differs from one checkout to the next"
    if replay.raised and call.quality in ("debugger", "signature"):
        inputs = "that the debugger showed" if call.quality == "debugger" else "that its signature suggests"
        return f"it crashes with {replay.raised.rpartition(':')[2]} on the inputs {inputs}; record a run that uses it"
    if replay.raised != (call.raised and call.raised.type):
        how = f"raises {replay.raised.rpartition(':')[2]}" if replay.raised else "does not raise"
    else:
        how = "gives another result" if agrees else "takes other branches"
    return f"its replay {how}, unlike the run; it depends on something that was not recorded"


def alike(recorded: object, replayed: object, reach: int = 9) -> bool:
    """Equal, but for serials, holes, and what a stand-in has replaced. Fields are compared `reach` objects deep."""
    if isinstance(recorded, Cut | Foreign | Same) or isinstance(replayed, Cut | Same):
        return True
    if type(recorded) is not type(replayed):
        return isinstance(replayed, Foreign) and isinstance(recorded, Known | Closure)
    if isinstance(recorded, Instance) and isinstance(replayed, Instance):
        if recorded.type.partition(":")[2] != replayed.type.partition(":")[2]:
            return False
        fields = dict(replayed.fields)
        pairs = [(recorded.base, replayed.base), *((v, fields[name]) for name, v in recorded.fields if name in fields)]
        return not reach or recorded.partial or replayed.partial or all(alike(a, b, reach - 1) for a, b in pairs)
    if isinstance(recorded, Closure):
        return True
    if isinstance(recorded, Items | Table | Known):
        return alike(astuple(recorded)[:-1], astuple(replayed)[:-1], reach)  # type: ignore[arg-type]
    if isinstance(recorded, Struct):
        return alike(astuple(recorded), astuple(replayed), reach)  # type: ignore[arg-type]
    if isinstance(recorded, tuple) and isinstance(replayed, tuple):
        return len(recorded) == len(replayed) and all(
            alike(a, b, reach) for a, b in zip(recorded, replayed, strict=True)
        )
    return recorded == replayed


def recorded_result(call: Call, role: str, drive: str) -> Value | object:
    """What a replay's result is to be compared with."""
    if role in ("constructor", "initializer") and call.result is None:
        return call.receiver if call.receiver_after is UNSET else call.receiver_after
    if "iterate" in drive:
        return UNSET if any(isinstance(item, Cut) for item in call.yielded) else Items("list", call.yielded)
    if "with" in drive:
        return call.yielded[0] if call.yielded else UNSET
    return UNSET if role in ("setter", "exit") else call.result

"""How much harm a mistake in a function is likely to do before anyone notices."""

from msgspec import Struct

from testcarve.model.protection import Level, RealUse
from testcarve.protect.verdicts import Assessment

RECENT_DAYS = 14

_MANY_CALLS = 1000
_SOME_DEPENDANTS, _MANY_DEPENDANTS = 3, 10
_MEDIUM, _HIGH = 2, 4


class Risk(Struct, frozen=True):
    level: Level
    reasons: list[str]


def risk(assessment: Assessment, use: RealUse, dependants: int, is_recent: bool) -> Risk:
    """Each reason has points. Protection takes the level down by one."""
    calls = f"{'' if use.calls_exact else 'at least '}{use.calls:,} time{'' if use.calls == 1 else 's'}"
    points = {
        f"real runs called it {calls}": 2 * (use.calls > 0) + (use.calls >= _MANY_CALLS),
        f"{dependants} other parts of the project use it": (dependants >= _SOME_DEPENDANTS)
        + (dependants >= _MANY_DEPENDANTS),
        f"it changed in the last {RECENT_DAYS} days": int(is_recent),
    } | _weakness(assessment)
    total, reasons = sum(points.values()), [reason for reason, weight in points.items() if weight]
    if assessment.verdict == "protected":
        return Risk("medium" if total >= _HIGH else "low", [*reasons, "a test fails when it is broken"])
    return Risk("high" if total >= _HIGH else "medium" if total >= _MEDIUM else "low", reasons)


def _weakness(assessment: Assessment) -> dict[str, int]:
    if assessment.verdict == "protected":
        return {}
    if assessment.verdict == "unreached":
        return {"no test reaches it": 2}
    if assessment.verdict == "unknown":
        return {"no test is known to reach it": 2}
    if assessment.doubt in ("survived", "unchecked"):
        return {"no test's check notices when it is broken": 2}
    return {"it has nothing to break" if assessment.doubt == "idle" else "its protection is not proven": 1}

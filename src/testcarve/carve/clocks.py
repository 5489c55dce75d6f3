"""The moment at which to stop a clock, so that it gives both the local time and UTC as the run saw them."""

from datetime import datetime, timedelta
from itertools import pairwise

from testcarve.model.trace import Effect
from testcarve.model.values import Known, Value

_ZONE = "tzinfo"
_ZONE_STEP = timedelta(minutes=15)
_SAME_MOMENT = timedelta(seconds=5)


def local_offset(effects: list[Effect]) -> timedelta:
    """How far local time is ahead of UTC, if both were read at once. Otherwise nothing can tell them apart."""
    clocks = sorted((effect for effect in effects if effect.kind == "clock"), key=lambda effect: effect.at)
    readings = [(digits, _is_utc(e)) for e in clocks if (digits := _digits(e.answer)) and not _named_zone(e.answer)]
    for (first, is_utc), (second, is_also_utc) in pairwise(readings):
        ahead = second - first if is_utc else first - second
        offset = round(ahead / _ZONE_STEP) * _ZONE_STEP
        if is_utc != is_also_utc and abs(ahead - offset) < _SAME_MOMENT and abs(offset) < timedelta(days=1):
            return offset
    return timedelta()


def moment(effect: Effect, answer: Known, offset: timedelta) -> Known:
    """In whole seconds. Its zone is the stopped clock's local one, and none means UTC."""
    if zone := _named_zone(answer):
        return Known(answer.kind, answer.args[:6], ((_ZONE, zone),))
    if not (offset and (digits := _digits(answer))):
        return Known(answer.kind, answer.args[:6])
    local, minutes = digits + offset * _is_utc(effect), offset // timedelta(minutes=1)
    ahead = Known("duration", named=(("minutes", minutes) if minutes % 60 else ("hours", minutes // 60),))
    return Known(answer.kind, local.timetuple()[:6], ((_ZONE, Known("offset", (ahead,))),))


def _digits(answer: object) -> datetime | None:
    try:
        return datetime(*answer.args[:6]) if isinstance(answer, Known) and answer.kind == "datetime" else None  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):  # a damaged trace
        return None


def _zone(answer: object) -> Value:
    return dict(answer.named).get(_ZONE) if isinstance(answer, Known) else None


def _named_zone(answer: object) -> Known | None:
    zone = _zone(answer)
    return zone if isinstance(zone, Known) and zone.kind in ("zone", "offset") else None


def _is_utc(effect: Effect) -> bool:
    return _zone(effect.answer) is not None or "utc" in effect.target.rpartition(".")[2].lower()

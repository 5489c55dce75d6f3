"""Turns what a driver read from a column into what a model takes for it."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from testcarve.model.services import Kind
from testcarve.model.values import Items, Known, Table, Value


def converted(value: Value, kind: Kind) -> Value:
    """What cannot be converted stays as it is, and the replay will show whether that matters."""
    try:
        match kind, value:
            case "boolean", int():
                return bool(value)
            case "date", str():
                return Known("date", date.fromisoformat(value[:10]).timetuple()[:3])
            case (("datetime" | "instant"), str()):
                return _moment(datetime.fromisoformat(value), kind == "instant")
            case "time", str():
                read = time.fromisoformat(value)
                return Known("time", _trimmed((read.hour, read.minute, read.second, read.microsecond), 2))
            case "decimal", int() | float() | str():
                return Known("decimal", (str(Decimal(str(value))),))
            case "uuid", str():
                return Known("uuid", (str(UUID(value)),))
            case "duration", int():
                return Known("duration", named=(("seconds", value / 1e6 if value % 10**6 else value // 10**6),))
            case "duration", str():
                return converted(
                    (datetime.fromisoformat(value) - datetime(1970, 1, 1)) // timedelta(microseconds=1), kind
                )
            case "json", str():
                return _from_json(json.loads(value))
    except (ValueError, ArithmeticError):
        pass
    return value


def as_stored(value: Value) -> Value:
    """For plain SQL, where a driver takes JSON only as text."""
    return json.dumps(_to_json(value)) if isinstance(value, Table) or _holds_table(value) else value


def _holds_table(value: Value) -> bool:
    return isinstance(value, Items) and any(isinstance(item, Table) for item in value.items)


def _moment(moment: datetime, has_zone: bool) -> Known:
    has_zone |= moment.tzinfo is not None
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    digits = _trimmed((*moment.timetuple()[:6], moment.microsecond), 3)
    return Known("datetime", digits, (("tzinfo", Known("utc")),) if has_zone else ())


def _trimmed(digits: tuple[int, ...], fewest: int) -> tuple[int, ...]:
    return _trimmed(digits[:-1], fewest) if len(digits) > fewest and not digits[-1] else digits


def _from_json(data: Any) -> Value:
    if isinstance(data, dict):
        return Table(tuple((key, _from_json(item)) for key, item in data.items()))
    return Items("list", tuple(map(_from_json, data))) if isinstance(data, list) else data


def _to_json(value: Value) -> Any:
    if isinstance(value, Table):
        return {str(key): _to_json(item) for key, item in value.entries}
    if isinstance(value, Items):
        return list(map(_to_json, value.items))
    return value if isinstance(value, str | int | float) else None

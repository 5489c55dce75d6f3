"""What a report and the dashboard show of the runs."""

from msgspec import Struct

from testcarve.health.history import Snapshot
from testcarve.health.picture import Picture


class Overview(Struct, frozen=True):
    project: str
    status: Picture
    history: list[Snapshot]
    notices: tuple[str, ...]

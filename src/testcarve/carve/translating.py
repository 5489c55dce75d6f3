"""Puts what a replay read into the terms of a test: public names, constructor calls and temporary paths."""

from msgspec import UNSET
from msgspec.structs import replace

from testcarve.carve.building import Builder, UnbuildableError
from testcarve.carve.relocating import relocate
from testcarve.model.catalog import Catalog
from testcarve.model.scenarios import Reading, Replay, Scenario
from testcarve.model.trace import Type
from testcarve.model.values import Cut, Value


def in_test_terms(replay: Replay, scenario: Scenario, catalog: Catalog, types: dict[str, Type]) -> Replay:
    """A reading that no test could spell is dropped."""
    own = {declared.name for declared in scenario.types}
    known = {name: declared for name, declared in types.items() if declared.origin != "outside" or name in own}
    builder = Builder(catalog, known)

    def translated(value: Value) -> Value:
        try:
            return relocate(builder.value(value), {replay.temp: ""} if replay.temp else {})
        except UnbuildableError:
            return Cut("not to be spelt")

    readings = []
    for reading in replay.readings:
        if not isinstance(value := translated(reading.value), Cut):
            before = reading.before if reading.before is UNSET else translated(reading.before)
            readings.append(Reading(reading.subject, value, before))
    return replace(replay, readings=tuple(readings))

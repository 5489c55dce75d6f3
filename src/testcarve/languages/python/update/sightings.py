"""What one run of the instrumented tests saw, put into the terms of a test."""

from __future__ import annotations

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from testcarve.carve.building import Builder, UnbuildableError
from testcarve.carve.relocating import relocate
from testcarve.languages.python.spelling_fields import missing_fields
from testcarve.model.catalog import Catalog
from testcarve.model.trace import Type
from testcarve.model.values import Value, rewrite, walk


class Difference(Struct, frozen=True):
    """`parts` follow those of the expected value, and are None where it still holds."""

    value: Value | UnsetType = UNSET  # unset if no test can spell it
    parts: tuple[Difference | None, ...] | None = None
    added: tuple[tuple[Difference, Difference], ...] = ()
    gone: bool = False


class Sighting(Struct, frozen=True):
    """Of an assertion that failed, or of any `raises` or `warns`. For those, `value` is the new type."""

    value: Difference | None = None
    message: Difference | None = None
    raised: bool = True
    on_purpose: bool = True
    temp: str = ""


class _Observed(Struct, frozen=True):
    sites: dict[str, Sighting]
    types: list[Type]
    catalog: Catalog


def spelling_notices(observed: msgspec.Raw, spellings: dict[str, str]) -> list[str]:
    sightings = msgspec.json.decode(observed, type=_Observed).sites.values()
    return ["; ".join(problem) for problem in missing_fields(spellings, sightings)]


def read_sightings(observed: msgspec.Raw, spellings: dict[str, str], scratch: str) -> dict[str, Sighting]:
    """By site. A value that names the `scratch` folder, other than the test's own part of it, is left unset."""
    found = msgspec.json.decode(observed, type=_Observed)
    catalog = replace(found.catalog, spellings=spellings)
    types = {declared.name: declared for declared in found.types if declared.origin != "outside"}

    def translated(difference: Difference, temp: str) -> Difference:
        if difference.value is UNSET:
            return difference
        try:
            value = Builder(catalog, types).value(difference.value)
        except UnbuildableError:
            return replace(difference, value=UNSET)
        value = relocate(value, {temp: ""} if temp else {})
        is_local = any(isinstance(part, str) and scratch in part for part in walk(value))
        return replace(difference, value=UNSET if is_local else value)

    def in_test_terms(sighting: Sighting) -> Sighting:
        return rewrite(sighting, lambda part: translated(part, sighting.temp) if isinstance(part, Difference) else part)

    return {site: in_test_terms(sighting) for site, sighting in found.sites.items()}

"""Pins what a request asked of the clock, the environment, files and other programs."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from testcarve.carve.building import Builder
from testcarve.carve.pinning import Pins
from testcarve.carve.relocating import absolute_path, under
from testcarve.carve.requests.visits import Visit
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.scenarios import Assign, Step
from testcarve.model.trace import Effect
from testcarve.model.values import Known, Named, Temp, Value, walk

SETTINGS = "django.conf:settings."
CONFIG = "flask:current_app.config."

_ALWAYS = ("clock", "timer", "sleep", "environment", "network", "process")
_STOPWATCH = re.compile(r"time\.(?:monotonic|perf_counter|process_time)")
# Their calls are answered further down, or go to the throwaway database or the framework's outbox.
_PROVIDED_FOR = re.compile(r"(?:requests|httpx2?|urllib3?|aiohttp|redis|psycopg2?|django|sqlalchemy|asyncpg)\b")
_NOTICEABLE_SLEEP = 0.2
_DATABASE_ADDRESS = re.compile(r"(?:sqlite|postgres(?:ql)?)(?:\+\w+)?://|.*\bdbname=")


def pins_for(
    visits: Sequence[Visit], timed: Sequence[Visit], evidence: Evidence, catalog: Catalog, is_thorough: bool
) -> list[Step]:
    """The clock is pinned only for the `timed`. Random draws and the machine's answers are only if `is_thorough`."""
    effects = [e for visit in visits for e in _effects(visit) if visit in timed or e.kind not in ("clock", "timer")]
    wanted = [effect for effect in effects if effect.kind in _ALWAYS or (is_thorough and effect.kind != "file")]
    builder = Builder(catalog, evidence.types, effects)
    Pins(builder, catalog, wanted).add(wanted)
    return [*_settings(visits[-1], evidence, catalog, file_effects(visits)), *builder.steps]


def file_effects(visits: Sequence[Visit]) -> list[Effect]:
    """But for the database, and for reading the project's own files, such as its templates."""
    databases = tuple(table.database for visit in visits for table in visit.request.tables if table.database)
    effects = [e for visit in visits for call in visit.calls for e in call.effects if e.kind == "file"]
    effects = [e for e in effects if not e.target.startswith(databases) and not e.target.endswith(_DATABASE_FILES)]
    written, root = {e.target for e in effects if e.writes}, visits[-1].process.header.root
    effects = sorted((e for e in effects if e.target in written or not under(e.target, root)), key=lambda e: e.at)
    # The application has made the folders of its configuration before any request.
    paths = (absolute_path(value) for _, value in _configured(visits[-1], effects))
    folders = [path for path in paths if path and not any(effect.target == path for effect in effects)]
    return [*effects, *(Effect(0, "file", folder, answer=Known("folder")) for folder in folders)]


def _configured(visit: Visit, files: Sequence[Effect]) -> Iterator[tuple[str, Value]]:
    """The entries of Flask's configuration that lead to these files."""
    for name, value in visit.request.service.options if visit.request.service.framework == "flask" else ():
        if (path := absolute_path(value)) and any(under(effect.target, path) for effect in files):
            yield name, value


_DATABASE_FILES = (".db", ".sqlite", ".sqlite3")


def _effects(visit: Visit) -> Iterator[Effect]:
    """A clock stands still for the whole request, as the framework may read it too."""
    effects = sorted((e for call in visit.calls if not call.importing for e in call.effects), key=lambda e: e.at)
    slept = sum(e.args[0] for e in effects if e.kind == "sleep" and e.args and isinstance(e.args[0], int | float))
    first: dict[str, Effect] = {}
    for effect in effects:
        is_provided = _PROVIDED_FOR.match(effect.target) or visit.request.outgoing
        if effect.kind == "timer" and not _STOPWATCH.match(effect.target):
            yield replace(effect, answer=first.setdefault(effect.target, effect).answer)
        elif effect.kind == "environment" and names_database(effect.answer, visit):
            yield replace(effect, answer=unused_database(str(effect.answer)))
        elif not (effect.kind == "timer" or (effect.kind == "network" and is_provided)):
            yield from [effect] if effect.kind != "sleep" or slept > _NOTICEABLE_SLEEP else []


def names_database(value: object, visit: Visit) -> bool:
    names = {table.database for table in visit.request.tables if "/" in table.database}
    is_file = isinstance(value, str) and (value in names or value.endswith(_DATABASE_FILES))
    return is_file or (isinstance(value, str) and bool(_DATABASE_ADDRESS.match(value)))


def unused_database(address: str) -> str:
    """One of the same kind that leads nowhere. The test's connections go to the throwaway whatever it says."""
    scheme, is_url, _ = address.partition("://")
    if is_url:
        return f"{scheme}:///unused.db" if scheme.startswith("sqlite") else f"{scheme}://unused.invalid/unused"
    return "host=unused.invalid" if "dbname=" in address else "unused.db"


def _settings(visit: Visit, evidence: Evidence, catalog: Catalog, files: list[Effect]) -> Iterator[Assign]:
    """Variables that hold the paths of its files, and under Django what had come from the environment."""
    request, is_django = visit.request, visit.request.service.framework == "django"
    inherited = {setup.effect.answer for setup in visit.process.setups if isinstance(setup.effect.answer, str)}
    for name, value in {name: value for call in reversed(visit.calls) for name, value in call.state}.items():
        path = absolute_path(value)
        is_moved = path is not None and any(under(effect.target, path) for effect in files)
        is_own = name.partition(":")[0] in {source.module for source in evidence.sources.values()}
        is_inherited = is_django and isinstance(value, str) and value in inherited
        if is_own and catalog.is_public(name.partition(":")[2]) and (is_moved or is_inherited):
            yield Assign(Named(name), value)
    yield from (Assign(Named(CONFIG + name), value) for name, value in _configured(visit, files))
    for name, value in request.service.options if is_django else ():
        if not names_database(value, visit) and not absolute_path(value):
            yield Assign(Named(SETTINGS + name), value)
    if is_django and any(isinstance(part, Known) and part.kind == "upload" for part in walk(request.body)):
        yield Assign(Named(f"{SETTINGS}MEDIA_ROOT"), Temp())

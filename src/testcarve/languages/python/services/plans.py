"""The ways in which a test might start each recorded service, the plainest first."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from testcarve.carve.building import Builder, UnbuildableError
from testcarve.carve.requests.pins import names_database, unused_database
from testcarve.carve.requests.rows import plain_models
from testcarve.carve.requests.visits import Visit
from testcarve.languages.python.project import PythonProject
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.catalog import Catalog
from testcarve.model.evidence import Evidence
from testcarve.model.services import Model, Service
from testcarve.model.trace import Call, Pairs
from testcarve.model.values import Build, Items, Known, Named, Temp, Value, rewrite

_MAKES_TABLES = re.compile(r"init|create|setup|set_up|migrate|schema|table|prepare")
_OF_LIBRARIES = re.compile(
    r"(?:django|rest_framework|flask|fastapi|starlette)\.(?:contrib\.(?:admin|static)|app\b|views\.static)"
)
_MOST_SCHEMAS = 3


class Description(Struct, frozen=True):
    """What a worker found once it had loaded a service."""

    failure: str | None = None
    models: tuple[Model, ...] = ()
    schema: str | None = None  # the name of what can make their tables
    users: str = ""
    engine: str = ""
    has_manifest: bool = False  # of static files, which exists only once they have been collected


def by_service(visits: Sequence[Visit]) -> list[list[Visit]]:
    """Without the pages that a library serves by itself, such as static files."""
    groups: dict[object, list[Visit]] = defaultdict(list)
    for visit in visits:
        served = visit.request.service
        names = [app.name for app in served.apps if isinstance(app, Named)]
        is_own = visit.handler or not _OF_LIBRARIES.match(visit.request.handler) or "admin" in visit.route.path
        if is_own:
            groups[served.framework or served.interface, names[0] if names else ""].append(visit)
    return list(groups.values())


class Planner:
    def __init__(self, project: PythonProject, evidence: Evidence, catalog: Catalog, visits: Sequence[Visit]) -> None:
        self._project, self._evidence, self._catalog, self._visits = project, evidence, catalog, visits
        self._tables = [table for visit in visits for table in visit.request.tables]
        self._modules = {source.module for source in evidence.sources.values()}
        self._recordings = {visit.process.recording for visit in visits}
        self.engine = next((table.engine for table in reversed(self._tables)), "sqlite")

    def outline(self) -> Service:
        """Enough to load it. Raises UnbuildableError if no test could."""
        served, packages = self._visits[-1].request.service, self._project.interpreter.packages
        clients = tuple(sorted({call.client for visit in self._visits for call in visit.request.outgoing}))
        if served.framework == "django":
            return Service("django", served.settings.partition(".")[0], driver="django", clients=clients)
        app, maker = self._app()
        client, options = served.framework or served.interface, self._options(served.framework)
        if client == "starlette" and not {"httpx", "httpx2"}.intersection(packages):
            client = "asgi"
        name = (app.name if isinstance(app, Named) else app.type).partition(":")[0]
        return Service(
            client,
            name.partition(".")[0],
            app,
            self._driver(),
            "sqlite" if self._driver().startswith("sqlalchemy") else self.engine,
            variables=self._variables(maker),
            options=options,
            guards_import=True,
            starts_up=False,
            clients=clients,
        )

    def variants(self, outline: Service, found: Description, may_use_postgres: bool) -> Iterator[Service]:
        if outline.client == "django":
            options = (("STORAGES", Known("plain_storages")),) if found.has_manifest else ()
            yield replace(outline, models=found.models, users=found.users, engine=found.engine, options=options)
            return
        known = {model.table.lower() for model in found.models}
        models = (*found.models, *plain_models(table for table in self._tables if table.name.lower() not in known))
        schemas = [Named(found.schema)] if found.schema else list(self._schemas()) if outline.driver else [None]
        engines = dict.fromkeys([outline.engine, *([self.engine] if may_use_postgres else [])])
        for starts_up in (True, False) if outline.client == "starlette" else (True,):
            for is_fresh in (False, True):
                for engine in engines:
                    service = replace(outline, models=models, starts_up=starts_up, is_fresh=is_fresh, engine=engine)
                    yield from (replace(service, schema=schema) for schema in schemas)

    def _options(self, framework: str) -> Pairs:
        sources = self._source_text()
        if framework == "flask":
            return (("TESTING", True), *([("WTF_CSRF_ENABLED", False)] if "flask_wtf" in sources else []))
        return (("library", "fastapi"),) if framework == "starlette" and "fastapi" in sources else ()

    def _source_text(self) -> str:
        tools = ToolSettings(self._project.root)
        return "".join(tools.text(path) for path in self._evidence.sources)

    def _driver(self) -> str:
        """Even if no request used it, as a change of the code might."""
        if used := Counter(table.driver for table in self._tables if table.driver):
            return max(used, key=lambda driver: (driver.startswith("sqlalchemy"), used[driver]))
        text = self._source_text()
        is_async = "+aiosqlite+async" if "sqlalchemy.ext.asyncio" in text else "+pysqlite"
        return f"sqlalchemy{is_async}" if re.search("sqlalchemy|sqlmodel", text) else "sqlite3" * ("sqlite3" in text)

    def _calls(self) -> list[Call]:
        processes = (process for process in self._evidence.processes if process.recording in self._recordings)
        return [call for process in processes for call in sorted(process.calls.values(), key=lambda call: call.id)]

    def _is_own(self, name: str) -> bool:
        module, _, path = name.partition(":")
        return module in self._modules and all(p.isidentifier() and p[0] != "_" for p in f"{module}.{path}".split("."))

    def _app(self) -> tuple[Named | Build, Call | None]:
        """The variable that holds it; else the recorded call that made it."""
        apps = self._visits[-1].request.service.apps
        if names := [app for app in apps if isinstance(app, Named) and self._is_own(app.name)]:
            return min(names, key=lambda app: (app.name.endswith(("wsgi:app", "asgi:app")), len(app.name))), None

        def mark(value: object) -> object:
            return type(value), getattr(value, "id", None), getattr(value, "type", None)

        for call in self._calls():
            symbol = self._evidence.symbols[call.symbol]
            is_built = symbol.role == "constructor"
            name, made = symbol.name.removesuffix(".__init__"), call.receiver if is_built else call.result
            if apps and made is not UNSET and mark(made) == mark(apps[-1]) and self._is_own(name):
                builder = Builder(self._catalog, self._evidence.types)
                given = [(parameter, builder.value(self._neutral(value, Temp))) for parameter, value in call.args]
                if builder.steps or builder.own_types:
                    raise UnbuildableError(f"its application is made by {name}, from values that a test cannot spell")
                is_first = (
                    bool(given) and symbol.parameters[0].name == given[0][0] and symbol.parameters[0].kind != "named"
                )
                args, named = tuple(value for _, value in given[:is_first]), tuple(given[is_first:])
                return Build(self._catalog.public.get(name, name), args, named), call
        raise UnbuildableError("its application is neither in a public variable of the project nor made by a function")

    def _variables(self, maker: Call | None) -> Pairs:
        """Those that it read as it was imported, made or started."""
        processes = [process for process in self._evidence.processes if process.recording in self._recordings]
        served = {visit.process for visit in self._visits}
        # A forked worker has imported nothing itself.
        loaders = [process for process in served if process.setups] or processes
        effects = [setup.effect for process in loaders for setup in process.setups]
        starting = (c for p in served for c in p.calls.values() if not c.flow.startswith("request:"))
        effects += [effect for call in (*starting, *filter(None, [maker])) for effect in call.effects]
        found = {e.target: e.answer for e in effects if e.kind == "environment" and isinstance(e.answer, str)}

        def folder(name: str, as_text: bool) -> Value:
            return name or Known("temporary_folder")

        return tuple((name, self._neutral(value, folder)) for name, value in sorted(found.items()) if name != "HOME")

    def _neutral(self, value: Value, moved: Any) -> Value:
        """Without the address of a database, or a path of this machine."""
        root = self._visits[-1].process.header.root

        def changed(part: Any) -> Any:
            if isinstance(part, Known) and part.kind == "path" and isinstance(part.args[0], Temp):
                return Temp(part.args[0].path)
            if isinstance(part, str) and part.startswith("/") and part.count("/") > 1:
                inside = part.removeprefix(root)
                if inside in self._project.files:
                    return inside
                if part.startswith((root, "/tmp/")) or os.path.isdir(posixpath.dirname(part)):
                    return moved(posixpath.basename(part) if "." in posixpath.basename(part) else "", as_text=True)
            return unused_database(part) if any(names_database(part, visit) for visit in self._visits[-1:]) else part

        return rewrite(value, changed)

    def _schemas(self) -> Iterator[Value]:
        """The project's own function, the application itself, the project's file, or what the database had."""
        symbols = [self._evidence.symbols[call.symbol] for call in self._calls() if not (call.args or call.raised)]
        names = [
            s.name for s in symbols if s.role == "function" and s.drive == "plain" and _MAKES_TABLES.search(s.member)
        ]
        app, tools = getattr(self._app()[0], "type", ""), ToolSettings(self._project.root)
        own = [name for name in dict.fromkeys(names) if self._is_own(name) and not app.endswith(name.partition(":")[2])]
        yield from map(Build, own[:_MOST_SCHEMAS])
        yield None
        files = [path for path in self._project.files if path.endswith(".sql")]
        yield from [Known("file", (p,)) for p in files if "create table" in tools.text(p).lower()][:_MOST_SCHEMAS]
        recorded = {s.database: s.statements for visit in self._visits for s in visit.process.schemas}
        yield Items("list", tuple(dict.fromkeys(statement for each in recorded.values() for statement in each)))

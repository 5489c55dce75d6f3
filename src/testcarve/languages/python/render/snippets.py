"""The small helpers that a test module may need. They become the user's, so they use the standard library alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from testcarve.languages.python.render.scope import Scope


def _data(scope: Scope) -> str:
    folder = " / ".join(map(repr, (scope.data_folder or "").split("/")))
    return f"DATA = {scope.use('pathlib:Path')}(__file__).parent / {folder}"


def _stopped_clock(scope: Scope) -> str:
    utc = f"{scope.use('datetime:timezone')}.utc"
    return f'''def stopped_clock(target, moment):
    """Stop the date or datetime class at `target`. Local time is that of `moment`, or UTC."""
    real = type(moment)

    class LikeReal(type):
        def __call__(cls, *args, **kwargs):
            return real(*args, **kwargs)

        def __instancecheck__(cls, value):
            return isinstance(value, real)

    class Stopped(real, metaclass=LikeReal):
        @classmethod
        def now(cls, tz=None):
            aware = cls.moment.replace(tzinfo=cls.moment.tzinfo or {utc})
            return aware.astimezone(tz) if tz else aware.replace(tzinfo=None)

        @classmethod
        def utcnow(cls):
            return cls.now({utc}).replace(tzinfo=None)

        @classmethod
        def today(cls):
            return cls.now() if hasattr(real, "now") else cls.moment

    Stopped.moment = moment
    return {scope.use("unittest.mock:patch")}(target, Stopped)'''


def _fresh_modules(scope: Scope) -> str:
    is_pytest = scope.style.framework == "pytest"
    decorator = f"{scope.use('pytest:')}.fixture" if is_pytest else scope.use("contextlib:contextmanager")
    modules = f"{scope.use('sys:')}.modules"
    return f'''@{decorator}
def fresh_modules():
    """Let a test import the project anew, so that it neither meets nor leaves module-level state."""

    def take_out():
        names = [name for name in {modules} if name.partition(".")[0] in {tuple(sorted(scope.packages))!r}]
        return {{name: {modules}.pop(name) for name in names}}

    before = take_out()
    try:
        yield
    finally:
        take_out()
        {modules}.update(before)'''


def _definitions_in(scope: Scope) -> str:
    ast, util = scope.use("ast:"), scope.use("importlib.util:")
    return f'''def definitions_in(name):
    """Load a script's imports, constants, functions and classes. Importing it would run the script."""
    spec = {util}.find_spec(name)
    tree = {ast}.parse(spec.loader.get_source(name))
    definitions = ({ast}.FunctionDef, {ast}.AsyncFunctionDef, {ast}.ClassDef, {ast}.Import, {ast}.ImportFrom)
    end = max(node.lineno for node in tree.body if isinstance(node, definitions))

    def is_setting(node):
        name = {ast}.unparse(node).partition("=")[0].partition(":")[0].strip()
        calls = any(isinstance(part, {ast}.Call) for part in {ast}.walk(node))
        is_assignment = isinstance(node, ({ast}.Assign, {ast}.AnnAssign))
        return is_assignment and node.lineno < end and (name.isupper() or name.startswith("log") or not calls)

    tree.body = [node for node in tree.body if isinstance(node, definitions) or is_setting(node)]
    module = {scope.use("sys:")}.modules[name] = {util}.module_from_spec(spec)
    exec(spec.loader.source_to_code(tree, spec.origin), vars(module))
    return module'''


def _collect(scope: Scope) -> str:
    return '''async def collect(source, limit=None):
    """The items of an asynchronous iterator."""
    items = []
    async for item in source:
        items.append(item)
        if len(items) == limit:
            break
    return items'''


def _stream_of(scope: Scope) -> str:
    return """async def stream_of(items):
    for item in items:
        yield item"""


def _database(scope: Scope) -> str:
    return f'''def database(schema, tables, path=":memory:", row_factory=None):
    """A SQLite database with these rows in its tables."""
    connection = {scope.use("sqlite3:")}.connect(path)
    {scope.use("atexit:")}.register(connection.close)
    connection.row_factory = row_factory
    for statement in schema:
        connection.execute(statement)
    for table, rows in tables.items():
        for row in rows:
            marks = ", ".join("?" * len(row))
            connection.execute(f'INSERT INTO "{{table}}" VALUES ({{marks}})', row)
    connection.commit()
    return connection'''


def _rows_in(scope: Scope) -> str:
    return f"""def rows_in(path, table):
    with {scope.use("contextlib:closing")}({scope.use("sqlite3:")}.connect(path)) as connection:
        return connection.execute(f'SELECT * FROM "{{table}}"').fetchall()"""


def _answering(scope: Scope) -> str:
    return '''def answering(answers):
    """A side effect that answers by a call's arguments, in whatever order the calls come."""

    def answer(*args):
        found = answers[args[0] if len(args) == 1 else args]
        if isinstance(found, Exception):
            raise found
        return found

    return answer'''


def _session_of(scope: Scope) -> str:
    return """def session_of(client):
    with client.session_transaction() as session:
        return dict(session)"""


def _api_client(scope: Scope) -> str:
    return f"""@{scope.use("pytest:")}.fixture
def api_client():
    return {scope.use("rest_framework.test:APIClient")}()"""


def _uncollected_static_files(scope: Scope) -> str:
    storages = f"{scope.use('django.conf:settings')}.STORAGES"
    return f'''def uncollected_static_files():
    """Let pages name static files although `collectstatic` has not made its manifest."""
    plain = {{"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
    return {scope.use("django.test:override_settings")}(STORAGES={{**{storages}, "staticfiles": plain}})'''


SNIPPETS: dict[str, Callable[[Scope], str]] = {
    "DATA": _data,
    "stopped_clock": _stopped_clock,
    "fresh_modules": _fresh_modules,
    "definitions_in": _definitions_in,
    "collect": _collect,
    "stream_of": _stream_of,
    "database": _database,
    "rows_in": _rows_in,
    "answering": _answering,
    "session_of": _session_of,
    "api_client": _api_client,
    "uncollected_static_files": _uncollected_static_files,
}

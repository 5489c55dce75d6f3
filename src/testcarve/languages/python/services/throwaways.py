"""The helpers that give a test module a throwaway database. They become the user's, and need nothing of ours."""

from testcarve.languages.python.render.scope import Scope, UnwritableError, identifier
from testcarve.model.services import Service

SERVER_VARIABLE = "TEST_DATABASE_URL"

_ASYNC_DRIVERS = {"sqlite": "aiosqlite", "postgresql": "asyncpg"}
_CONNECTING = "dsn conninfo host hostaddr port dbname database user password passfile service sslmode"


def throwaway_database(service: Service, scope: Scope) -> str:
    """The name of the context manager."""
    if "throwaway_database" not in scope.helpers:
        library = service.driver.partition("+")[0]
        if library not in _WRITERS:
            raise UnwritableError(f"no throwaway database can stand in for one of {library}")
        if service.engine == "postgresql":
            scope.helpers["throwaway_server"] = _server(scope)
        scope.helpers["throwaway_database"] = _WRITERS[library](service, scope)
    return "throwaway_database"


def _sqlite(service: Service, scope: Scope) -> str:
    use, sqlite3 = scope.use, scope.use("sqlite3:")
    return f'''class Database:
    """A SQLite file that stands in for the service's own."""

    def __init__(self, path):
        self.path, self.opened, self.real_connect = path, [], {sqlite3}.connect
        self.own = {sqlite3}.connect(path, isolation_level=None)

    def connect(self, database, *args, **options):
        if ".coverage" in str(database):
            return self.real_connect(database, *args, **options)
        self.opened.append(self.real_connect(self.path, *args, **options | {{"check_same_thread": False}}))
        return self.opened[-1]

    def run(self, script):
        self.own.executescript(script)

    def insert(self, table, /, **row):
        columns, marks = ", ".join(f'"{{name}}"' for name in row), ", ".join("?" * len(row))
        self.own.execute(f'INSERT INTO "{{table}}" ({{columns}}) VALUES ({{marks}})', [*row.values()])

    def query(self, sql):
        return self.own.execute(sql).fetchall()

    def left_open(self):
        """How many of the service's connections it has not closed."""
        changes = []
        for connection in self.opened:
            with {use("contextlib:suppress")}({sqlite3}.ProgrammingError):
                changes.append(connection.total_changes)
        return len(changes)


@{use("contextlib:contextmanager")}
def throwaway_database():
    """Send every connection of the service to an empty database, and never to its own."""
    with {use("tempfile:TemporaryDirectory")}() as folder:
        database = Database({use("pathlib:Path")}(folder, "test.db"))
        try:
            with {use("unittest.mock:patch")}("sqlite3.connect", database.connect):
                yield database
        finally:
            for connection in [*database.opened, database.own]:
                connection.close()'''


def _sqlalchemy(service: Service, scope: Scope) -> str:
    use, (_, driver, *is_async) = scope.use, service.driver.split("+")
    sql, session, engine = use("sqlalchemy:"), use("sqlalchemy.orm:Session"), use("sqlalchemy.engine:Engine")
    if service.engine == "sqlite":
        place, url = f"{use('tempfile:TemporaryDirectory')}() as folder", 'f"sqlite:///{folder}/test.db"'
        awaited = "sqlite+aiosqlite"
    else:
        awaited = f"postgresql+{identifier(driver)}"
        url = f"{sql}.make_url(url).set(drivername={awaited!r})"
        place = f"throwaway_server({use(_own_driver(service) + ':')}.connect) as url"
        url = url.replace(awaited, f"postgresql+{_own_driver(service)}")
    pool = f"poolclass={use('sqlalchemy.pool:NullPool')}"
    choosing, chosen = "", "engine"
    if is_async:
        made = f"{use('sqlalchemy.ext.asyncio:create_async_engine')}(engine.url.set(drivername={awaited!r}), {pool})"
        choosing = f"\n        engines = {{False: engine, True: {made}.sync_engine}}"
        chosen = "engines[self.dialect.is_async]"
    counting = "\n            self.move_counters()" if service.engine == "postgresql" else ""
    moving = f'''

    def move_counters(self):
        """Past the ids that tests give their rows."""
        self.query({_MOVE_COUNTERS!r})'''
    return f'''class Database:
    """A database that stands in for the service's own."""

    def __init__(self, engine):
        self.engine = engine

    def run(self, script):
        with self.engine.begin() as connection:
            for statement in script.split(";\\n\\n"):
                connection.exec_driver_sql(statement)

    def add(self, *rows):
        with {session}(self.engine) as session:
            for row in rows:
                session.add(row)
                session.flush()
            session.commit(){counting}

    def insert(self, table, /, **row):
        with self.engine.begin() as connection:
            connection.execute({sql}.table(table, *map({sql}.column, row)).insert().values(row)){counting}

    def rows(self, *columns):
        order = {sql}.inspect(columns[0].class_).primary_key
        with {session}(self.engine) as session:
            return [tuple(row) for row in session.execute({sql}.select(*columns).order_by(*order))]

    def query(self, statement):
        with self.engine.connect() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(statement)]{moving if counting else ""}


@{use("contextlib:contextmanager")}
def throwaway_database():
    """Send every engine of the service to an empty database, and never to its own."""
    with {place}:
        engine = {sql}.create_engine({url}, {pool}){choosing}
        with {use("unittest.mock:patch")}.multiple(
            {engine},
            connect=lambda self: {use("sqlalchemy.engine:Connection")}({chosen}),
            raw_connection=lambda self: {chosen}.pool.connect(),
        ):
            yield Database(engine)'''


_MOVE_COUNTERS = "SELECT setval(seqrelid, 30000) FROM pg_sequence"


def _own_driver(service: Service) -> str:
    """The synchronous one, with which the test itself reaches PostgreSQL."""
    return "psycopg2" if "psycopg2" in service.driver else "psycopg"


def _psycopg(service: Service, scope: Scope) -> str:
    use, library = scope.use, _own_driver(service)
    module, patch = use(f"{library}:"), use("unittest.mock:patch")
    own = f"{use('contextlib:closing')}({module}.connect(url))"
    patches = f'{patch}("psycopg2.connect", redirected({module}.connect))'
    if library == "psycopg":
        patches = ", ".join(
            f'{patch}("psycopg.{name}", redirected({module}.{name}))'
            for name in ("connect", "Connection.connect", "AsyncConnection.connect")
        )
    return f'''class Database:
    """A PostgreSQL database that stands in for the service's own."""

    def __init__(self, connection):
        connection.autocommit = True
        self.cursor = connection.cursor()

    def run(self, script):
        self.cursor.execute(script)

    def insert(self, table, /, **row):
        columns, marks = ", ".join(f'"{{name}}"' for name in row), ", ".join(["%s"] * len(row))
        self.cursor.execute(f'INSERT INTO "{{table}}" ({{columns}}) VALUES ({{marks}})', [*row.values()])
        self.cursor.execute({_MOVE_COUNTERS!r})  # past the ids that tests give

    def query(self, sql):
        self.cursor.execute(sql)
        return self.cursor.fetchall()


@{use("contextlib:contextmanager")}
def throwaway_database():
    """Send every connection of the service to an empty database, and never to its own."""
    of_the_server = {_CONNECTING.split()!r}

    def redirected(connect):
        return lambda *_, **options: connect(url, **{{k: v for k, v in options.items() if k not in of_the_server}})

    with throwaway_server({module}.connect) as url, {own} as own, {patches}:
        yield Database(own)'''


def _server(scope: Scope) -> str:
    use, os = scope.use, scope.use("os:")
    run, skip = f"{use('subprocess:')}.run", use("unittest:SkipTest")
    return f'''@{use("functools:cache")}
def own_server():
    """Start a PostgreSQL server that lasts as long as the tests. It refuses to run as root."""
    installed = {use("glob:glob")}("/usr/lib/postgresql/*/bin/initdb")
    initdb = {use("shutil:")}.which("initdb") or max(installed, default=None)
    if initdb is None:
        raise {skip}("set {SERVER_VARIABLE} to a PostgreSQL server on which tests may create databases")
    folder, user = {use("tempfile:mkdtemp")}(), "nobody" if {os}.geteuid() == 0 else None
    {use("atexit:")}.register({use("shutil:")}.rmtree, folder)
    {use("shutil:")}.chown(folder, user or {os}.geteuid())
    options = {{"user": user, "cwd": folder, "check": True, "capture_output": True}}
    control = [{use("pathlib:Path")}(initdb).resolve().with_name("pg_ctl"), "--pgdata=data", "--log=log"]
    {run}([initdb, "--pgdata=data", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-sync"], **options)
    {run}([*control, "start", "-o", f"-F -h '' -k '{{folder}}'"], **options)
    {use("atexit:")}.register({run}, [*control, "stop", "--mode=immediate"], **options)
    return f"postgresql://tests@/postgres?host={{folder}}"


@{use("contextlib:contextmanager")}
def throwaway_server(connect):
    """The URL of a new database: on the server that {SERVER_VARIABLE} names, or else on one of the tests' own."""
    server = {os}.environ.get("{SERVER_VARIABLE}") or own_server()
    name = f"test_{{{os}.urandom(8).hex()}}"
    with {use("contextlib:closing")}(connect(server)) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {{name}}")
        try:
            yield {use("urllib.parse:urlsplit")}(server)._replace(path=f"/{{name}}").geturl()
        finally:
            connection.cursor().execute(f"DROP DATABASE {{name}} WITH (FORCE)")'''


_WRITERS = {"sqlite3": _sqlite, "sqlalchemy": _sqlalchemy, "psycopg": _psycopg, "psycopg2": _psycopg}

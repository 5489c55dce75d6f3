"""Against a real server that holds live data, and logs each connection."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

import django_forum as forum
from testcarve.languages.python.services.postgres import programs

PASSWORD = "live-db-passw0rd-77"


class Server:
    def __init__(self, folder):
        self.folder, self.log = folder, Path(folder, "log")
        self.address = f"app:{PASSWORD}@/live?host={folder}"
        user = "nobody" if os.geteuid() == 0 else None
        shutil.chown(folder, user or os.geteuid())
        self._run = partial(subprocess.run, user=user, cwd=folder, check=True, capture_output=True, text=True)
        self._run([programs() / "initdb", "-D", "data", "-U", "app", "--auth=trust", "-E", "UTF8", "--no-sync"])
        self.control("start", "-o", f"-F -h '' -k {folder} -c log_connections=on")
        self._run([programs() / "createdb", "-h", folder, "-U", "app", "live"])

    def control(self, *arguments):
        self._run([programs() / "pg_ctl", "-D", "data", "-l", "log", *arguments])

    def sql(self, text):
        return self._run([programs() / "psql", "-h", self.folder, "-U", "app", "-At", "-c", text, "live"]).stdout

    def visits(self):
        return self.log.read_text().count("database=live")


@pytest.fixture
def server():
    if programs() is None and not os.environ.get("CI"):
        pytest.skip("it needs PostgreSQL's initdb")
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder)
        yield server
        server.control("stop", "-m", "immediate")


LEDGER = """
    import psycopg
    from flask import Flask, request

    app = Flask(__name__)

    @app.post("/pay")
    def pay():
        with psycopg.connect(DSN) as db:
            query = "SELECT id, balance FROM account WHERE owner = %s AND NOT frozen"
            account, balance = db.execute(query, [request.json["owner"]]).fetchone()
            if balance < request.json["amount"]:
                return {"error": "too little"}, 409
            db.execute("UPDATE account SET balance = balance - %s WHERE id = %s", [request.json["amount"], account])
            insert = "INSERT INTO payment (account_id, amount) VALUES (%s, %s) RETURNING made::date::text"
            return {"on": db.execute(insert, [account, request.json["amount"]]).fetchone()[0]}, 201
"""
TABLES = """
    CREATE TYPE plan AS ENUM ('free', 'paid');
    CREATE TABLE account (
        id serial PRIMARY KEY, owner text UNIQUE, balance numeric(8, 2), frozen boolean NOT NULL DEFAULT false,
        plan plan DEFAULT 'free', notes jsonb DEFAULT '{"seen": true}'
    );
    CREATE TABLE payment (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, account_id int REFERENCES account, amount numeric(8, 2),
        made timestamptz DEFAULT now()
    );
    INSERT INTO account (owner, balance) SELECT 'owner ' || n, 20 FROM generate_series(1, 5000) n;
"""
PAYING = """
    with serving("-m", "flask", "--app=app", "run", "--port=PORT") as port:
        for status in 201, 409:
            Browser(port)("POST", "/pay", status, json={"owner": "owner 2500", "amount": 15})
"""


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_neither_verification_nor_a_test_reaches_the_live_database(service, server, sandbox):
    server.sql(TABLES)
    hard_coded = LEDGER.replace("DSN", repr(f"host={server.folder} dbname=live user=app"))
    service.write({"app.py": hard_coded}).visit(PAYING)
    visits = server.visits()

    service.generate(TESTCARVE_GENERATE_SANDBOX=sandbox)

    assert "skipped" not in service.hand_over().pytest().stdout
    run = partial(service.pytest, TEST_DATABASE_URL=f"postgresql://app@/postgres?host={server.folder}")
    assert "skipped" not in run().stdout
    assert not service.survivors(run, ("app.py", "balance - %s", "balance + %s"), ("app.py", "409", "402"))
    assert server.visits() == visits
    assert server.sql("SELECT count(*) FROM pg_database WHERE datname LIKE 'test%'") == "0\n"
    assert server.sql("SELECT count(*), sum(amount) FROM payment") == "1|15.00\n"


TWO_DRIVERS = """
    import psycopg2
    from flask import Flask

    app = Flask(__name__)

    def count(connection):
        with connection, connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM payment WHERE amount > %(least)s", {"least": 0})
            return {"payments": cursor.fetchone()[0]}

    @app.get("/usual")
    def usual():
        return count(psycopg2.connect(DSN))

    @app.get("/escaping")
    def escaping():
        import psycopg
        return count(psycopg.connect(DSN))
"""


@pytest.mark.slow
def test_a_connection_that_escapes_the_throwaway_is_refused_even_with_no_os_sandbox(service, server):
    server.sql(TABLES)
    service.write({"app.py": TWO_DRIVERS.replace("DSN", repr(f"host={server.folder} dbname=live user=app"))}).visit("""
        with serving("-m", "flask", "--app=app", "run", "--port=PORT") as port:
            for path in "/usual", "/usual", "/escaping":
                Browser(port)("GET", path)
    """)
    visits = server.visits()

    report = service.generate(TESTCARVE_GENERATE_SANDBOX="off")

    assert "1 passed" in service.pytest().stdout
    assert server.visits() == visits
    assert [n for n in report["notices"] if "GET /escaping" in n and "PostgreSQL database live" in n]


@pytest.mark.slow
def test_django_on_postgres(service, server):
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "live", "USER": "app", "HOST": server.folder}
    settings = f"{service.write(forum.FILES).read('site/config/settings.py')}DATABASES['default'] = {database}\n"
    service.write({"site/config/settings.py": settings})
    service.visit(
        f'{forum.SEEDING}\n    with serving("manage.py", "runserver", "127.0.0.1:PORT") as port:{forum.CLICKS}'
    )
    connections = server.log.read_text().count("connection authorized")

    report = service.generate()

    assert server.log.read_text().count("connection authorized") == connections
    assert not [notice for notice in report["notices"] if "SQLite" in notice]
    visits = server.visits()
    run = partial(service.hand_over().manage, "test", "forum", "--shuffle", "--noinput", script="site/manage.py")
    run()
    assert not service.survivors(run, ("site/forum/views.py", "karma += 5", "karma += 1"))
    assert server.visits() == visits


TAGS = """
    import os
    from fastapi import FastAPI
    from sqlalchemy import ARRAY, Column, Integer, String, select
    from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
    from sqlalchemy.orm import declarative_base

    Base, app, engine = declarative_base(), FastAPI(), create_async_engine(os.environ["DATABASE_URL"])

    class Photo(Base):
        __tablename__ = "photo"
        id = Column(Integer, primary_key=True)
        name = Column(String)
        tags = Column(ARRAY(String))

    @app.post("/copies/{tag}")
    async def copy(tag: str):
        async with AsyncSession(engine) as db, db.begin():
            names = list(await db.scalars(select(Photo.name).where(Photo.tags.any(tag))))
            db.add_all(Photo(name=f"copy of {name}", tags=[]) for name in names)
        return names
"""


@pytest.mark.slow
@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_sqlalchemy_that_needs_postgres_gets_a_throwaway_one(service, server, driver):
    server.sql("CREATE TABLE photo (id serial PRIMARY KEY, name varchar, tags varchar[])")
    server.sql("INSERT INTO photo (name, tags) VALUES ('cat', '{pet}'), ('sea', '{wet}')")
    url = f"postgresql+{driver}://{server.address}"
    asking = 'with serving("-m", "uvicorn", "app:app", "--port=PORT") as port: Browser(port)("POST", "/copies/pet")'
    service.write({"app.py": TAGS}).visit(asking, DATABASE_URL=url)
    visits = server.visits()

    service.generate()

    assert PASSWORD not in service.everything()
    run = partial(service.hand_over().pytest, DATABASE_URL=url)
    assert "skipped" not in run().stdout
    assert not service.survivors(run, ("app.py", ".where(Photo.tags.any(tag))", ""), ("app.py", "copy of", "another"))
    assert server.visits() == visits


def test_the_tables_of_the_dialects_own_catalogue_are_not_taken_for_the_projects(service):
    application = """
        from flask import Flask
        from sqlalchemy import JSON, Column, Integer, create_engine, select
        from sqlalchemy.dialects.postgresql import JSONB
        from sqlalchemy.orm import Session, declarative_base

        Base, app, engine = declarative_base(), Flask(__name__), create_engine("sqlite:///notes.db")

        class Note(Base):
            __tablename__ = "note"
            id = Column(Integer, primary_key=True)
            tags = Column(JSON().with_variant(JSONB, "postgresql"))

        @app.get("/tags")
        def tags():
            with Session(engine) as db:
                return list(db.scalars(select(Note.tags)))
    """
    filling = "from app import *; Base.metadata.create_all(engine); db = Session(engine); db.add(Note(tags=['a']))"
    service.write({"app.py": application}).run("python", "-c", f"{filling}; db.commit()")
    service.visit(
        'with serving("-m", "flask", "--app=app", "run", "--port=PORT") as port: Browser(port)("GET", "/tags")'
    )

    service.generate()

    assert 'db.add(Note(tags=["a"]))' in service.read("tests/test_app_requests.py")
    assert "1 passed" in service.pytest().stdout

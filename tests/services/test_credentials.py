"""Signing in with the usual libraries, and settings that come from outside."""

import pytest

from served import Served

PACKAGES = (
    "pytest",
    "fastapi",
    "httpx",
    "hypercorn",
    "sqlmodel",
    "pyjwt",
    "bcrypt",
    "flask",
    "argon2-cffi",
    "waitress",
)
PASSWORD = "Tr0mbone-Velvet9"

SHOP = """
    import os, uuid
    from datetime import datetime, timedelta, timezone
    import bcrypt, jwt
    from fastapi import Depends, FastAPI, Header, HTTPException
    from sqlmodel import Field, Session, SQLModel, create_engine, select

    KEY = os.environ["JWT_SECRET"]
    engine = create_engine("sqlite:///../outside/live.db")
    app = FastAPI()

    class User(SQLModel, table=True):
        id: uuid.UUID = Field(default_factory=uuid.uuid4, primary_key=True)
        name: str
        password_hash: str

    def session():
        with Session(engine) as db:
            yield db

    @app.post("/token")
    def token(form: dict, db=Depends(session)):
        user = db.exec(select(User).where(User.name == form["name"])).one()
        if not bcrypt.checkpw(form["password"].encode(), user.password_hash.encode()):
            raise HTTPException(401, "wrong password")
        claims = {"sub": str(user.id), "exp": datetime.now(timezone.utc) + timedelta(minutes=30)}
        return {"access_token": jwt.encode(claims, KEY)}

    @app.get("/me")
    def me(authorization: str = Header(), db=Depends(session)):
        claims = jwt.decode(authorization.split()[1], KEY, ["HS256"])
        user = db.get(User, uuid.UUID(claims["sub"]))
        return {key: user.name for key in {"name", "nick", "title", "alias", "handle"}}
"""

LOCKER = """
    import os
    from argon2 import PasswordHasher
    from argon2.exceptions import VerifyMismatchError
    from flask import Flask, request
    import sqlite3

    app = Flask(__name__)
    app.config["UPLOAD_FOLDER"] = os.path.join(app.instance_path, "uploads")

    @app.post("/upload")
    def upload():
        query = "SELECT hash FROM account WHERE name = ?"
        (stored,) = sqlite3.connect("../outside/live.db").execute(query, [request.form["name"]]).fetchone()
        try:
            PasswordHasher().verify(stored, request.form["password"])
        except VerifyMismatchError:
            return "wrong password", 401
        with open(os.path.join(app.config["UPLOAD_FOLDER"], "note.txt"), "w") as file:
            file.write(request.form["text"])
        return "kept", 201
"""

DESK = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "desk.settings")
        execute_from_command_line(sys.argv)
    """,
    "desk/__init__.py": "",
    "desk/settings.py": """
        import os
        SECRET_KEY, ROOT_URLCONF, ALLOWED_HOSTS = os.environ["DJANGO_SECRET_KEY"], "desk.urls", ["*"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "../outside/live.db"}}
    """,
    "desk/urls.py": """
        from django.http import HttpResponse
        from django.urls import path
        from django.views.generic import RedirectView

        def hello(request):
            return HttpResponse("Hello")

        urlpatterns = [path("", hello), path("home", RedirectView.as_view(url="/"))]
    """,
}


@pytest.mark.slow
def test_a_token_that_expires_is_got_anew_for_a_user_who_was_there_before(tmp_path):
    service, key = Served(tmp_path, PACKAGES), "f3a9c1d27be04d55a8e6b7c80011223344556677"
    seeding = f"""
from shop import *
SQLModel.metadata.create_all(engine)
with Session(engine) as db, db.begin():
    db.add(User(name="ada", password_hash=bcrypt.hashpw(b"{PASSWORD}", bcrypt.gensalt(4)).decode()))
"""
    service.write({"shop.py": SHOP}).run("python", "-c", seeding, JWT_SECRET=key)
    driver = f"""
        with serving("-m", "hypercorn", "shop:app", "--bind=127.0.0.1:PORT") as port:
            ask = Browser(port)
            ask("POST", "/token", 401, json={{"name": "ada", "password": "Wr0ngGuess-77"}})
            token = ask("POST", "/token", json={{"name": "ada", "password": "{PASSWORD}"}})["access_token"]
            ask("GET", "/me", Authorization="Bearer " + token)
        print(token)
    """
    token = service.visit(driver, JWT_SECRET=key).stdout.split()[-1]

    assert not service.generate()["notices"]

    assert not [secret for secret in (token, key, PASSWORD) if secret in service.everything()]
    service.hand_over().pytest()
    assert not service.survivors(
        service.pytest, ("shop.py", "if not bcrypt", "if False and bcrypt"), ("shop.py", "key: user.name", "key: ''")
    )


@pytest.mark.slow
def test_an_upload_leaves_the_configured_folder_alone(tmp_path):
    service = Served(tmp_path, PACKAGES)
    seeding = f"""
import argon2, os, sqlite3
os.makedirs("instance/uploads")
with sqlite3.connect("../outside/live.db") as db:
    db.execute("CREATE TABLE account (id INTEGER PRIMARY KEY, name TEXT, hash TEXT)")
    db.execute("INSERT INTO account VALUES (1, 'ada', ?)", [argon2.PasswordHasher().hash("{PASSWORD}")])
"""
    service.write({"locker.py": LOCKER}).run("python", "-c", seeding)
    recorded = service.visit(f"""
        with serving("-m", "waitress", "--listen=127.0.0.1:PORT", "locker:app") as port:
            for password, status in ("Wr0ngGuess-77", 401), ("{PASSWORD}", 201):
                Browser(port)("POST", "/upload", status, form={{"name": "ada", "password": password, "text": "milk"}})
    """)
    (service.root / "instance/uploads/note.txt").unlink()

    assert "failed" not in recorded.stderr
    assert not service.generate()["notices"]

    service.hand_over().pytest()
    assert not list(service.root.glob("instance/uploads/*"))
    assert not service.survivors(
        service.pytest, ("locker.py", 'request.form["text"]', '""'), ("locker.py", ", 401", ", 200")
    )


@pytest.mark.slow
def test_django_4_starts_with_a_stand_in_for_its_key_and_a_generic_view_is_tested(tmp_path):
    service, key = Served(tmp_path, ("django==4.2.*",)), "k2-9vq-x7m4w8zt1c5"
    driver = """
        with serving("manage.py", "runserver", "127.0.0.1:PORT") as port:
            Browser(port)("GET", "/")
            Browser(port)("GET", "/home", 302)
    """
    service.write(DESK).visit(driver, DJANGO_SECRET_KEY=key)

    assert service.generate()["notices"] == [
        "the settings load only with DJANGO_SECRET_KEY set, so the tests need that too"
    ]

    assert key not in service.everything()
    assert "Ran 2 tests" in service.hand_over().manage("test", DJANGO_SECRET_KEY="any").stderr

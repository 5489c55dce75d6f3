import pytest

from served import Served

FLASK = '"-m", "flask", "--app=app", "run", "--port=PORT"'

STOCK = {
    "app.py": """
        import os
        from datetime import date
        from flask import Flask, abort, request
        from flask_sqlalchemy import SQLAlchemy

        app = Flask(__name__)
        app.config["SQLALCHEMY_DATABASE_URI"] = os.environ["DATABASE_URL"]
        db = SQLAlchemy(app)

        class Item(db.Model):
            id = db.Column(db.Integer, primary_key=True)
            name = db.Column(db.String, nullable=False)
            expires = db.Column(db.Date)
            added = db.Column(db.DateTime, server_default=db.func.now())

        with app.app_context():
            db.create_all()

        @app.post("/items")
        def add():
            if request.headers.get("X-Api-Key") != os.environ["STOCK_API_KEY"]:
                abort(403)
            item = Item(name=request.json["name"], expires=date.fromisoformat(request.json["expires"]))
            db.session.add(item)
            db.session.commit()
            return {"id": item.id, "added": item.added.strftime("%d %B %Y")}, 201

        @app.get("/fresh")
        def fresh():
            return [item.name for item in Item.query.filter(Item.expires >= date.today())]
    """
}


@pytest.mark.slow
def test_a_service_that_opens_its_database_as_it_is_imported_gets_a_throwaway_even_then(service):
    live = service.outside / "live.db"
    driver = f"""
        with serving({FLASK}) as port:
            ask = Browser(port)
            for name, expires in ("milk", "2001-01-01"), ("rice", time.strftime("%Y-%m-%d")):
                ask("POST", "/items", 201, json=dict(name=name, expires=expires), X_Api_Key="k3y-0f-the-st0ck-room")
            ask("POST", "/items", 403, json=dict())
            assert ask("GET", "/fresh") == ["rice"]
    """
    service.write(STOCK).visit(driver, DATABASE_URL=f"sqlite:///{live}", STOCK_API_KEY="k3y-0f-the-st0ck-room")
    before = live.read_bytes()

    service.generate()

    service.pytest(DATABASE_URL=f"sqlite:///{live}")
    assert live.read_bytes() == before
    assert "k3y-0f-the-st0ck-room" not in service.everything()
    assert "outside" not in service.read("tests/test_app_requests.py")
    assert "'added': ANY" in service.test_named("tests/test_app_requests.py", "test_post_add_returns_201")
    assert service.generate()["files"] == []
    service.hand_over().pytest()
    assert not service.survivors(
        service.pytest,
        ("app.py", "Item.query.filter(Item.expires >= date.today())", "Item.query.all()"),
        ("app.py", "Item.expires >= date", "Item.expires > date"),
        ("app.py", "db.session.commit()", "db.session.flush()"),
    )


NOTES = {
    "app.py": """
        import uuid
        from flask import Flask, abort, request

        app = Flask(__name__)
        NOTES = {}

        @app.post("/notes")
        def add():
            key = str(uuid.uuid4())
            NOTES[key] = request.files["note"].read().decode() if request.files else request.form["text"]
            return {"key": key}, 201

        @app.get("/notes/<key>")
        def read(key):
            return NOTES[key].upper() if key in NOTES else abort(404)
    """
}


@pytest.mark.slow
def test_what_a_service_keeps_in_memory_is_rebuilt_by_earlier_requests_under_unittest(tmp_path):
    service = Served(tmp_path, ("flask",)).write(NOTES)
    service.visit(rf"""
        with serving({FLASK}) as port:
            ask = Browser(port)
            key = ask("POST", "/notes", 201, form=dict(text="it's {{ready}} \"now\""))["key"]
            ask("GET", "/notes/" + key)
            part = b'--x\r\nContent-Disposition: form-data; name="note"; filename="a.txt"\r\n\r\nfiled\r\n--x--\r\n'
            ask("POST", "/notes", 201, body=part, Content_Type="multipart/form-data; boundary=x")
    """)

    service.generate()

    reading = service.test_named("tests/test_app_requests.py", "test_get_read")
    assert "self.client.post('/notes'" in reading
    assert "f'/notes/{key}'" in reading
    assert "BytesIO(b'filed'), 'a.txt'" in service.read("tests/test_app_requests.py").replace('"', "'")

    def run(status=0):
        return service.run("python", "-m", "unittest", status=status)

    run()
    assert not service.survivors(run, ("app.py", ".upper()", ".lower()"))

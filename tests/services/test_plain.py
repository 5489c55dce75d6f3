import pytest

WSGI = """
    import json, os, sqlite3

    def application(environ, start_response):
        db = sqlite3.connect(os.environ["HITS_DB"])
        db.execute("CREATE TABLE IF NOT EXISTS hit (id INTEGER PRIMARY KEY, page TEXT)")
        if environ["REQUEST_METHOD"] == "POST":
            page = json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))["page"]
            with db:
                db.execute("INSERT INTO hit (page) VALUES (?)", (page,))
            start_response("201 Created", [])
        else:
            start_response("200 OK", [("Content-Type", "text/plain")])
            yield b"hits: "
            yield b"%d" % db.execute("SELECT count(*) FROM hit WHERE page = ?", (environ["PATH_INFO"],)).fetchone()
        db.close()
"""

ASGI = """
    def create_app(greeting):
        async def app(scope, receive, send):
            if scope["type"] == "http":
                name = (await receive())["body"].decode()
                await send({"type": "http.response.start", "status": 200 if name else 400, "headers": []})
                await send({"type": "http.response.body", "body": f"{greeting}, {name}".encode()})
        return app

    application = create_app("Hello")
"""


def test_a_wsgi_application_with_no_framework(service):
    driver = """
        with serving("-m", "gunicorn", "hits:application", "--bind=127.0.0.1:PORT") as port:
            ask = Browser(port)
            for page in "/a", "/b", "/a":
                ask("POST", "/", 201, json={"page": page})
            assert ask("GET", "/a") == "hits: 2"
    """
    service.write({"hits.py": WSGI}).visit(driver, HITS_DB=str(service.outside / "live.db"))

    service.generate()

    assert "outside" not in service.read("tests/test_hits_requests.py")
    service.hand_over().pytest()
    assert not service.survivors(
        service.pytest, ("hits.py", "page = ?", "page = ? OR 1"), ("hits.py", "with db:", "if db:")
    )


@pytest.mark.slow
def test_an_asgi_application_with_no_framework(service):
    service.write({"greeter.py": ASGI}).visit("""
        with serving("-m", "uvicorn", "greeter:application", "--port=PORT") as port:
            Browser(port)("PUT", "/", body="Zoë".encode(), Content_Type="text/plain")
            Browser(port)("PUT", "/", 400)
    """)

    service.generate()

    service.hand_over().pytest()
    assert not service.survivors(service.pytest, ("greeter.py", "else 400", "else 422"), ("greeter.py", "}, {", "} {"))

"""What a recording of a service holds, and that the service cannot tell."""

import re
import shutil

import pytest

from projects import REPOSITORY

FRONT = """
    import asyncio, os, httpx
    from fastapi import FastAPI
    from opentelemetry import propagate
    from opentelemetry.sdk.trace import TracerProvider

    app, tracer = FastAPI(), TracerProvider().get_tracer("front")

    def double(number):
        return number * 2

    @app.get("/slow/{number}")
    async def slow(number: int):
        await asyncio.sleep(0.3 / number)
        return double(number)

    @app.get("/relay")
    def relay():
        with tracer.start_as_current_span("relay"):
            propagate.inject(headers := {})
            return httpx.get(os.environ["BACK"], headers=headers, trust_env=False).json()
"""


def test_each_request_is_one_flow_and_a_trace_joins_those_of_two_processes(service):
    service.write({"front.py": FRONT}).visit("""
        from concurrent.futures import ThreadPoolExecutor
        words = "-m", "uvicorn", "front:app", "--port=PORT"
        with serving(*words) as back, serving(*words, BACK=f"http://127.0.0.1:{back}/slow/9") as port:
            with ThreadPoolExecutor(3) as threads:
                assert list(threads.map(lambda n: Browser(port)("GET", f"/slow/{n}"), (1, 2, 3))) == [2, 4, 6]
            Browser(port)("GET", "/slow/none", 422)
            Browser(port)("GET", "/relay")
    """)

    flows = {flow["label"]: flow for flow in service.json("flows")["flows"]}

    assert flows.keys() == {"GET /slow/1", "GET /slow/2", "GET /slow/3", "GET /slow/none", "GET /relay"}
    assert (flows["GET /slow/none"]["outcome"], flows["GET /slow/none"]["calls"]) == ("422", 0)
    assert (flows["GET /relay"]["requests"], flows["GET /relay"]["processes"]) == (["GET /relay", "GET /slow/9"], 2)
    paths = {request["flow"]: request["path"] for request in service.records("request")}
    doubled = [call for call in service.records("call") if call["symbol"] == "front.py::double"]
    assert sorted((paths[call["flow"]], call["result"]) for call in doubled) == [
        (f"/slow/{n}", 2 * n) for n in (1, 2, 3, 9)
    ]


NOISY = """
    import logging, sqlite3, sys, threading
    from urllib import error, request
    from wsgiref.simple_server import WSGIRequestHandler, make_server

    def app(environ, start_response):
        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE t (a UNIQUE)")
        cursor = db.execute("INSERT INTO t VALUES (1)")
        print(type(db), type(cursor), cursor.lastrowid, db.total_changes, db.in_transaction)
        print(environ["wsgi.input"].read(2))
        if environ["PATH_INFO"] == "/twice":
            db.execute("INSERT INTO t VALUES (1)")
        start_response("200 OK", [])
        return [b"fine"]

    class Quiet(WSGIRequestHandler):
        log_message = lambda *_: None

    server = make_server("127.0.0.1", 0, app, handler_class=Quiet)
    for path in "/once", "/twice":
        (thread := threading.Thread(target=server.handle_request)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}{path}"
            reply = request.build_opener(request.ProxyHandler({})).open(url, b"hi")
        except error.HTTPError as refusal:
            reply = refusal
        print(reply.status, reply.headers["Content-Length"], reply.read())
        thread.join()
"""


def test_output_and_tracebacks_stay_the_same(project):
    bare = project.write({"app.py": NOISY}).run("python", "app.py")

    recorded = project.testcarve("record", "--", "python", "app.py")

    assert "IntegrityError" in bare.stderr
    assert (recorded.stdout, re.sub(r"recorded .*\n", "", recorded.stderr)) == (bare.stdout, bare.stderr)
    assert [request["status"] for request in project.records("request")] == [200, 500]


BUSY = """
    import sqlite3
    from flask import Flask, abort

    app, db = Flask(__name__), sqlite3.connect(":memory:")
    db.execute("CREATE TABLE maker (id INTEGER PRIMARY KEY, name)")
    db.execute("CREATE TABLE part (id INTEGER PRIMARY KEY, maker_id REFERENCES maker)")
    db.executemany("INSERT INTO maker VALUES (?, 'x')", [(n,) for n in range(3000)])
    db.executemany("INSERT INTO part VALUES (?, ?)", [(n, 2999 - n) for n in range(3000)])

    @app.get("/parts/<int:number>")
    def part(number):
        row = db.execute("SELECT maker_id FROM part WHERE id = :id", {"id": number}).fetchone()
        if number == 1900:
            return "special"
        return str(row[0])
"""


def test_a_long_run_keeps_few_requests_but_each_new_way_and_of_a_big_table_the_rows_that_matter(service):
    service.write({"app.py": BUSY, "../outside/run.py": """
        from app import app
        for number in [*range(1000, 2000), 9999]:
            app.test_client().get(f"/parts/{number}")
    """})  # fmt: skip
    service.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(service.root))

    requests = {request["path"]: request for request in service.records("request")}

    assert len(requests) < 350
    assert (requests["/parts/1900"]["quality"], requests["/parts/9999"]["status"]) == ("late", 500)
    rows = {table["name"]: table["rows"] for table in requests["/parts/1005"]["tables"]}
    assert [1005, 1994] in rows["part"]
    assert [1994, "x"] in rows["maker"]
    assert len(rows["part"]) + len(rows["maker"]) < 50


@pytest.mark.slow
def test_the_guide_shows_what_its_example_gives(service):
    shutil.copytree(REPOSITORY / "examples" / "bookings", service.root, dirs_exist_ok=True)
    service.visit("""
        with serving("-m", "flask", "--app=bookings.app", "run", "--port=PORT") as port:
            ask = Browser(port)
            for room, hour, name in ("blue", 14, "Ada"), ("red", 8, "Alan"), ("blue", 8, "Grace"):
                ask("POST", f"/rooms/{room}", 302, form={"hour": hour, "name": name})
                ask("GET", f"/rooms/{room}")
            ask("POST", "/rooms/blue", 409, form={"hour": 14, "name": "Alan"})
    """)

    service.generate()

    written = re.sub(r"  # carved \w+", "", service.read("tests/test_bookings_requests.py"))
    (shown,) = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "examples" / "bookings" / "README.md").read_text(), re.S
    )
    assert all(test.strip() in written for test in shown.split("\n\n\n")), written
    service.hand_over().pytest()

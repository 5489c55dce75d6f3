"""A project that is a service: it is started under the recorder, used over HTTP, and stopped."""

import ast
import re
from textwrap import dedent

from interpreters import OWN, environment
from projects import Project

WEB = (
    *("pytest", "django", "djangorestframework", "flask", "flask-sqlalchemy", "fastapi", "python-multipart", "httpx"),
    *("uvicorn", "gunicorn", "sqlalchemy[asyncio]", "aiosqlite", "asyncpg", "psycopg[binary]", "psycopg2-binary"),
    *("requests", "aiohttp", "redis", "opentelemetry-sdk"),
)

# For the driver, which runs outside the project.
BROWSER = """
import json as jsons, os, signal, socket, subprocess, sys, time
from contextlib import contextmanager
from urllib import error, parse, request

def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]

@contextmanager
def serving(*command, program=sys.executable, **variables):
    port = free_port()
    words = [program, *(word.replace("PORT", str(port)) for word in command)]
    server = subprocess.Popen(words, env=os.environ | variables, start_new_session=True, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield port
        time.sleep(0.5)  # a request is written down after its reply, and the signal ends a worker at once
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()

class Stay(request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None

class Browser:
    def __init__(self, port):
        self.port, self.cookies = port, request.HTTPCookieProcessor()
        self.opener = request.build_opener(request.ProxyHandler({}), self.cookies, Stay)

    def __call__(self, method, path, status=200, json=None, form=None, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if json is not None:
            body, headers["Content-Type"] = jsons.dumps(json).encode(), "application/json"
        if form is not None:
            token = {"csrfmiddlewaretoken": c.value for c in self.cookies.cookiejar if c.name == "csrftoken"}
            body = parse.urlencode(form | token, doseq=True).encode()
        try:
            url = f"http://127.0.0.1:{self.port}{path}"
            reply = self.opener.open(request.Request(url, body, headers, method=method))
        except error.HTTPError as refusal:
            reply = refusal
        text = reply.read().decode()
        assert reply.status == status, (method, path, reply.status, text[:2000])
        return jsons.loads(text) if "json" in reply.headers.get("Content-Type", "") else text
"""


class Served(Project):
    def __init__(self, folder, packages=WEB, version=OWN):
        super().__init__(folder, environment(version, *packages))
        self.write({"../outside/browser.py": BROWSER})

    def visit(self, driver, *options, **variables):
        """Record the driver, which has `serving` and `Browser` at hand."""
        self.write({"../outside/run.py": f"from browser import *\n{dedent(driver)}"})
        return self.testcarve("record", *options, "--", "python", "../outside/run.py", **variables)

    def generate(self, *options, **variables):
        return self.json("generate", "--apply", *options, **variables)

    def manage(self, *arguments, status=0, script="manage.py", **variables):
        return self.run("python", script, *arguments, status=status, **variables)

    def everything(self):
        """All that is on the project's disk, recordings included."""
        files = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return b"\n".join(path.read_bytes() for path in files).decode("latin-1")

    def test_named(self, path, start):
        """The source of the first test whose name starts so, on one line for each statement."""
        tests = (node for node in ast.walk(ast.parse(self.read(path))) if isinstance(node, ast.FunctionDef))
        found = [ast.unparse(test) for test in tests if re.match(start, test.name)]
        assert found, self.read(path)
        return found[0]

    def survivors(self, run, *breaks):
        """Those of the (file, old, new) edits under which `run` still succeeds."""
        missed = []
        for name, old, new in breaks:
            with self.edited(name, old, new):
                missed += [(old, new)] if run(status=None).returncode == 0 else []
        return missed

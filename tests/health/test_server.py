"""Who the dashboard answers, and with what."""

import json
import subprocess
import sys
from http.client import HTTPConnection
from zipfile import ZipFile

import pytest

from projects import REPOSITORY
from stored_runs import cart_coverage, known, store_run
from testcarve.dashboard.api import Api
from testcarve.dashboard.runs import Runner
from testcarve.model.errors import UsageError


def ask(dashboard, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", dashboard.port, timeout=30)
    sent = {"Authorization": f"Bearer {dashboard.url.partition('=')[2]}"} | headers
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in sent.items()})
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def test_only_its_own_page_may_read_or_start_a_run(project, dashboard):
    store_run(project, known("test_private"))
    address = "/?" + dashboard.url.partition("?")[2]
    strangers = [
        {"Authorization": ""},
        {"Authorization": "Bearer wröng"},
        {"Host": f"other.example:{dashboard.port}"},
        {"Host": "localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ]

    for headers in strangers:
        assert ask(dashboard, "POST", "/api/overview", **headers)[0] == 403, headers
        assert ask(dashboard, "POST", "/api/run", '{"scope": "all"}', **headers)[0] == 403, headers
    assert ask(dashboard, "GET", "/")[0] == 403
    assert ask(dashboard, "GET", address, Host="other.example")[0] == 403
    assert ask(dashboard, "GET", f"/api/run{address[1:]}&scope=all")[0] == 404
    assert "Access-Control-Allow-Origin" not in ask(dashboard, "OPTIONS", "/api/run", Origin="https://other.example")[2]
    assert json.loads(ask(dashboard, "POST", "/api/pulse")[1])["activity"]["phase"] == "idle"
    assert "test_private" not in ask(dashboard, "GET", address)[1]
    assert '"passing"' in ask(dashboard, "POST", "/api/overview", Origin=f"http://127.0.0.1:{dashboard.port}")[1]
    policy = ask(dashboard, "GET", address)[2]["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_bad_request_and_a_busy_port_are_explained(project, dashboard):
    for path, body in [("/api/run", '{"scope": "--help"}'), ("/api/source", "[1]"), ("/api/nothing", None)]:
        status, answer, _ = ask(dashboard, "POST", path, body)
        assert (status, list(json.loads(answer))) == (400, ["error"])

    told = project.testcarve("dashboard", "--port", str(dashboard.port), status=2).stderr

    assert "(it is in use); give another --port" in told


def test_source_is_only_of_measured_files_inside_the_project(project):
    paths = "cart.py", "linked.py", "../outside/far.py"
    store_run(project, known("test_a"), coverage=[cart_coverage(project, path=path) for path in paths])
    project.write({".env": "KEY=1"})
    (project.root / "linked.py").unlink()
    (project.root / "linked.py").symlink_to(project.outside / "far.py")
    api = Api(project.root, Runner(project.root))

    marks = [line.mark for line in api.answer("source", {"path": "cart.py"}).lines]

    assert marks == ["covered", "covered", "partial", "missed", "", "missed", "covered"]
    assert [api.answer("source", {"path": path}).lines for path in paths[1:]] == [[], []]
    for path in (".env", "./cart.py", str(project.root / "cart.py"), ""):
        with pytest.raises(UsageError, match="no coverage is known"):
            api.answer("source", {"path": path})


def test_the_wheel_carries_the_page(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    source = REPOSITORY / "src"
    assets = {file.relative_to(source).as_posix() for file in (source / "testcarve/dashboard/assets").rglob("*.*")}

    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {"testcarve/dashboard/assets/page.html"} < assets <= set(wheel.namelist())

"""A request that crashed becomes an expected failure, and `update` keeps request tests current."""

import pytest

DJANGO = {
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        SECRET_KEY, ALLOWED_HOSTS, INSTALLED_APPS, ROOT_URLCONF = "x", ["*"], ["stock"], "stock.views"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "../outside/live.db"}}
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        LOGGING = {
            "version": 1,
            "handlers": {"console": {"class": "logging.StreamHandler"}},
            "loggers": {"django.request": {"handlers": ["console"]}},
        }
    """,
    "stock/__init__.py": "",
    "stock/models.py": """
        from django.db import models

        class Item(models.Model):
            name = models.CharField(max_length=20)
            count = models.IntegerField()
    """,
    "stock/views.py": """
        from django.http import HttpResponse, JsonResponse
        from django.urls import path
        from stock.models import Item

        def add(request):
            item = Item.objects.create(name=request.POST["name"], count=request.POST["count"])
            return JsonResponse({"id": item.id, "message": "added"}, status=201)

        def shares(request):
            return JsonResponse({item.name: 12 // item.count for item in Item.objects.all()})

        def page(request):
            menu = "<ul>" + "<li>one of many links</li>" * 30 + "</ul>"
            return HttpResponse(f"<html><h1>Stock</h1>{menu}<p>{Item.objects.count()} in store</p></html>", status=200)

        urlpatterns = [path("add", add), path("shares", shares), path("page", page)]
    """,
}
RUNSERVER = '"manage.py", "runserver", "--noreload", "PORT"'

FLASK = """
    from flask import Flask, request
    app = Flask(__name__)

    @app.post("/shares")
    def shares():
        return {"message": "shared", "each": [12 // count for count in request.json["counts"]]}, 200
"""
CATCHING = """
    @app.errorhandler(Exception)
    def sorry(error):
        app.logger.exception("failed")
        return {"error": "sorry"}, 500
"""
FASTAPI = """
    from fastapi import FastAPI, Request
    app = FastAPI()

    @app.post("/shares", status_code=200)
    def shares(body: dict, request: Request):
        return {"message": "shared", "each": [12 // count for count in body["counts"]]}
"""
FLASK_RUN, UVICORN = '"-m", "flask", "--app=app", "run", "--port=PORT"', '"-m", "uvicorn", "app:app", "--port=PORT"'


def reproduce(service, log):
    service.write({"../outside/server.log": log.encode()})
    return service.generate("--from-trace", "../outside/server.log")


@pytest.fixture
def stock(service):
    service.write(DJANGO).manage("migrate", "--run-syncdb")
    return service


@pytest.mark.slow
def test_a_crash_in_a_django_view_keeps_only_the_row_to_blame(stock):
    driver = f"""
        with serving({RUNSERVER}) as port:
            ask = Browser(port)
            for name, count in ("rice", 3), ("milk", 0), ("salt", 4):
                ask("POST", "/add", 201, form=dict(name=name, count=count))
            ask("GET", "/shares", 500, X_Trace="abc")
    """
    log = stock.visit(driver).stderr

    reproduce(stock, log)

    written = stock.read("stock/tests.py")
    assert "@unittest.expectedFailure  # known bug: ZeroDivisionError in shares" in written
    assert "milk" in written and "rice" not in written and "X-Trace" not in written
    assert reproduce(stock, log)["files"] == []
    assert "expected failures=1" in stock.manage("test").stderr
    with stock.edited("stock/views.py", "12 // item.count", "12 // (item.count or 1)"):
        assert "unexpected successes=1" in stock.manage("test", status=1).stderr


@pytest.mark.parametrize(
    ("app", "server", "raises"),
    [
        pytest.param(FLASK + CATCHING, FLASK_RUN, "AssertionError", id="caught"),
        pytest.param(FLASK, FLASK_RUN, "ZeroDivisionError", id="flask", marks=pytest.mark.slow),
        pytest.param(FASTAPI, UVICORN, "ZeroDivisionError", id="fastapi", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_crash_in_a_handler_becomes_a_request_that_is_expected_to_fail(service, app, server, raises):
    driver = f"""
        with serving({server}) as port:
            Browser(port)("POST", "/shares", 500, json=dict(counts=[4, 0, 2]))
    """
    reproduce(service, service.write({"app.py": app}).visit(driver).stderr)

    written = service.read("tests/test_app_requests.py")
    assert f"raises={raises}" in written and '{"counts": [0]}' in written and "status_code < 500" in written
    assert "1 xfailed" in service.pytest().stdout
    with service.edited("app.py", "12 // count", "12 // (count or 1)"):
        assert "XPASS(strict)" in service.pytest(status=1).stdout


@pytest.mark.slow
def test_update_follows_a_django_view_but_does_not_guess_what_a_page_should_say(stock):
    driver = f"""
        with serving({RUNSERVER}) as port:
            Browser(port)("POST", "/add", 201, form=dict(name="rice", count=3))
            Browser(port)("GET", "/page")
    """
    stock.visit(driver)
    stock.generate()
    assert "assertContains" in stock.read("stock/tests.py")
    views = stock.read("stock/views.py").replace("added", "stored").replace("201", "200")
    stock.write({"stock/views.py": views.replace('</html>", status=200', '</html>", status=203')})

    assert len(stock.json("update", "--apply")["updated"]) == 2

    stock.manage("test")
    assert '"stored"' in stock.read("stock/tests.py") and "status_code=203" in stock.read("stock/tests.py")
    with stock.edited("stock/views.py", "<h1>Stock</h1>{menu}<p>{Item.objects.count()} in store</p>", "shut"):
        report = stock.json("update", "--apply", status=1)
    assert report["files"] == [] and "no longer holds" in report["left_alone"][0]["reason"]


@pytest.mark.parametrize(
    ("app", "server"),
    [
        pytest.param(FLASK + CATCHING, FLASK_RUN, id="flask"),
        pytest.param(FASTAPI, UVICORN, id="fastapi", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_update_follows_a_handler_but_not_into_a_crash(service, app, server):
    driver = f"""
        with serving({server}) as port:
            Browser(port)("POST", "/shares", json=dict(counts=[4, 2]))
    """
    service.write({"app.py": app}).visit(driver)
    service.generate()
    service.write({"app.py": app.replace('"shared"', '"split"').replace("200", "202")}).pytest(status=1)

    service.json("update", "--apply")

    service.pytest()
    with service.edited("app.py", "12 // count", "12 // 0"):
        assert service.json("update", "--apply", status=1)["files"] == []


@pytest.mark.slow
def test_a_failed_django_test_is_run_again_through_manage_py(stock):
    tests = """
        from django.test import TestCase
        from stock.models import Item
        from stock.sums import average

        class Averages(TestCase):
            def test_of_nothing(self):
                average([item.count for item in Item.objects.all()])

            def test_rounded(self):
                self.assertEqual(average([1, 2]), 2)
    """
    sums = "def average(counts):\n    return sum(counts) / len(counts)\n"
    log = stock.write({"stock/tests.py": tests, "stock/sums.py": sums}).manage("test", status=1).stderr

    assert [failure["inputs"] for failure in reproduce(stock, log)["failures"]] == ["test run", "test run"]

    assert "average([])" in stock.read("stock/tests.py")
    assert "failures=1, errors=1, expected failures=2" in stock.manage("test", status=1).stderr

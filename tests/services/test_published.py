"""A published Django application, used through a real browser."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from projects import TESTCARVE
from served import Served

PASSWORD = "tick-them-all-off-7"

# django-todo is an app, and leaves the site around it to its user.
SITE = {
    "manage.py": """
        import os, sys
        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "office.settings")
            from django.core.management import execute_from_command_line
            execute_from_command_line(sys.argv)
    """,
    "office/__init__.py": "",
    "office/settings.py": """
        SECRET_KEY, DEBUG, SITE_ID, STATIC_URL = "only-for-this-example", True, 1, "static/"
        ROOT_URLCONF, LOGIN_URL, DEFAULT_AUTO_FIELD = "office.urls", "/login/", "django.db.models.AutoField"
        EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
        TODO_STAFF_ONLY = False
        INSTALLED_APPS = [f"django.contrib.{name}" for name in "auth contenttypes sessions messages sites".split()]
        INSTALLED_APPS += ["django.contrib.staticfiles", "dal", "dal_select2", "todo"]
        MIDDLEWARE = [
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ]
        PROCESSORS = ["django.template.context_processors.request", "django.contrib.auth.context_processors.auth"]
        TEMPLATES = [{
            "BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["templates"], "APP_DIRS": True,
            "OPTIONS": {"context_processors": PROCESSORS},
        }]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "../outside/live.db"}}
    """,
    "office/urls.py": """
        from django.contrib.auth.views import LoginView
        from django.urls import include, path

        urlpatterns = [path("login/", LoginView.as_view(), name="login"), path("", include("todo.urls"))]
    """,
    "templates/base.html": "<!doctype html><title>Office</title>{% block content %}{% endblock %}",
    "templates/registration/login.html": "<form method=post>{% csrf_token %}{{ form }}<button>In</button></form>",
}
SEED = f"""
from django.contrib.auth.models import Group, User
ada = User.objects.create_user("ada", "ada@example.com", "{PASSWORD}", is_staff=True)
ada.groups.add(Group.objects.create(name="Workshop"))
"""


@contextmanager
def recorded_server(site):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [TESTCARVE, "record", "--", site.python, "manage.py", "runserver", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, cwd=site.root, env=site.environment(), start_new_session=True) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def keep_a_list(page, url):
    page.goto(url)
    page.fill("[name=username]", "ada")
    page.fill("[name=password]", PASSWORD)
    page.click("button")
    page.get_by_role("link", name="Create new todo list").click()
    page.fill("[name=name]", "Chores")
    page.get_by_role("button", name="Submit").click()
    for title in ("Oil the lathe", "Sweep up"):
        page.fill("input[name=title]", title)
        page.select_option("[name=assigned_to]", index=0)
        page.click("[name=add_edit_task]")
    page.locator("[name=toggle_done]").first.click()
    page.get_by_role("link", name="Sweep up").last.click()
    page.fill("[name=comment-body]", "The broom is missing")
    page.click("[name=add_comment]")
    page.goto(f"{url}/search/?q=sweep")


@pytest.mark.slow
def test_django_todo(tmp_path, browser):
    site = Served(tmp_path, ("django<6", "django-todo==2.7.0")).write(SITE)
    (installed,) = Path(site.python).parents[1].glob("lib/*/site-packages/todo")
    shutil.copytree(installed, site.root / "todo", ignore=shutil.ignore_patterns("__pycache__", "tests"))
    site.manage("migrate")
    site.manage("shell", "-c", SEED)
    with recorded_server(site) as url, browser.new_context() as context:
        context.route("**/*", lambda route: route.continue_() if route.request.url.startswith(url) else route.abort())
        keep_a_list(context.new_page(), url)

    report = site.generate()

    assert not [notice for notice in report["notices"] if notice.startswith("no test")]
    assert report["branches_kept"] >= 0.95 * report["branches_run"]
    assert PASSWORD not in site.everything()
    run = partial(site.hand_over().manage, "test", "--shuffle")
    assert "Ran 0 tests" not in run().stderr
    assert not site.survivors(
        run,
        ("todo/utils.py", "task.completed = not task.completed", "task.completed = False"),
        ("todo/views/add_list.py", "slugify(newlist.name, allow_unicode=True)", "newlist.name"),
        ("todo/views/search.py", "title__icontains", "title__exact"),
    )

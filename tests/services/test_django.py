from functools import partial

import pytest

import django_forum as forum
from served import Served

GUNICORN = '"-m", "gunicorn", "config.wsgi", "--workers=2", "--threads=2", "--bind=127.0.0.1:PORT"'
UVICORN = '"-m", "uvicorn", "config.asgi:application", "--workers=2", "--port=PORT"'
RUNSERVER = '"manage.py", "runserver", "127.0.0.1:PORT"'


def click_through(service, server=GUNICORN, clicks=forum.CLICKS, **variables):
    return service.visit(f"{forum.SEEDING}\n    with serving({server}) as port:{clicks}", **variables)


@pytest.mark.slow
def test_clicking_through_gives_tests_that_need_neither_server_nor_data(service):
    cookies = click_through(service.write(forum.FILES)).stdout.split()
    live = (service.outside / "live.db").read_bytes()

    report = service.generate()

    assert report["files"] == ["site/config/tests.py", "site/forum/tests.py"]
    assert (service.outside / "live.db").read_bytes() == live
    assert len(cookies) >= 2
    assert not [secret for secret in (forum.PASSWORD, forum.TOKEN, *cookies) if secret in service.everything()]
    assert service.generate()["files"] == []
    test = partial(service.hand_over().test_named, "site/forum/tests.py")
    posting = test("test_post_new_topic_redirects")
    assert "self.client.force_login(user)" in posting
    assert "'tags': str(tag.pk)" in posting
    assert "make_password(" in test("test_post_login_redirects")
    assert not report["notices"]
    assert "mail.outbox" in posting
    assert "created" not in posting
    assert "self.client.force_authenticate(user)" in test("test_patch_")
    assert "f'/api/topics/{topic.pk}/'" in test("test_patch_")
    assert "teaser(" in test("test_teaser")
    run = partial(service.manage, "test", "forum", "--shuffle", script="site/manage.py")
    run()
    assert not service.survivors(
        run,
        ("site/forum/views.py", ".filter(hidden=False)", ".all()"),
        ("site/forum/views.py", 'order_by("title")', 'order_by("created")'),
        ("site/forum/views.py", "karma += 5", "karma += 1"),
        ("site/forum/views.py", "@login_required", ""),
        ("site/forum/views.py", '"read", 0) + 1', '"read", 0)'),
        ("site/forum/api.py", "[permissions.IsAuthenticated]", "[]"),
        ("site/forum/api.py", '"author", ', ""),
    )


@pytest.mark.slow
@pytest.mark.parametrize("server", [UVICORN, RUNSERVER])
def test_other_servers_see_the_same(service, server):
    click_through(service.write(forum.FILES), server)

    requests = sorted(service.records("request"), key=lambda request: request["started"])

    assert [request["status"] for request in requests] == [200, 200, 302, 200, 302, 302, 401, 200]
    assert [request.get("user") for request in requests] == [None] * 5 + ["1", None, "1"]
    assert requests[5]["session"] == [["read", 1]]
    assert {table["name"] for table in requests[0]["tables"]} == {"forum_topic", "auth_user"}


@pytest.mark.slow
def test_under_pytest_django_the_tests_are_functions_in_the_tests_folder(tmp_path):
    service = Served(tmp_path, ("django", "djangorestframework", "gunicorn", "pytest-django")).write(forum.FILES)
    settings = "[pytest]\nDJANGO_SETTINGS_MODULE = config.settings\npythonpath = site\n"
    service.write({"pytest.ini": settings, "site/forum/tests/__init__.py": ""})
    click_through(service)

    report = service.generate()

    assert {"site/forum/tests/test_views.py", "site/forum/tests/test_api.py"} <= set(report["files"])
    assert "(api_client, db)" in service.test_named("site/forum/tests/test_api.py", "test_patch_")
    service.hand_over().pytest()
    assert not service.survivors(service.pytest, ("site/forum/views.py", "karma += 5", "karma += 1"))

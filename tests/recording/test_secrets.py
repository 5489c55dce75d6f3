"""No secret reaches anything under .testcarve."""

import pytest

from recording.comparing import calls_of, results_of

PASSWORD = "plum-Orchard-4471"
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
FUNCTIONS = """
import os, sys

def echo(text):
    return text

def sign_in(user, password, then=None):
    return then and then()

given = input()
"""


def record(project, code, secret, status=0, **variables):
    project.write({"app.py": FUNCTIONS + code, "../outside/input": secret})
    project.testcarve("record", "--", "sh", "-c", "python app.py <../outside/input", status=status, **variables)
    files = [file for file in (project.root / ".testcarve").rglob("*") if file.is_file()]
    assert [file.name for file in files if secret[-12:].encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("code", "secret"),
    [
        ("sign_in('ada', given); echo(f'it was {given}.' * 30)", PASSWORD),
        ("echo(given)", KEY),
        ("echo(f'postgres://ada:{given}@db.example.com/shop')", PASSWORD),
        ("echo({'Authorization': f'Bearer {given}'})", PASSWORD),
        (f"def key(): return {KEY!r} if given != {KEY!r} else 1\nkey()", KEY),
        (f"def own(): return sign_in('ada', {PASSWORD!r})\nown()", PASSWORD),
    ],
    ids=["name", "shape", "url", "header", "key in the source", "password in the source"],
)
def test_a_secret_is_never_written(project, code, secret):
    record(project, code, secret)


@pytest.mark.parametrize("secret", [PASSWORD, 'a "quoted"-Örchard\\4471-plum-tree'])
def test_a_secret_first_seen_under_a_harmless_name_is_overwritten(project, secret):
    code = "def outer(text): echo(text * 30); sign_in('ada', text); echo(text * 30)\necho(given); outer(given)"

    record(project, code, secret)

    (stand_in,) = [call["args"][1][1] for call in calls_of(project, "sign_in")]
    assert len(stand_in) == len(secret)
    assert results_of(project, "echo") == [stand_in, stand_in * 30, stand_in * 30]
    assert calls_of(project, "outer")[0]["args"] == [["text", stand_in]]


def test_it_is_overwritten_even_if_the_call_that_names_it_never_ends(project):
    record(project, "echo(given); sign_in('ada', given, os.abort)", PASSWORD, None)


def test_a_secret_in_the_environment_is_known_from_the_start(project):
    record(project, "echo(given)", PASSWORD, SHOP_API_TOKEN=PASSWORD)


def test_a_name_can_be_added(project):
    record(project, "def enter(door_code): pass\nenter(given)", PASSWORD, TESTCARVE_PRIVACY_SECRET_NAMES="door_*")


def test_a_secret_on_the_command_line_is_never_written(project):
    project.write({"app.py": "def main(): pass\nmain()"})

    project.testcarve("record", "--", "python", "app.py", "--password", PASSWORD, f"--token={KEY}")

    written = b"".join(file.read_bytes() for file in (project.root / ".testcarve").rglob("*") if file.is_file())
    assert PASSWORD.encode() not in written and KEY.encode() not in written


def test_a_secret_that_its_neighbour_names_is_replaced(project):
    app = """
        def run(arguments): ...
        def configure(name, value): ...
        run(["--user", "ada", "--password", "first" + "-Kq7x", "--verbose"])
        configure("DB_PASSWORD", "second" + "-Kq7x")
        """

    project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    arguments, setting = (call["args"] for call in project.records("call"))
    assert "Kq7x" not in str((arguments, setting))
    assert [arguments[0][1]["items"][at] for at in (1, 2, 4)] == ["ada", "--password", "--verbose"]

"""A value is a secret because of where it comes from: a constant, a prompt, a property or a function."""

import os
import pty
import subprocess

from projects import TESTCARVE
from recording.comparing import assert_unchanged, results_of

ECHO = "def echo(text): return text\n"


def leaks(project):
    """Each secret here has `Kq7x` in it, after a word that tells it from the others."""
    files = [file for file in (project.root / ".testcarve").rglob("*") if file.is_file()]
    parts = [part for file in files for part in file.read_bytes().split(b"-Kq7x")[:-1]]
    return {part[-12:] for part in parts}


def test_constants_are_learnt(each_project):
    settings = """
        import os

        API_KEY = "ignored-Kq7x"
        SIGNING_KEY = b"bytes-Kq7x"
        API_KEYS = {"maps": "listed-Kq7x"}
        CLIENT_SECRET = None

        class Production:
            class Mail:
                PASSWORD = "-".join(["nested", "Kq7x"])
    """
    app = """
        import runpy
        import excluded, local_settings as settings
        from lib import echo, is_ours

        echo([settings.API_KEY, settings.SIGNING_KEY, settings.API_KEYS["maps"], settings.Production.Mail.PASSWORD])
        echo(excluded.DB_PASSWORD)
        echo(runpy.run_path("instance/config.py")["SECRET_KEY"])
        is_ours("other")
        settings.CLIENT_SECRET = "rebound-Kq7x"
        echo(settings.CLIENT_SECRET)
        settings.Production.ADMIN_PASSWORD = "added-Kq7x"
        echo(settings.Production.ADMIN_PASSWORD)
        PASSWORD = "script-Kq7x"
        echo(PASSWORD)
    """
    files = {
        ".gitignore": "local_settings.py",
        "testcarve.toml": "record.exclude = ['excluded.py']",
        "local_settings.py": settings,
        "excluded.py": "DB_PASSWORD = 'excluded-Kq7x'",
        "instance/config.py": "SECRET_KEY = 'unimported-Kq7x'",
        "lib.py": ECHO + "def is_ours(text): return 1 if text == 'ignored-Kq7x' else 0",
        "app.py": app,
    }

    assert_unchanged(each_project.write(files), "python", "app.py")

    assert leaks(each_project) == set()
    assert len(results_of(each_project, "echo")) == 6


def test_a_killed_script_has_not_written_its_constants(project):
    app = "import os\necho(1)\nAPI_KEY = 'killed-Kq7x'\necho(API_KEY)\nos.kill(os.getpid(), 9)"

    project.write({"app.py": ECHO + app}).testcarve("record", "--", "python", "app.py", status=None)

    assert len(results_of(project, "echo")) == 2
    assert leaks(project) == set()


def test_looking_for_constants_runs_none_of_the_program(project):
    app = """
        import sys, types

        def loud(*args): print("ran")
        class Meta(type): __eq__ = __getattribute__ = loud
        class Lazy(metaclass=Meta): __getattribute__ = __iter__ = __len__ = __repr__ = __eq__ = loud
        class Module(types.ModuleType): __getattribute__ = loud
        class Keys(list): __iter__ = __len__ = loud

        SECRET_KEY, API_KEYS, PASSWORDS = Lazy(), Keys(), [Lazy()]
        globals()[1] = "no name"
        echo(1)
        sys.modules[__name__].__class__ = Module
    """

    project.write({"lib.py": ECHO, "app.py": "\n        from lib import echo" + app})

    assert "ran" not in assert_unchanged(project, "python", "app.py")


def test_answers_and_results_are_learnt(project):
    app = """
        import getpass

        class Config:
            def __init__(self, raw): self.raw = raw
            @property
            def password(self): return self.raw.split("|")[1]
            @password.setter
            def password(self, value): self.raw = f"u|{value}"

        def ask(): return [getpass.fallback_getpass(), input("API key for maps: "), input("City: ")]
        def get_api_key(name): return f"{name}-Kq7x"
        def hash_password(text): return text[::-1]
        def get_token(source): return source.split()[0]

        ask()
        Config("u|getter-Kq7x").password
        Config("").password = "setter-Kq7x"
        get_api_key("result"), hash_password("abcdef-12"), get_token("identifier_12 + 1")
    """
    project.write({"app.py": app, "../outside/typed": "hidden-Kq7x\nprompted-Kq7x\nOslo\n"})

    project.testcarve("record", "--", "sh", "-c", "python app.py <../outside/typed")

    assert leaks(project) == set()
    assert results_of(project, "ask")[0]["items"][2] == "Oslo"
    assert results_of(project, "hash_password") + results_of(project, "get_token") == ["21-fedcba", "identifier_12"]


def test_what_is_typed_at_the_top_of_a_script_is_learnt(each_project):
    app = """
        import getpass, sys
        from lib import echo
        echo(getpass.getpass("Say it: "))
        echo(input("Password: "))
        assert sys.getprofile() is None
    """
    each_project.write({"app.py": app, "lib.py": ECHO})
    keyboard, terminal = pty.openpty()
    command = [TESTCARVE, "record", "--", each_project.python, "app.py"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)

    with subprocess.Popen(
        command, cwd=each_project.root, env=each_project.environment(), start_new_session=True, **streams
    ) as recording:
        os.close(terminal)
        for prompt, answer in [(b"Say it: ", b"hidden-Kq7x\n"), (b"Password: ", b"prompted-Kq7x\n")]:
            shown = b""
            while prompt not in shown:
                shown += os.read(keyboard, 1000)
            os.write(keyboard, answer)
    os.close(keyboard)

    assert recording.returncode == 0
    assert len(results_of(each_project, "echo")) == 2
    assert leaks(each_project) == set()

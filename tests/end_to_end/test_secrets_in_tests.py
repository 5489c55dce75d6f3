"""Secrets reach neither the trace nor the tests, and the code that handles them is still tested."""

import pytest

SOURCE = """
    import base64
    import hashlib
    import hmac
    import json
    from pathlib import Path


    def basic(user, password):
        return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


    class Signer:
        def __init__(self, secret_key):
            self._key = secret_key.encode()

        def sign(self, text):
            return f"{text}.{hmac.new(self._key, text.encode(), hashlib.sha1).hexdigest()}"

        def check(self, signed):
            text = signed.rpartition(".")[0]
            if self.sign(text) != signed:
                raise ValueError("forged")
            return text.upper()


    def session_length(reply):
        return len(reply.cookies.get("id"))


    def settings():
        return json.loads(Path(__file__).with_name("settings.json").read_text())
"""

DRIVER = """
    import auth

    class CookieJar:
        def get(self, name):
            return "c00kie-" + "77aa91"

    class Reply:
        cookies = CookieJar()

    signer = auth.Signer("signing-" + "key-4471")
    print(auth.basic("bo", "hunter2-" + "Xy9"), signer.check(signer.sign("user-42")))
    print(auth.session_length(Reply()), auth.settings())
"""


def test_no_secret_is_written(project):
    project.write({"auth.py": SOURCE, "settings.json": '{"password": "in-the-repo-5521", "port": 5}'}).carve(DRIVER)

    written = [path for folder in (".testcarve", "tests") for path in (project.root / folder).rglob("*")]
    everything = b"".join(path.read_bytes() for path in written if path.is_file())
    for secret in (b"hunter2-Xy9", b"Ym86aHVudGVyMi1YeTk", b"signing-key-4471", b"c00kie-77aa91", b"in-the-repo-5521"):
        assert secret not in everything
    project.hand_over().pytest()
    assert not project.misses(
        "auth.py", ('"Basic "', '"Token "'), ("text.upper()", "text"), ("len(reply", "bool(reply")
    )


@pytest.mark.slow
def test_code_that_compares_with_a_secret_constant_is_tested_with_a_stand_in(project):
    source = """
        import settings

        API_KEY = "own-Kq7x"

        def by_name(given): return "in" if given == API_KEY else "out"
        def by_module(given): return "yes" if given == settings.ADMIN_PASSWORD else "no"
        def url(city, appid): return f"/{appid}/{city}"

        class Gate:
            SECRET = "class-Kq7x"
            def opens(self, given): return "open" if given == self.SECRET else "shut"
    """
    driver = """
        import door, settings

        door.url("Oslo", settings.ADMIN_PASSWORD)
        door.by_name(door.API_KEY), door.by_module(settings.ADMIN_PASSWORD), door.Gate().opens(door.Gate.SECRET)
    """

    project.write({"door.py": source, "settings.py": "ADMIN_PASSWORD = 'module-Kq7x'"}).carve(driver)

    assert "Kq7x" not in project.read("tests/test_door.py") + str(project.records("call"))
    project.hand_over().pytest()
    assert not project.misses("door.py", ('"in"', '"x"'), ('"yes"', '"x"'), ('"open"', '"x"'), ("/{appid}", "/"))


def test_a_secret_that_only_the_replay_meets_is_not_expected(project):
    source = """
        import hidden

        class Gate:
            SECRET = "class-Kq7x"
            def header(self): return f"key {self.SECRET}"

        def get_password(): return "literal-Kq7x"
        def line(): return f"key {hidden.API_KEY}"
        def double(number): return number * 2
    """
    settings = "[record]\nexclude = ['hidden.py']\n"
    project.write({"door.py": source, "hidden.py": "API_KEY = 'hidden-Kq7x'", "testcarve.toml": settings})

    project.carve("import door\ndoor.Gate().header(), door.get_password(), door.line(), door.double(2)\n")

    assert "Kq7x" not in project.read("tests/test_door.py")
    project.hand_over().pytest()

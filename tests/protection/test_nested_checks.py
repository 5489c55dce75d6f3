"""A check in a function that a test defines counts only if that function is called, and after the crash."""

from projects import Project

NAMES = ("unused", "unheard", "earlier", "helped", "later", "wrapped", "looped", "heard", "threaded")
TESTS = """
    import threading

    from words import *

    def look(text):
        def check():
            assert text

    def test_unused():
        def check():
            assert unused("a") == "A"

        unused("a").lower()

    def test_unheard():
        def on_error(error):
            assert error is None

        unheard("a", on_error).lower()

    def test_earlier():
        def check(text):
            assert text

        check("a")
        earlier("a").lower()

    def test_helped():
        look(helped("a").lower())

    def test_later():
        def check(text):
            assert text == "a"

        text = later("a").lower()
        check(text)

    def test_wrapped():
        def check(text):
            assert text == "a"

        check(
            wrapped("a").lower(),
        )

    def test_looped():
        def check(text):
            assert text == "a"

        text = "a"
        for _ in range(2):
            check(text)
            text = looped(text).lower()

    def test_heard():
        def by(letter):
            assert letter == "A"

        sorted(heard("a"), key=by)

    def test_threaded():
        def check():
            assert text == "a"

        text = threaded("a").lower()
        thread = threading.Thread(target=check)
        thread.start()
        thread.join()
"""


def test_a_check_that_is_never_made_protects_nothing(tmp_path):
    source = "".join(f"def {name}(text, on_error=None):\n    return text.upper()\n" for name in NAMES)
    project = Project(tmp_path).write({"words.py": source, "test_words.py": TESTS})

    found = {
        f["symbol"].partition("::")[2]: f["uncertainty"] or f["verdict"] for f in project.json("prove")["functions"]
    }

    assert found == dict.fromkeys(NAMES[:4], "unchecked") | dict.fromkeys(NAMES[4:], "protected")

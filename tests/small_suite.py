"""A project with a few tests of its own."""

from pathlib import Path

from projects import Project

FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": """
        RATE = 2

        def double(amount):
            return amount * RATE

        def sign(amount):
            if amount < 0:
                return "debit"
            return "credit"
    """,
    "shop/names.py": """
        def shout(name):
            return name.upper()
    """,
    "tests/test_names.py": """
        from shop.names import shout

        def test_shout():
            assert shout("a") == "A"
    """,
    "tests/test_prices.py": """
        from shop import prices

        def test_double():
            assert prices.double(2) == 4

        def test_credit():
            assert prices.sign(1) == "credit"

        def test_debit():
            assert prices.sign(-1) == "debit"
    """,
}
SHOUT = "tests/test_names.py::test_shout"
DOUBLE, CREDIT, DEBIT = (f"tests/test_prices.py::test_{name}" for name in ("double", "credit", "debit"))


class ActiveProject(Project):
    """Its environment is activated."""

    def environment(self, **variables):
        return super().environment(VIRTUAL_ENV=str(Path(self.python).parents[1]), **variables)


def statuses(report):
    return {result["id"]: result["status"] for result in report["results"]}


def ran(report):
    """In the order of the run."""
    return [result["id"] for result in report["results"] if result["status"] != "cached-pass"]


def edit(project, name, old, new):
    text = project.read(name)
    assert old in text
    (project.root / name).write_text(text.replace(old, new), "utf-8")


def commit(project):
    project.run("git", "add", "-A")
    project.run("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "More")

"""`gaps`, and how `generate` and the project's own suite bear on each other."""

import shlex

import pytest

from projects import TESTCARVE
from testcarve.workflows.protecting import survey

SHOP = {
    "shop.py": """
        LIMIT = 100


        def price(amount, member):
            if member:
                return amount * 0.9
            return amount


        def shipping(total):
            if total > LIMIT:
                return 0
            return 5


        def greeting(name):
            return "Hello, " + name


        def unused():
            return 1
    """,
    "pytest.ini": "[pytest]\npythonpath = .\n",
}
DRIVER = """
    import shop

    for amount in (10, 20):
        shop.price(amount, True), shop.price(amount, False)
    shop.shipping(100), shop.shipping(101)
    shop.greeting("Ada")
"""


def verdicts(project):
    found = project.json("explain", "shop.py")["functions"]
    return {each["symbol"].partition("::")[2]: each["uncertainty"] or each["verdict"] for each in found}


def record(project):
    project.write({"../outside/run.py": DRIVER})
    project.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(project.root))


def test_generated_tests_arrive_proven(project):
    written = project.write(SHOP).carve(DRIVER)
    proven = dict.fromkeys(("price", "shipping", "greeting"), "protected")

    assert verdicts(project) == proven | {"unused": "unknown"}
    assert project.json("gaps")["gaps"] == []
    assert set(project.json("explain", "shop.py")["tests"]) == {test["id"] for test in written["tests"]}
    project.testcarve("test")
    assert verdicts(project) == proven | {"unused": "unreached"}
    with project.edited("shop.py", "LIMIT = 100", "LIMIT = 50  # less"):
        assert verdicts(project) == proven | {"shipping": "stale", "unused": "unknown"}
    with project.edited("tests/test_shop.py", '== "Hello, Ada"', '!= ""'):
        assert verdicts(project)["greeting"] == "stale"
    with project.edited("tests/test_shop.py", '== "Hello, Ada"', '== "Hello, Ada"  # politely'):
        assert verdicts(project)["greeting"] == "protected"


@pytest.mark.slow
def test_a_preview_proves_nothing(project):
    record(project.write(SHOP))

    assert project.json("generate")["tests"]
    assert set(verdicts(project).values()) == {"unknown"}


@pytest.mark.slow
def test_gaps_come_most_used_first_and_their_commands_close_them(project):
    project.write(SHOP)
    assert "run `testcarve record -- CMD`" in project.testcarve("gaps").stdout
    project.write({"tests/test_own.py": "import shop\n\ndef test_fee():\n    assert shop.shipping(1) == 5\n"})
    record(project)
    project.testcarve("test")

    gaps = project.json("gaps")["gaps"]

    assert [(gap["symbol"], gap["calls"], gap["verdict"], gap["risk"]) for gap in gaps] == [
        ("shop.py::price", 4, "unreached", "high"),
        ("shop.py::shipping", 2, "uncertain", "medium"),
        ("shop.py::greeting", 1, "unreached", "high"),
    ]
    assert [gap.symbol for gap in survey(project.root).gaps] == [gap["symbol"] for gap in gaps]
    assert project.json("explain", "shop.py::price")["functions"][0]["usage"]["calls"] == 4
    for gap in gaps[:2]:
        project.testcarve(*shlex.split(gap["command"])[1:])
    with project.edited("shop.py", "Hello", "Hi"):
        assert [gap["command"] for gap in project.json("gaps")["gaps"]] == [
            "testcarve generate shop.py::greeting --apply -- CMD"
        ]
    from_below = project.run("sh", "-c", f"cd tests && {shlex.quote(TESTCARVE)} gaps").stdout
    assert "../shop.py::greeting  1 call, high risk" in from_below


def test_a_recent_change_raises_the_risk(project):
    project.write(SHOP).run("git", "add", ".")
    project.run("git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-m", "Open the shop")

    with project.edited("shop.py", "return 5", "return 6"):
        found = project.json("explain", "shop.py")["functions"]

    recent = [each["symbol"] for each in found if "it changed in the last 14 days" in each["risk"]["reasons"]]
    assert recent == ["shop.py::shipping"]


@pytest.mark.slow
def test_generate_leaves_out_what_the_suite_covers(project):
    project.write(SHOP).write(
        {
            "tests/test_own.py": """
                import pytest

                import shop

                @pytest.mark.parametrize(("total", "fee"), [(100, 5), (101, 0)])
                def test_shipping(total, fee):
                    assert shop.shipping(total) == fee

                def test_member():
                    assert shop.price(10, True) == 9

                def test_runs():
                    shop.greeting("Bo").upper()
                    shop.price(10, False) + 1

                def test_wrong():
                    assert shop.greeting("Bo") == "Bye"
            """
        }
    )

    found = project.carve(DRIVER)

    assert sorted(test["symbol"] for test in found["tests"]) == ["shop.py::greeting", "shop.py::price"]
    assert "True" not in project.read("tests/test_shop.py")
    assert found["own_tests"] == 3
    assert found["faults_left_out"] > 0
    assert any("tests/test_own.py::test_wrong (AssertionError)" in notice for notice in found["notices"])
    assert verdicts(project)["shipping"] == "protected"
    again = project.testcarve("generate").stdout
    assert "which the project's own tests cover" in again
    assert "nothing new to add" in again

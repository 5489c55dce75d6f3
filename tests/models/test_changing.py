"""`ai fix`, `speed`, `memory`, `polish` and `insights`, from the command line."""

import json
import re

import pytest

import shop
from projects import REPOSITORY
from scripted_model import fix, rewrites, tests

PRICES, TESTS = "shop/prices.py", "tests/test_prices.py"
_TESTS = """
    import time

    from shop.prices import discount


    def test_1():
        assert discount(200, member=True) == 180


    class TestLarge:
        def test_2(self):
            time.sleep(0.2)
            waste = bytearray(5_000_000)
            assert discount(101) == 96
            assert discount(100) == 100 and waste
"""
_LEAN = "def test_2(self):\n    assert discount(101) == 96\n    assert discount(100) == 100\n"


@pytest.fixture
def tested(store):
    return store.write({TESTS: _TESTS})


def reasons(report):
    return [each["reason"] for each in report["rejected"]]


def test_a_fix_must_make_the_test_pass_and_break_no_other(tested, model, ask):
    right = tested.read(PRICES)
    tested.write({PRICES: right.replace("* 90", "* 80")})
    model.says(
        fix("source", PRICES, "* 80", "* 70"),
        fix("source", PRICES, "    if total < 0:", "    return 180\n    if total < 0:"),
        fix("source", "../outside/a.py", "a", "b"),
        fix("source", PRICES, "* 80", "* 90"),
    )

    report = ask(tested, "fix", "--apply", max_rounds=4)

    still, breaks, outside = reasons(report)
    assert "the test still fails" in still
    assert breaks == f"it breaks {TESTS}::TestLarge.test_2"
    assert "may not change" in outside
    assert "total * 80" in model.heard[0].prompt
    assert "assert 160 == 180" in model.heard[0].prompt
    assert (report["suggestions"][0]["title"], report["suggestions"][0]["line"]) == ("The source is wrong", 5)
    assert tested.read(PRICES) == right
    assert ask(tested, "fix")["nothing_to_do"] == "no test fails"


@pytest.mark.slow
@pytest.mark.parametrize(("new", "warnings"), [("== 160", []), ("> 0", ["it weakens or rewrites an assertion"])])
def test_a_fix_of_the_test_is_flagged_if_it_weakens_it(tested, model, ask, new, warnings):
    before = shop.snapshot(tested.write({PRICES: tested.read(PRICES).replace("* 90", "* 80")}))
    model.says(
        fix("test", TESTS, "def test_1", "@__import__('pytest').mark.skip\ndef test_1"),
        fix("test", TESTS, "== 180", new),
    )

    report = ask(tested, "fix", f"{TESTS}::test_1")

    assert [each.partition(":")[0] for each in report["suggestions"][0]["warnings"]] == warnings
    assert "evaluates text" in reasons(report)[0]
    assert shop.snapshot(tested) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "no_better"), [("speed", "time.sleep(0.2)"), ("memory", "bytearray(5_000_000)")], ids=["speed", "memory"]
)
def test_a_rewrite_must_measure_better_and_catch_the_same_faults(tested, model, ask, task, no_better):
    same = f"{_LEAN}    {no_better}\n"
    blind = "def test_2(self):\n    assert discount(101) == 96\n    discount(100)\n"
    model.says(rewrites(test_2=blind), rewrites(test_2=same), rewrites(test_2=_LEAN))

    report = ask(tested, task, f"{TESTS}::TestLarge", "--apply")

    assert [each.partition(":")[0] for each in reasons(report)] == [
        "it no longer catches a fault",
        "it measures no better",
    ]
    assert "catches the same" in report["suggestions"][0]["evidence"]
    assert tested.read(TESTS).endswith("class TestLarge:\n    " + _LEAN.replace("\n    ", "\n        "))
    tested.pytest()


@pytest.mark.slow
def test_polish_renames_and_brings_its_imports(tested, model, ask):
    polished = "import pytest\n@pytest.mark.parametrize('total', [200])\ndef test_members_pay_less(total):\n"
    polished += "    assert discount(total, member=True) == 180\n"
    model.says(rewrites(test_1=polished, test_9="def test_9(): pass"))

    report = ask(tested, "polish", TESTS, "--apply")

    assert [each["title"] for each in report["suggestions"]] == ["test_1 → test_members_pay_less"]
    assert reasons(report) == ["it is not among the tests that were asked for"]
    assert "test_1" not in tested.read(TESTS)
    assert "2 passed" in tested.pytest().stdout


@pytest.mark.slow
def test_generate_polishes_what_it_has_made_and_it_stays_proven(store, model):
    store.write({"app.py": "from shop.prices import discount\n\ndiscount(200, member=True)\n"})
    store.testcarve("record", "--", "python", "app.py")
    (plain,) = store.json("generate")["tests"]
    code = "def test_members_pay_a_tenth_less():\n    assert discount(200, member=True) == 180\n"
    model.says(rewrites(**{plain["id"].partition("::")[2]: code}))
    refused = store.json("generate", "--polish", status=2, **model.variables())
    assert "ai.allow_execution_data" in refused["error"]["message"]

    report = store.json("generate", "--polish", "--apply", **model.variables(allow_execution_data=True))

    polished = f"{TESTS}::test_members_pay_a_tenth_less"
    assert [test["id"] for test in report["tests"]] == [polished]
    explained = store.json("explain", f"{PRICES}::discount")
    assert (explained["verdict"], explained["tests"]) == ("protected", [polished])
    assert store.json("generate")["tests"] == []


def test_insights_are_by_line_and_change_nothing(tested, model):
    notes = [{"line": 12, "note": "It sleeps.\x1b[2J"}, {"line": 99, "note": "Beyond the end."}, {"line": "x"}]
    model.says(json.dumps({"notes": notes}))

    done = tested.testcarve("ai", "insights", TESTS, **model.variables())

    assert "12|         time.sleep(0.2)" in model.heard[0].prompt
    assert done.stdout.startswith(f"{TESTS}:12: It sleeps.\\x1b[2J\n")
    assert "line 99 holds no code" in done.stdout
    assert "used       1 request, 100 tokens in and 10 out" in done.stdout
    assert "Beyond the end." in done.stderr


@pytest.mark.slow
def test_repairs_and_choices_are_recalled_by_their_meaning(tested, model, ask):
    hub = {"HF_HOME": str(REPOSITORY / ".cache" / "hub")}
    tested.write({"sky.py": "def orbit(planet):\n    return {'mars': 687}[planet]\n"})
    test = "def test_small_total():\n    assert discount(50) == {}\n"
    model.says(tests(test.format(45)), tests(test.format(50)))
    ask(tested, "write", PRICES, "--apply")
    assert "testcarve ai download" in " ".join(ask(tested, "write", PRICES)["notices"])

    tested.testcarve("ai", "download", **hub)
    model.says(tests(test.format(44).replace("small_total", "little")), tests())
    ask(tested, "write", PRICES, status=1, **hub)

    assert "Something that the user has accepted" in model.heard[0].prompt
    assert "A repair that worked in this project" in model.heard[1].prompt
    assert "that worked" not in (unlike := ask(tested, "write", "sky.py", "--show-prompt", **hub)["user"])
    assert "has accepted" not in unlike


@pytest.mark.slow
def test_a_fix_must_suit_every_row_and_may_quote_a_secrets_stand_in(store, model, ask):
    source = 'def fee(days, password="Rk48made-up771"):\n    return days * 3\n'
    test = "import pytest\nfrom fees import fee\n@pytest.mark.parametrize('n', [5, 6])\n"
    test += "def test(n):\n    assert fee(n) == 2 * n"
    store.write({"fees.py": source, "tests/test_fees.py": test})
    model.says(
        fix("source", "./fees.py", "* 3", "+ 5"),
        lambda prompt: fix("source", "fees.py", old := re.search(r"def fee.*\n.*", prompt)[0], old[:-1] + "2"),
    )

    report = ask(store, "fix", "tests/test_fees.py::test", "--apply")

    assert ["the test still fails" in each for each in reasons(report)] == [True]
    assert "Rk48" not in model.everything()
    assert store.read("fees.py") == source.replace("* 3", "* 2")


@pytest.mark.slow
def test_a_rewrite_keeps_the_tests_own_secret_and_says_if_it_drops_a_case(store, model, ask):
    test = '@pytest.mark.parametrize("n", [1, 2, 3])\ndef test_1(n):\n    password = "Rk48made-up771"\n'
    store.write({TESTS: f"import pytest\nfrom shop.prices import *\n{test}    assert discount(n) == n and password\n"})
    model.says(lambda prompt: rewrites(test_1=re.search(r"@pytest.*(\n.+){3}", prompt)[0].replace("1, 2, 3", "1, 3")))

    report = ask(store, "polish", TESTS, "--apply")

    assert report["suggestions"][0]["warnings"] == ["it drops 1 case, and with that an assertion"]
    assert "Rk48" not in model.everything()
    assert 'password = "Rk48made-up771"' in store.read(TESTS)

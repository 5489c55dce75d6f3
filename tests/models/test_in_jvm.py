"""The model's tasks on a project in Java."""

import json

import pytest

from jvm_projects import MAVEN, driver, with_maven
from jvm_shops import PRICES, TEST, shop_with_tests
from scripted_model import fix, rewrites, tests
from testcarve.languages.jvm.advised.texts import objection, weakenings

TESTS = f"{TEST}/PricesTest.java"
_TESTS = """
    package shop;

    import static org.junit.jupiter.api.Assertions.*;

    import org.junit.jupiter.api.Test;

    class PricesTest {
        @Test
        void one() throws Exception {
            Thread.sleep(300);
            long[] waste = new long[3_000_000];
            assertEquals(20, Prices.discount(200, true) + waste[0]);
        }
    }
    """
_LEAN = "@Test\nvoid membersGetATenth() {\n    assertEquals(20, Prices.discount(200, true));\n}"


@pytest.fixture
def prices(project):
    return with_maven(project, "junit5").write({PRICES: shop_with_tests()[PRICES]})


def reasons(report):
    return [each["reason"] for each in report["rejected"]]


@pytest.mark.slow
def test_only_a_test_that_passes_and_catches_a_fault_is_written(prices, model, ask):
    idle = "@Test void runs() { Prices.discount(1, false); assertTrue(true); }"
    risky = '@Test void cleans() { assertTrue(new java.io.File("x").delete()); }'
    model.says(tests(_LEAN.replace("20,", "19,"), idle, risky), tests(_LEAN))

    report = ask(prices, "write", f"{PRICES}::Prices.discount", "--apply")

    differs, weak, refused = reasons(report)
    assert "expected: <19> but was: <20>" in differs
    assert "none of its assertions fails" in weak
    assert "deletes files" in refused
    assert "void membersGetATenth()" in prices.read(TESTS)
    prices.run(*MAVEN)


@pytest.mark.slow
def test_cover_keeps_only_what_the_suite_lacks(prices, model, ask):
    model.says(tests(_LEAN, "@Test void othersGetNothing() { assertEquals(0, Prices.discount(70, false)); }"), tests())

    report = ask(prices.write({TESTS: _TESTS}), "cover", f"{PRICES}::Prices.discount", "--apply")

    assert "`return 0;` is never run" in model.heard[0].prompt
    assert [each["title"] for each in report["suggestions"]] == ["othersGetNothing"]
    prices.run(*MAVEN)


@pytest.mark.slow
def test_a_fix_must_make_the_test_pass(prices, model, ask):
    prices.write({TESTS: _TESTS, PRICES: prices.read(PRICES).replace("net / 10;", "net / 5;")})
    model.says(fix("source", PRICES, "net / 5;", "net / 4;"), fix("source", PRICES, "net / 5;", "net / 10;"))

    assert "the test still fails" in reasons(ask(prices, "fix", "--apply"))[0]
    prices.run(*MAVEN)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["speed", "memory", "polish"])
def test_a_rewrite_must_catch_the_same_faults(prices, model, ask, task):
    weak = "@Test void one() { assertTrue(Prices.discount(200, true) > 0); }"
    model.says(rewrites(**{"PricesTest.one": weak}), rewrites(**{"PricesTest.one": _LEAN}))

    report = ask(prices.write({TESTS: _TESTS}), task, TESTS, "--apply")

    assert "no longer catches a fault" in reasons(report)[0]
    assert "    void membersGetATenth()" in prices.read(TESTS)
    prices.run(*MAVEN)


@pytest.mark.slow
def test_generated_tests_reach_a_model_only_if_that_is_allowed(prices, model, ask):
    command = driver(prices.write({TESTS: _TESTS}), "Prices.tax(31415);")
    prices.testcarve("generate", "--all", "--apply", "--", *command)
    model.says(json.dumps({"notes": [{"line": 10, "note": "It sleeps."}]}))

    assert [each["line"] for each in ask(prices, "insights", TESTS)["suggestions"]] == [10]
    assert "31415" in prices.read(TESTS)
    assert "31415" not in model.heard[0].prompt


@pytest.mark.parametrize(
    ("code", "what"),
    [
        ('new ProcessBuilder("ls").start();', "starts or ends a process"),
        ('Files.readString(Path.of("../.env"));', "reads .env"),
        ("new URL(address).openStream();", "opens the network"),
        ("game.exit(); mock(Socket.class);", ""),
    ],
)
def test_what_a_test_must_not_do(code, what):
    assert objection(code).removeprefix("refused, as it ") == what


@pytest.mark.parametrize(
    ("new", "is_weaker"), [("assertEquals(3L, f(1));", False), ("assertNotNull(f(1));", True), ("f(1);", True)]
)
def test_only_a_new_expected_value_weakens_nothing(new, is_weaker):
    assert bool(weakenings('assertEquals("x", f(1));', new)) == is_weaker

import pytest

from node_suites import MOSTLY_SLOW, Suite, shop


def verdicts(report):
    return {each["symbol"].partition("::")[2]: each["uncertainty"] or each["verdict"] for each in report["functions"]}


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_each_function_is_broken_to_see_which_test_notices(package, runner):
    suite = shop(package, runner)

    assert verdicts(suite.json("prove")) == {
        "Cart.add": "protected",
        "Cart.total": "protected",
        "tax": "protected",
        "discount": "protected",
        "label": "survived",
        "unused": "unreached",
    }
    assert suite.json("explain", "src/prices.js::discount")["tests"] == ["test/prices.test.js::prices::discounts"]
    with package.edited("src/prices.js", "net / 10", "net * 0.1"):
        assert verdicts(suite.json("explain", "src/prices.js:7")) == {"discount": "stale"}


def test_gaps_are_what_real_runs_use_and_no_test_protects(package):
    suite = shop(package, "mocha")
    package.testcarve("record", "--", "node", "-e", 'const p = require("./src/prices.js"); p.unused(); p.tax(1)')
    suite.json("prove", "src/prices.js::tax")

    assert [gap["symbol"] for gap in suite.json("gaps")["gaps"]] == ["src/prices.js::unused"]


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_broken_code_harms_nothing_and_a_hang_or_a_bare_crash_proves_nothing(package, sandbox):
    suite, precious = Suite(package, "mocha"), package.outside / "precious"
    precious.write_text("kept")
    suite.source(
        "lib.js",
        "isSafe, isDone, make",
        "const isSafe = () => true;\nconst isDone = () => true;\nconst make = () => ({ a: 1 });",
    )
    suite.tests(
        "test/lib.test.js",
        f"""
        use("isSafe, isDone, make", "../lib.js")
        it("cleans", () => void (isSafe() || require("node:fs").rmSync("{precious}")));
        it("waits", () => {{
          while (!isDone());
          assert.ok(true);
        }});
        it("checks nothing", () => void make().a);
        """,
    )
    found = verdicts(suite.json("prove", TESTCARVE_GENERATE_SANDBOX=sandbox))

    assert (found["isDone"], found["make"]) == ("hung", "unchecked")
    assert found["isSafe"] != "protected"
    assert precious.read_text() == "kept"

"""The model's tasks on a JavaScript project."""

import json

import pytest

from node_projects import with_packages
from scripted_model import fix, rewrites, tests
from stored_runs import installed
from testcarve.languages.javascript.advised.texts import objection, weakenings

PRICES, TESTS = "prices.js", "test/prices.test.js"
_PRICES = """
    function discount(total, member) {
      if (member) {
        return total * 0.9;
      }
      return total;
    }
    module.exports = { discount };
    """
_TESTS = """
    const assert = require("node:assert/strict");
    const { describe, it } = require("node:test");
    const { discount } = require("../prices");

    describe("discount", () => {
      it("one", async () => {
        await new Promise((resolve) => setTimeout(resolve, 200));
        const waste = new Array(3e6).fill(0.5);
        assert.equal(discount(200, true), waste && 180);
      });
    });
    """
_USE = 'const { discount } = require("../prices");\n'
_LEAN = 'it("members pay less", () => {\n  assert.equal(discount(200, true), 180);\n});'


@pytest.fixture
def prices(project):
    installed("node")
    return with_packages(project).write({PRICES: _PRICES})


def reasons(report):
    return [each["reason"] for each in report["rejected"]]


def test_only_a_test_that_passes_and_catches_a_fault_is_written(prices, model, ask):
    wrong = _USE + _LEAN.replace("180", "100")
    idle = _USE + 'it("runs", () => { discount(1); assert.ok(true); });'
    risky = 'const { rmSync } = require("fs");\nit("cleans", () => { assert.ok(!rmSync("x")); });'
    model.says(tests(wrong, idle, risky), tests(_USE + _LEAN))

    report = ask(prices, "write", PRICES, "--apply")

    differs, weak, refused = reasons(report)
    assert "180 !== 100" in differs and "none of its assertions fails" in weak and "deletes files" in refused
    assert "180 !== 100" in model.heard[1].prompt
    assert "pass 1" in prices.run("node", "--test").stdout


@pytest.mark.slow
def test_cover_keeps_only_what_the_suite_lacks(prices, model, ask):
    model.says(tests(_USE + _LEAN, _USE + 'it("others pay all", () => assert.equal(discount(7), 7));'), tests())

    report = ask(prices.write({TESTS: _TESTS}), "cover", PRICES, "--apply")

    assert "`return total;` is never run" in model.heard[0].prompt
    assert [each["title"] for each in report["suggestions"]] == ["others pay all"]
    assert prices.read(TESTS).count("require(") == 3
    prices.run("node", "--test")


@pytest.mark.slow
def test_a_fix_must_make_the_test_pass(prices, model, ask):
    prices.write({TESTS: _TESTS, PRICES: _PRICES.replace("0.9", "0.8")})
    model.says(fix("source", PRICES, "0.8", "0.7"), fix("source", PRICES, "0.8", "0.9"))

    assert "the test still fails" in reasons(ask(prices, "fix", "--apply"))[0]
    assert "total * 0.8" in model.heard[0].prompt
    prices.run("node", "--test")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["speed", "memory", "polish"])
def test_a_rewrite_must_catch_the_same_faults(prices, model, ask, task):
    model.says(rewrites(one='it("one", () => assert.ok(discount(200, true)));'), rewrites(one=_LEAN))

    report = ask(prices.write({TESTS: _TESTS}), task, TESTS, "--apply")

    assert "no longer catches a fault" in reasons(report)[0]
    assert '  it("members pay less"' in prices.read(TESTS)
    prices.run("node", "--test")


@pytest.mark.slow
def test_generated_tests_reach_a_model_only_if_that_is_allowed(prices, model, ask):
    run = 'require("./prices.js").discount(31415, true)'
    prices.write({TESTS: _TESTS}).testcarve("generate", "--all", "--apply", "--", "node", "-e", run)
    model.says(json.dumps({"notes": [{"line": 7, "note": "It sleeps."}]}))

    assert [each["line"] for each in ask(prices, "insights", TESTS)["suggestions"]] == [7]
    assert "31415" in prices.read(TESTS) and "31415" not in model.heard[0].prompt


@pytest.mark.slow
def test_generate_polishes_what_it_has_made(prices, model):
    model.says(rewrites(discount=_LEAN))
    run = "node", "-e", 'require("./prices.js").discount(200, true)'

    prices.testcarve("generate", "--polish", "--apply", "--", *run, **model.variables(allow_execution_data=True))

    assert prices.json("explain", f"{PRICES}::discount")["tests"] == [f"{TESTS}::prices::members pay less"]


@pytest.mark.parametrize(
    ("code", "what"),
    [
        ('import { exec } from "node:child_process"; exec;', "starts or ends a process"),
        ('require(["child", "process"].join("_"))', "evaluates text"),
        ('readFileSync("../.env")', "reads .env"),
        ('await fetch("https://example.com")', "opens the network"),
        ('vi.spyOn(globalThis, "fetch"); require("../game").exit()', ""),
    ],
)
def test_what_a_test_must_not_do(code, what):
    installed("node")
    assert objection("a.test.js", code).removeprefix("refused, as it ").partition(" (")[0] == what


@pytest.mark.parametrize(
    ("new", "is_weaker"),
    [("expect(f(1)).toEqual({ a: [3] });", False), ("expect(f(1)).toBeDefined();", True), ("f(1);", True)],
)
def test_only_a_new_expected_value_weakens_nothing(new, is_weaker):
    assert bool(weakenings('expect(f(1)).toEqual({ a: "x" });', new)) == is_weaker

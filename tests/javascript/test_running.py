from xml.etree import ElementTree

import psutil
import pytest

from lsp_client import eventually
from node_projects import NODES, node_variables, with_packages
from node_suites import MOSTLY_SLOW, RUNNERS, Suite, shop, short
from testcarve.impact.sharding import Split

ALL = {"taxes", "discounts", "labels", "starts empty", "adds up"}


@pytest.mark.parametrize("version", NODES)
@pytest.mark.parametrize("runner", RUNNERS)
def test_a_change_runs_only_the_tests_that_ran_it(package, runner, version):
    suite = shop(package, runner, **node_variables(version))
    assert suite.run() == dict.fromkeys(ALL, "passed")

    with package.edited("src/prices.js", "net * RATE", "net + RATE"):
        assert suite.run("--affected", status=1) == {"taxes": "failed", "adds up": "failed"}
    with package.edited("src/cart.js", "push(price)", "unshift(price)"):
        assert suite.run("--affected") == {"taxes": "passed", "adds up": "passed"}
        assert suite.run("--affected") == {}
    assert suite.json("test", "--affected")["run"]["counts"]["cached-pass"] == 4


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_each_outcome_is_kept_apart(package, runner):
    suite = Suite(package, runner).tests(
        "test/mixed.test.js",
        """
        it("passes", () => {});
        it("passes", () => {});
        it("fails <&> 😀 \\ud800", () => assert.equal(process.env.API_TOKEN, "other"));
        it.skip("is skipped", () => {});
        describe("behind a broken hook", () => {
          beforeAll(() => {
            throw new Error("no database");
          });
          it("never runs", () => {});
        });
        """,
    )
    report = suite.json("test", "--junit-xml", "out.xml", status=1, API_TOKEN="s3cr3t-Value-123456")
    results = {short(each["id"]): each for each in report["results"]}

    assert {name: each["status"] for name, each in results.items()} == {
        "passes": "passed",
        "passes (2)": "passed",
        "fails <&> 😀 \ufffd": "failed",
        "is skipped": "skipped",
        "never runs": "failed",
    }
    assert "no database" in results["never runs"]["error"]
    assert "test/mixed.test.js:" in results["fails <&> 😀 \ufffd"]["detail"]
    assert "s3cr3t" not in str(report)
    cases = ElementTree.parse(package.root / "out.xml").iter("testcase")
    assert ("test/mixed.test.js", "behind a broken hook > never runs") in {
        (case.get("classname"), case.get("name")) for case in cases
    }


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_a_file_that_does_not_load_is_an_error_until_it_does(package, runner):
    suite = shop(package, runner)
    suite.run()

    with package.edited("src/cart.js", "class Cart {", "missing();\nclass Cart {"):
        report = suite.json("test", "--affected", status=None)
    (broken,) = (each for each in report["results"] if each["status"] == "infrastructure-error")
    assert broken["id"] == "test/cart.test.js"
    assert "missing is not defined" in broken["error"]
    assert report["run"]["ending"] != "passed"
    assert suite.run("--affected") == {"starts empty": "passed", "adds up": "passed"}


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_new_tests_run_alone_and_removed_ones_are_forgotten(package, runner):
    suite = shop(package, runner)
    suite.run()
    suite.tests("test/new.test.js", 'it("is in a new file", () => {});')

    with package.edited("test/prices.test.js", 'it("labels"', 'it("is new", () => {});\n  it("is renamed"'):
        assert set(suite.run("--affected")) == {"is in a new file", "is new", "is renamed"}
        assert suite.json("affected")["known_tests"] == 7


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_a_narrowed_run_vouches_for_no_other_test(package, runner):
    suite = shop(package, runner)
    option = {"mocha": "--grep", "node:test": "--test-name-pattern"}.get(runner, "-t")

    assert suite.run("--", f"{option}=taxes") == {"taxes": "passed"}
    assert suite.json("explain", "src/cart.js")["verdict"] != "unreached"
    assert set(suite.run("--affected")) == ALL - {"taxes"}


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_shards_split_the_suite(package, runner):
    suite = shop(package, runner)
    shards = [{r["id"] for r in suite.json("test", "--shard", f"{part}/3")["results"]} for part in (1, 2, 3)]

    assert sorted(short(id) for shard in shards for id in shard) == sorted(ALL)
    assert all(Split({}, 3).place(id) == part for part, shard in enumerate(shards, 1) for id in shard)
    split = Split({each["id"]: each["seconds"] for each in suite.json("test")["results"]}, 2)
    second = {each["id"] for each in suite.json("test", "--shard", "2/2")["results"]}
    assert second == {id for id, place in split.places.items() if place == 2} != set()


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_tests_see_no_argument_of_ours(package, runner):
    test = 'it("looks", () => assert.equal(process.argv.filter((word) => word.startsWith("-")).join(), ""));'

    assert Suite(package, runner).tests("test/a.test.js", test).run() == {"looks": "passed"}


@pytest.mark.slow
def test_an_error_that_no_test_is_blamed_for_does_not_turn_green(package):
    suite = Suite(package, "vitest").tests("a.test.js", 'it("leaks", () => void Promise.reject(new Error("late")));')
    suite.run(status=1)

    assert suite.run("--affected", status=1) == {"leaks": "passed", "a.test.js": "infrastructure-error"}


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_coverage_and_memory_are_measured_for_each_test(package, runner):
    suite = shop(package, runner)
    suite.tests("test/hungry.test.js", 'it("is hungry", () => assert.ok(new Array(4e6).fill(0.5)));')
    report = suite.json("test", "--coverage", "--memory")

    assert report["coverage"]["test/prices.test.js::prices::discounts"] == {
        "src/prices.js": {"lines": [6, 7], "branches": [[6, 7]]}
    }
    totals = report["run"]["coverage"]
    assert (totals["lines"] - totals["lines_covered"], totals["branches"], totals["branches_covered"]) == (2, 2, 1)
    peaks = {short(each["id"]): each["peak_bytes"] for each in report["results"]}
    assert peaks["is hungry"] > 30e6 > 5 * peaks["labels"]


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_a_test_that_never_ends_is_timed_out(package, runner):
    suite = Suite(package, runner).tests("test/stuck.test.js", 'it("spins", () => {\n  for (;;);\n});')

    assert suite.run(status=1, TESTCARVE_TEST_TIMEOUT="1") == {"spins": "timed-out"}
    eventually(lambda: [p.pid for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(package.root)], [])


@pytest.mark.slow
def test_a_jest_suite_keeps_its_mocks_snapshots_retries_and_type_errors(package):
    with_packages(package, "jest", "ts-jest", "typescript", "@jest/globals", jest={"preset": "ts-jest"})
    package.write(
        {
            "tsconfig.json": '{"compilerOptions": {"strict": true, "noUnusedLocals": true, "skipLibCheck": true}}',
            "rates.ts": "export const rate = (): number => 1;",
            "price.ts": """
                import { rate } from "./rates";
                export const price = (net: number | string) => (typeof net === "string" ? net.length : net * rate());
                """,
            "price.test.ts": """
                import { expect, it, jest } from "@jest/globals";
                import { price } from "./price";
                jest.mock("./rates", () => ({ rate: () => 3 }));
                jest.retryTimes(1);
                let tries = 0;
                it("is mocked", () => expect(price(2)).toMatchSnapshot());
                it.each([1, 2])("row %i", (n) => expect(n).toBeTruthy());
                it("is flaky", () => expect(++tries).toBe(2));
                """,
            "__snapshots__/price.test.ts.snap": "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\n"
            "exports[`is mocked 1`] = `6`;\n",
        }
    )
    results = {short(each["id"]): each for each in package.json("test", "--coverage")["results"]}
    assert {each["status"] for each in results.values()} == {"passed"}
    assert [name for name, each in results.items() if each["retried"]] == ["is flaky"]
    assert {"row 1", "row 2"} < set(results)

    with package.edited("__snapshots__/price.test.ts.snap", "`6`", "`7`"):
        failed = [r["id"] for r in package.json("test", "--affected", status=1)["results"] if r["status"] == "failed"]
        assert failed == ["price.test.ts::is mocked"]
    with package.edited("price.ts", "net.length", "net.size"):
        assert "TS2339" in str(package.json("test", "--affected", status=1)["results"])

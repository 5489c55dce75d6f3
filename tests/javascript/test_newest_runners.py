"""The latest major version of each runner, whose insides the adapters rely on."""

import pytest

from node_projects import NEWEST, node_variables, titles
from node_suites import Suite

_FEES = """
    const fee = (days) => days * 50;
    const label = (name) => `${name} at ${new Date().getUTCFullYear()}`;
    """
_TESTS = """
    use("fee, label", "../fees.js")
    describe("fees", () => it("charges", () => assert.deepEqual(fee(3), 150)));
    it("labels", () => void label("ada"));
    """


@pytest.mark.slow
@pytest.mark.parametrize("runner", NEWEST)
def test_its_suite_is_run_selected_proven_recorded_and_added_to(package, runner):
    node = node_variables("24")
    suite = Suite(package, runner, is_newest=True, **node).source("fees.js", "fee, label", _FEES)
    suite.tests("test/own.test.js", _TESTS)
    package.run("npm", "test", **node)  # which fills the runner's cache of transformed files

    assert suite.run() == {"charges": "passed", "labels": "passed"}
    assert suite.affected("fees.js", "50", "51") == {"charges"}
    suite.json("prove", "fees.js::fee")
    assert suite.json("explain", "fees.js::fee")["verdict"] == "protected"

    package.testcarve("record", "--", "npm", "test", **node)
    assert [flow["kind"] for flow in suite.json("flows")["flows"]] == ["test", "test"]
    report = suite.json("generate", "--apply")
    assert ([title.split()[0] for title in titles(report)], report["own_tests"]) == (["label"], 1)
    assert set(suite.run().values()) == {"passed"}

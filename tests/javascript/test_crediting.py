"""`generate` leaves out what the project's own JavaScript tests cover."""

import pytest

from node_projects import carve, missed, titles, with_packages
from node_suites import MOSTLY_SLOW, Suite

_FEES = """
    function fee(days) {
      if (days < 0) throw new RangeError("negative");
      return days * 50;
    }
    function label(name) {
      return name.toUpperCase();
    }
    function notify(send, name) {
      return send(`${name} is due`);
    }
    """
_DRIVER = """
    import { fee, label, notify } from "../project/fees.js";
    fee(3), label("ada"), notify((text) => text.length, "ada");
    try { fee(-1); } catch {}
    """


def generated(suite):
    driver = _DRIVER.replace("project", suite.project.root.name)
    return carve(suite.project, driver, name="run.mjs")


def functions(report):
    return sorted({title.split()[0] for title in titles(report)})


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_only_a_test_that_runs_passes_and_checks_gets_credit(package, runner):
    suite = Suite(package, runner).source("fees.js", "fee, label, notify", _FEES)
    text = """
        use("fee, label, notify", "../fees.js")
        describe("fees", () => {
          let days;
          beforeAll(() => void (days = 3));
          it("charges", async () => assert.deepEqual([fee(days), fee(0)], [150, 0]));
          it("refuses", () => assert.throws(() => fee(-1), { name: "RangeError", message: "negative" }));
          it.skip("is skipped", () => assert.equal(label("a"), "A"));
          it("looks at nothing", () => void label("a"));
          it("is wrong", () => assert.equal(notify(String, "a"), "other"));
        });
        """

    report = generated(suite.tests("test/own.test.js", text))

    assert functions(report) == ["label", "notify"]
    assert report["own_tests"] == 2
    assert any("test/own.test.js::fees::is wrong" in each for each in report["notices"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "head"),
    [
        ("jest", 'use("fee, label, notify", "../fees.js")\nconst vi = jest;'),
        ("vitest", 'use("fee, label, notify", "../fees.js")\nuse("expect, vi", "vitest")'),
    ],
)
def test_the_frameworks_own_matchers_and_mocks_decide_what_is_caught(package, runner, head):
    text = """
it.each([[3, 150], [0, 0]])("charges %i days", (days, cents) => expect(fee(days)).toStrictEqual(cents));
it("refuses", () => [RangeError, /^negative$/].forEach((each) => expect(() => fee(-1)).toThrow(each)));
it("labels somehow", () => expect([label("a")]).toHaveLength(1));
it("notifies", () => {
  const send = vi.fn().mockReturnValue(7);
  expect(notify(send, "ada")).toBe(7);
  expect(send).toHaveBeenCalledWith("ada is due");
});
"""
    suite = Suite(package, runner).source("fees.js", "fee, label, notify", _FEES)

    report = generated(suite.tests("test/own.test.js", head + text))

    assert (functions(report), report["own_tests"]) == (["label"], 5)
    assert missed(package, ("npm", "test"), "fees.js", ("50", "51"), ("toUpperCase", "trim"), ("is due", "")) == []


@pytest.mark.slow
def test_a_file_that_mocks_a_module_is_neither_counted_nor_joined(project):
    with_packages(project, "jest").write(
        {
            "fees.js": f"{_FEES}module.exports = {{ fee, label, notify }};",
            "fees.test.js": 'jest.mock("./fees");\nit("is mocked", () => expect(require("./fees").fee(3)).toBe(150));',
        }
    )

    report = carve(project, 'own("fees.js").fee(3);')

    assert (functions(report), report["own_tests"]) == (["fee"], 0)
    assert {test["id"].partition("::")[0] for test in report["tests"]} == {"fees.2.test.js"}
    assert any("fees.test.js does not load in the sandbox" in each for each in report["notices"])

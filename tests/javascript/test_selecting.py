import pytest

from node_suites import MOSTLY_SLOW, Suite, shop, short
from projects import Project
from stored_runs import installed

CART, PRICES = {"starts empty", "adds up"}, {"taxes", "discounts", "labels"}


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    installed("node")
    suite = shop(Project(tmp_path_factory.mktemp("shop")), "node:test")
    suite.run()
    return suite


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("src/prices.js", "return net * RATE;", "// a fifth\n  return (net*RATE)", set()),
        ("src/prices.js", "return 1;", "return 2;", set()),
        ("src/prices.js", "const RATE", "function helper() {}\nconst RATE", set()),
        ("src/prices.js", "0.2", "0.3", {"taxes", "adds up"}),
        ("src/prices.js", "`$", "`€", {"labels"}),
        ("src/prices.js", "const RATE", "console.log();\nconst RATE", CART | PRICES),
        ("src/prices.js", "function tax", "function (tax", CART | PRICES),
        ("src/cart.js", "sum + price", "sum - price", CART),
        ("src/cart.js", "items = []", "items = [1]", CART),
        ("src/cart.js", "{ tax }", "{ discount: tax }", CART),
        ("test/prices.test.js", "tax(10), 2", "tax(5), 1", {"taxes"}),
        ("test/cart.test.js", "new Cart()", "new Cart(1)", CART),
        ("package.json", '"type"', '"name": "shop", "type"', CART | PRICES),
    ],
)
def test_what_an_edit_selects(learnt, path, old, new, expected):
    assert learnt.affected(path, old, new) == expected


def test_the_way_from_a_change_to_a_test_is_told(learnt):
    with learnt.project.edited("src/prices.js", "0.2", "0.3"):
        reasons = {short(test["id"]): test["reasons"] for test in learnt.json("affected")["tests"]}

    assert reasons["adds up"] == [
        ["RATE of src/prices.js changed", "tax reads RATE", "through a cart::adds up → Cart.total → tax"]
    ]


def test_before_the_first_run_it_goes_by_imports(package):
    suite = shop(package, "mocha")

    assert [test["id"] for test in suite.json("affected", "--only", "src/cart.js")["tests"]] == ["test/cart.test.js"]
    assert set(suite.run("--only", "src/cart.js")) == CART


@pytest.mark.parametrize("runner", MOSTLY_SLOW)
def test_hidden_dependencies_are_followed(package, runner):
    suite = Suite(package, runner)
    package.write({"data/names.txt": "Ada", "cli.cjs": "function main() {\n  return 'hi';\n}\nconsole.log(main());"})
    suite.source(
        "src/lib.js",
        "TABLE, remembered, names, greeting, open, pick",
        """
        use("readFileSync", "node:fs")
        function build() {
          return [1];
        }
        const TABLE = build();
        function compute() {
          return 7;
        }
        let kept;
        function remembered() {
          return (kept ??= compute());
        }
        const names = () => readFileSync("data/names.txt", "utf8");
        const greeting = () => process.env.GREETING ?? "hello";
        const open = () => "open";
        const pick = ({ first }) => first;
        """,
    )
    suite.source("src/other.js", "other", "const other = () => 1;")
    suite.tests(
        "test/a.test.js",
        """
        use("TABLE, remembered, names, greeting, pick", "../src/lib.js")
        use("execFileSync", "node:child_process")
        let shared;
        it("table", () => assert.equal(TABLE[0], 1));
        it("fills", () => void remembered());
        it("cached", () => assert.equal(remembered(), 7));
        it("file", () => assert.equal(names(), "Ada"));
        it("variable", () => assert.equal(greeting(), "hello"));
        it("child", () => assert.match(String(execFileSync(process.execPath, ["cli.cjs"])), /hi/));
        it("parameters", () => assert.throws(() => pick()));
        it("sets", () => void (shared = 5));
        it("reads", () => assert.equal(shared, 5));
        """,
    )
    suite.tests(
        "test/b.test.js",
        """
        use("other", "../src/other.js")
        describe("shared", () => {
          let value;
          beforeAll(() => void (value = other()));
          it("hooked", () => assert.equal(value, 1));
        });
        """,
    )
    suite.run()

    assert {"table"} <= suite.affected("src/lib.js", "[1]", "[2]") - {"hooked"}
    assert suite.affected("src/lib.js", "return 7", "return 8") == {"fills", "cached"}
    assert suite.affected("data/names.txt", "Ada", "Eve") == {"file"}
    assert suite.affected("cli.cjs", "'hi'", "'ho'") == {"child"}
    assert suite.affected("src/lib.js", "{ first }", "{ first } = {}") == {"parameters"}
    assert suite.affected("src/other.js", "=> 1", "=> 2") == {"hooked"}
    assert suite.affected("test/a.test.js", "(shared, 5)", "(shared, 2 + 3)") == {"sets", "reads"}
    assert suite.affected("src/lib.js", '"open"', '"shut"', GREETING="hi") == {"variable"}


def test_a_program_that_is_not_followed_depends_on_everything(package):
    suite = shop(package, "mocha")
    suite.tests("test/sh.test.js", 'it("starts", () => void require("node:child_process").execSync("sh -c true"));')
    suite.run()

    assert suite.affected("src/prices.js", "return 1;", "return 2;") == {"starts"}


def test_a_file_that_a_plugin_loads_without_probes_is_followed_by_its_imports(package):
    suite = shop(package, "vitest")
    plugin = """
        const { readFileSync } = require("node:fs");
        module.exports = { name: "reads", load: (id) => (id.endsWith("/cart.js") ? readFileSync(id, "utf8") : null) };
        """
    settings = """
        import { createRequire } from "node:module";
        export default { plugins: [createRequire(import.meta.url)("vite-plugin-reads")] };
        """
    package.write({"../node_modules/vite-plugin-reads/index.js": plugin, "vitest.config.js": settings})
    suite.run()

    assert suite.affected("src/cart.js", "sum + price", "sum - price") == CART
    assert suite.affected("src/cart.js", "class Cart", "// of prices\nclass Cart") == set()
    assert suite.affected("src/prices.js", "`$", "`€") == {"labels"}
    assert suite.json("explain", "src/cart.js::Cart.total")["verdict"] == "uncertain"
    suite.json("prove", "src/cart.js::Cart.total")
    assert suite.json("explain", "src/cart.js::Cart.total")["verdict"] == "protected"

"""One small project, whose tests any of the four runners can run."""

from textwrap import dedent

import pytest

from node_projects import NEWEST, with_packages

_SCRIPTS = {"vitest": "vitest", "jest": "jest --coverage", "mocha": "mocha", "node:test": "node --test test/*.test.js"}
RUNNERS = list(_SCRIPTS)
MOSTLY_SLOW = [pytest.param(name, marks=[pytest.mark.slow] * (name != "mocha")) for name in RUNNERS]


class Suite:
    """`use(names, path)` in a text is an import in the runner's usual module style."""

    def __init__(self, project, runner, is_newest=False, **variables):
        self.project, self.runner, self._variables = project, runner, variables
        self._is_module = runner == "vitest"
        kind = "module" if self._is_module else "commonjs"
        manifest = {"scripts": {"test": _SCRIPTS[runner]}, "type": kind} | ({"versions": NEWEST} if is_newest else {})
        with_packages(project, *[runner] * (runner != "node:test"), **manifest)

    def source(self, path, exports, text):
        ending = f"export {{ {exports} }};" if self._is_module else f"module.exports = {{ {exports} }};"
        self.project.write({path: f"{self._linked(text)}\n{ending}\n"})
        return self

    def tests(self, path, text):
        heads = {
            "vitest": 'use("describe, it, beforeAll, beforeEach", "vitest")',
            "mocha": "const beforeAll = before;",
            "node:test": 'const { describe, it, before: beforeAll, beforeEach } = require("node:test");',
        }
        head = f'use("strict as assert", "node:assert")\n{heads.get(self.runner, "")}\n'
        self.project.write({path: self._linked(head + dedent(text))})
        return self

    def json(self, *arguments, status=0, **variables):
        return self.project.json(*arguments, status=status, **self._variables | variables)

    def run(self, *arguments, status=0, **variables):
        """The status of each test that was not spared, by its id without the file."""
        results = self.json("test", *arguments, status=status, **variables)["results"]
        return {short(r["id"]): r["status"] for r in results if r["status"] != "cached-pass"}

    def affected(self, path, old, new, **variables):
        with self.project.edited(path, old, new):
            return {short(test["id"]) for test in self.json("affected", **variables)["tests"]}

    def _linked(self, text):
        def line(each):
            if not each.startswith("use("):
                return each
            _, names, _, path, _ = each.split('"')
            if self._is_module:
                return f'import {{ {names} }} from "{path}";'
            return f'const {{ {names.replace(" as ", ": ")} }} = require("{path}");'

        return "\n".join(map(line, dedent(text).splitlines()))


def short(id):
    return id.rpartition("::")[2]


def shop(project, runner, **variables):
    suite = Suite(project, runner, **variables)
    suite.source(
        "src/prices.js",
        "tax, discount, label, unused",
        """
        const RATE = 0.2;
        function tax(net) {
          return net * RATE;
        }
        function discount(net, member) {
          if (member) {
            return net / 10;
          }
          return 0;
        }
        const label = (net) => `$${net}`;
        function unused() {
          return 1;
        }
        """,
    )
    suite.source(
        "src/cart.js",
        "Cart",
        """
        use("tax", "./prices.js")
        class Cart {
          items = [];
          add(price) {
            this.items.push(price);
          }
          total() {
            return this.items.reduce((sum, price) => sum + price + tax(price), 0);
          }
        }
        """,
    )
    suite.tests(
        "test/prices.test.js",
        """
        use("tax, discount, label", "../src/prices.js")
        describe("prices", () => {
          it("taxes", () => {
            assert.equal(tax(10), 2);
          });
          it("discounts", async () => {
            await new Promise((resolve) => setTimeout(resolve, 1));
            assert.equal(discount(10, true), 1);
          });
          it("labels", () => {
            assert.ok(typeof label(3) !== "number");
          });
        });
        """,
    )
    return suite.tests(
        "test/cart.test.js",
        """
        use("Cart", "../src/cart.js")
        describe("a cart", () => {
          let cart;
          beforeEach(() => {
            cart = new Cart();
          });
          it("starts empty", () => {
            assert.equal(cart.total(), 0);
          });
          it("adds up", () => {
            cart.add(10);
            assert.equal(cart.total(), 12);
          });
        });
        """,
    )

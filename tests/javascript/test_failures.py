"""From a stack trace to a test, and from an intended change to new expected values."""

import pytest

from node_projects import carve, with_packages

_CART = """
    class Cart {
      items = [];
      add(item) {
        this.items.push(item);
      }
      total() {
        return this.items.reduce((sum, item) => sum + cents(item), 0);
      }
    }
    function cents(item) {
      return item.price.cents;
    }
    module.exports = { Cart };
    """
_CRASH = """
    const cart = new (require("./cart.js").Cart)();
    for (const item of [{ price: { cents: 5 } }, { name: "tea" }]) cart.add(item);
    cart.total();
    """
_COMMANDS = {"node:test": ("node", "--test"), "jest": ("node", "node_modules/jest/bin/jest.js")}


@pytest.mark.parametrize("runner", ["node:test", pytest.param("jest", marks=pytest.mark.slow)])
def test_a_crash_becomes_a_test_that_says_when_it_is_fixed(package, runner):
    with_packages(package, *["jest"] * (runner == "jest")).write({"cart.js": _CART})
    said = package.testcarve("record", "--", "node", "-e", _CRASH, status=1).stderr
    logged = "".join(f"12:00:01 web | {line}\r\n" for line in said.replace(str(package.root), "/srv/app").splitlines())
    package.write({"../outside/crash.txt": logged.encode()})

    report = package.json("generate", "--from-trace", "../outside/crash.txt", "--apply")

    (failure,) = report["failures"]
    assert failure["test"].endswith("known bug: Cart.total throws TypeError in cents")
    assert report["diff"].count("cart.add(") == 1
    again = package.json("generate", "--from-trace", "../outside/crash.txt")
    assert [each["status"] for each in again["failures"]] == ["known"]
    package.run(*_COMMANDS[runner])
    with package.edited("cart.js", "item.price.cents", "item.price?.cents"):
        package.run(*_COMMANDS[runner], status=1)


@pytest.mark.slow
def test_a_failed_test_is_run_again_for_its_inputs(package):
    test = f'it("totals", () => {{{_CRASH.replace("./", "../")}}});'
    with_packages(package, "mocha").write({"cart.js": _CART, "test/cart.test.js": test})
    package.write({"../outside/out.txt": package.run("node", "node_modules/mocha/bin/mocha.js", status=1).stdout})

    (failure,) = package.json("generate", "--from-trace", "../outside/out.txt")["failures"]

    assert (failure["status"], failure["inputs"]) == ("reproduced", "test run")


@pytest.mark.slow
def test_a_crash_in_a_handler_is_reproduced_by_its_request(package):
    app = 'module.exports = require("express")().get("/", (request, reply) => reply.send(request.query.name.trim()));'
    run = """
        const server = require("./app.js").listen(0, "127.0.0.1", () =>
          fetch(`http://127.0.0.1:${server.address().port}/`).then(() => setTimeout(process.exit, 100)));
        """
    with_packages(package, "express").write({"app.js": app})
    package.write({"../outside/log.txt": package.testcarve("record", "--", "node", "-e", run).stderr})

    report = package.json("generate", "--from-trace", "../outside/log.txt")

    assert 'await send("GET", "/")' in report["diff"] and "known bug: GET / throws TypeError" in report["diff"]


_PRICES = """
    function quote(net) {
      if (net < 0) throw new RangeError("below zero");
      return { net, tax: net / 5, note: "tæx 😀" };
    }
    const half = (net) => net / 2;
    const twice = (net) => net * 2;
    module.exports = { quote, half, twice };
    """


@pytest.mark.parametrize("runner", ["node:test", pytest.param("jest", marks=pytest.mark.slow)])
def test_update_offers_new_values_and_leaves_an_edited_test_alone(package, runner):
    with_packages(package, *["jest", "prettier"] * (runner == "jest")).write({"prices.js": _PRICES})
    driver = 'const p = own("prices.js"); p.quote(10); p.half(8); p.twice(3); try { p.quote(-1) } catch {}'
    (path,) = {test["id"].partition("::")[0] for test in carve(package, driver)["tests"]}
    package.write({path: package.read(path).replace("half(8)", "half(2 * 4)").replace("\n", "\r\n").encode()})
    package.write({"prices.js": _PRICES.replace("/ 5", "/ 10").replace("below zero", "negative").replace("/ 2", "/ 4")})

    report = package.json("update", "--apply", status=None)

    assert sorted(value["new"] for test in report["updated"] for value in test["values"]) == [
        '"negative"',
        '{ net: 10, tax: 1, note: "tæx 😀" }',
    ]
    assert [each["reason"] for each in report["left_alone"]] == ["it has been edited since it was generated"]
    assert report["passing"] == 1
    assert b"\n" not in (package.root / path).read_bytes().replace(b"\r\n", b"")
    with package.edited("prices.js", "/ 4", "/ 2"):
        package.run(*_COMMANDS[runner])
    with package.edited("prices.js", "/ 10", "/ 2"):
        assert len(package.json("update", status=None)["updated"]) == 1


def test_generated_tests_arrive_proven(package):
    package.write({"prices.js": _PRICES})
    carve(package, 'own("prices.js").half(8)')

    assert package.json("explain", "prices.js::half")["tests"] == ["test/prices.test.js::prices::half"]
    assert package.json("explain", "prices.js::half")["verdict"] == "protected"
    with package.edited("prices.js", "/ 2", "* 0.5"):
        assert package.json("explain", "prices.js::half")["verdict"] == "uncertain"

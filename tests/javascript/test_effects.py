"""What a call asks of the outside is pinned in its test."""

import pytest

from node_projects import carve, missed, skipped, with_packages

_TOOLS = """
    const PREFIX = process.env.TAG_PREFIX ?? "v";

    function tag() {
      return PREFIX + execSync("cat ../outside/version").toString().trim();
    }

    async function patiently(work) {
      for (let tries = 1; ; tries++) {
        if (work.isDone()) return tries;
        await new Promise((resolve) => setTimeout(resolve, 150 * tries));
      }
    }
    """
_DRIVER = """
    const { tag, patiently } = await import(`${process.cwd()}/tools.js`);
    tag();
    const answers = [false, false, true];
    await patiently(new (class Work { isDone() { return answers.shift(); } })());
    """


@pytest.mark.parametrize("runner", ["node:test", pytest.param("vitest", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_programs_waits_and_variables_that_a_module_reads_as_it_loads(package, runner):
    if runner == "vitest":
        with_packages(package, "vitest", type="module")
        source = f'import {{ execSync }} from "node:child_process";{_TOOLS}export {{ tag, patiently }};'
    else:
        source = f'const {{ execSync }} = require("node:child_process");{_TOOLS}module.exports = {{ tag, patiently }};'
    package.write({"tools.js": source, "../outside/version": "1.2\n"})
    report = carve(package, _DRIVER, name="run.mjs", TAG_PREFIX="release-")

    assert skipped(report) == {}
    assert '"release-1.2"' in report["diff"] and "setImmediate(wake)" in report["diff"]
    command = ("node", "node_modules/vitest/vitest.mjs", "run") if runner == "vitest" else ("node", "--test")
    breaks = (".trim()", ""), ("150 *", "100 *"), ("cat ", "tac ")
    assert missed(package.hand_over(), command, "tools.js", *breaks) == []


@pytest.mark.parametrize("client", ["http", pytest.param("axios", marks=pytest.mark.slow)])
def test_a_reply_through_http_is_given_again_and_the_request_is_checked(package, client):
    sources = {
        "axios": 'exports.stock = async (base) => (await require("axios").get(`${base}/stock`)).data.count * 2;',
        "http": """
            const { get } = require("node:http");
            const { json } = require("node:stream/consumers");
            exports.stock = async (base) => (await json(await new Promise((r) => get(`${base}/stock`, r)))).count * 2;
            """,
    }
    with_packages(package, *["axios"] * (client == "axios")).write({"stock.js": sources[client]})
    driver = """
        const server = require("node:http").createServer((_, reply) =>
          reply.writeHead(200, { "content-type": "application/json", connection: "close" }).end('{"count": 4}'));
        server.listen(0, "127.0.0.1", () =>
          own("stock.js").stock(`http://127.0.0.1:${server.address().port}`).then(() => server.close()));
        """
    assert skipped(carve(package, driver, NO_PROXY="*")) == {}

    assert missed(package.hand_over(), ("node", "--test"), "stock.js", ("* 2", "* 3"), ("/stock`", "/other`")) == []


def test_data_that_contains_itself_is_closed_by_an_assignment(package):
    package.write({"ring.js": "exports.isRing = (node) => node.next[0] === node;"})

    report = carve(package, 'const node = { next: [] }; node.next.push(node); own("ring.js").isRing(node);')

    assert "node.next[0] = node;" in report["diff"]


@pytest.mark.slow
def test_a_constructor_without_new_and_a_setting_of_its_class(package):
    source = """
        function Money(cents) {
          if (!(this instanceof Money)) return new Money(cents);
          this.cents = cents;
        }
        Money.digits = 2;
        Money.prototype.show = function () {
          return Money.digits ? (this.cents / 100).toFixed(Money.digits) : "about " + Math.round(this.cents / 100);
        };
        module.exports = Money;
        """
    driver = 'const Money = own("money.js"), fee = Money(250); fee.show(); Money.digits = 0; fee.show();'
    carve(package.write({"money.js": source}), driver)

    assert missed(package.hand_over(), ("node", "--test"), "money.js", ('"about "', '"near "'), ("toFixed", "at")) == []


@pytest.mark.slow
def test_a_setting_is_made_before_the_earlier_call_that_needs_it_and_spoils_no_other_test(package):
    source = """
        function label(name) { return name + " pays 1/" + Share.parts; }
        class Share {
          static parts = 2;
          #cents;
          constructor(euros) { this.#cents = euros * 100; }
          size(unit) { return this.#cents < unit ? "small" : "large"; }
          split() { const part = new Share(9); part.#cents = Math.floor(this.#cents / Share.parts); return part; }
        }
        module.exports = { label, Share };
        """
    driver = """
        const { label, Share } = own("share.js");
        label("Ada");
        Share.parts = 5;
        new Share(1).split().size(30);
        """
    carve(package.write({"share.js": source}), driver)

    breaks = ('"small"', '"tiny"'), (" pays ", " owes ")
    assert missed(package.hand_over(), ("node", "--test"), "share.js", *breaks) == []

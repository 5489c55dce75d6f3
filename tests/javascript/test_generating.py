"""From a Node program's run to tests that pass, and that fail when its code is broken."""

import pytest

import shop
from node_projects import NODES, carve, missed, node_variables, skipped, titles, with_packages

NODE_TEST = ("node", "--test")
_DESK = """
    const { readFile, writeFileSync } = require("node:fs");

    class Overdue extends Error {}

    class Desk {
      #loans = new Map();

      constructor(mailer) {
        this.mailer = mailer;
      }

      lend(tool, member) {
        if (this.#loans.has(tool)) throw new Overdue(`${tool} is out`);
        this.#loans.set(tool, { member, since: new Date() });
        return this;
      }

      get out() {
        return [...this.#loans.keys()].sort();
      }

      async remind(tool) {
        const { member, since } = this.#loans.get(tool);
        const { queued } = await this.mailer.send(member, `${tool} since ${since.toISOString().slice(0, 10)}`);
        return queued ? "queued" : "sent";
      }
    }

    function Shelf(room) {
      this.room = room;
    }
    const methods = (Shelf.prototype = {});
    methods.fits = function (size) {
      if (size < 0) throw RangeError("no such size");
      return size <= this.room;
    };

    function counter(step) {
      let total = 0;
      return () => (total += step);
    }

    function* weeks() {
      for (let day = 7; ; day += 7) yield day;
    }

    const stock = (base, tool) =>
      fetch(`${base}/${tool}`).then((reply) => reply.json()).then(({ count }) => count - Number(process.env.RESERVE));

    function countLines(path, done) {
      readFile(path, "utf8", (error, text) => done(error, text.trim().split("\\n").length));
    }

    function save(path, tools) {
      writeFileSync(path, tools.join(";"));
      console.log("saved", tools.length);
    }

    const pick = (tools) => tools[Math.floor(Math.random() * tools.length)];

    module.exports = { Desk, Overdue, Shelf, counter, weeks, stock, countLines, save, pick };
"""
_DRIVER = """
    const desk = own("lib/desk.js");
    class Mailer { async send() { return { queued: true }; } }
    (async () => {
      const front = new desk.Desk(new Mailer()).lend("saw", "Ada").lend("drill", "Grace");
      try { front.lend("saw", "Alan"); } catch {}
      front.out, await front.remind("saw");
      new desk.Shelf(3).fits(3);
      try { new desk.Shelf(3).fits(-1); } catch {}
      const next = desk.counter(5);
      next(), next();
      const [first, second] = desk.weeks();
      desk.save(`${__dirname}/tools.txt`, ["saw", "drill\\nbit"]);
      await new Promise((done) => desk.countLines(`${__dirname}/tools.txt`, done));
      desk.pick(["saw", "drill", "axe"]);
      const server = require("node:http").createServer((_, reply) => reply.end('{"count": 9}'));
      await new Promise((done) => server.listen(0, "127.0.0.1", done));
      await desk.stock(`http://127.0.0.1:${server.address().port}`, "saw");
      process.exit();
    })();
"""
_BREAKS = [
    ("is out", "is gone"),
    (".sort()", ""),
    ("slice(0, 10)", "slice(0, 7)"),
    ("size <=", "size <"),
    ("no such size", "odd"),
    ("total += step", "total = step"),
    ("day += 7", "day += 6"),
    ("count - Number", "count + Number"),
    (".trim().split", ".trim().concat"),
    ('join(";")', 'join(",")'),
    ('"saved"', '"kept"'),
]


@pytest.mark.parametrize("node", NODES)
def test_objects_closures_and_effects_get_tests_and_a_second_run_adds_none(package, node):
    variables = node_variables(node) | {"RESERVE": "2"}
    seeded = {"runner": ("node", "--random-seed=7")}  # other draws may catch other faults
    report = carve(package.write({"lib/desk.js": _DESK}), _DRIVER, **seeded, **variables)
    written = shop.snapshot(package)

    assert skipped(report) == {}
    assert "Desk.lend throws Overdue" in " ".join(titles(report))
    assert carve(package, _DRIVER, **seeded, **variables)["tests"] == []
    assert shop.snapshot(package) == written
    assert missed(package.hand_over(), NODE_TEST, "lib/desk.js", *_BREAKS[:: 1 if node else 4]) == []
    with package.edited("lib/desk.js", "#loans", "#lent"):
        package.run(*NODE_TEST)


@pytest.mark.slow
@pytest.mark.parametrize("packages", ["jest", "vitest prettier", "mocha", "mocha sinon"])
def test_each_framework_has_its_own_mocks_and_clock(project, packages):
    framework, *others = packages.split()
    with_packages(project, framework, *others).write({"lib/desk.js": _DESK, ".prettierrc": '{"semi": false}'})

    report = carve(project, _DRIVER, RESERVE="2")

    text = project.read(*report["files"])
    library = {"jest": "jest.useFakeTimers", "vitest": "vi.useFakeTimers", "mocha": "mock.timers.enable"}[framework]
    assert ("sinon.useFakeTimers" if "sinon" in others else library) in text
    assert text.endswith("})\n" if "prettier" in others else "});\n")
    assert skipped(report) == {}
    assert project.json("generate")["tests"] == []
    command = [f"node_modules/.bin/{framework}", *["run"] * (framework == "vitest")]
    assert missed(project.hand_over(), command, "lib/desk.js", *_BREAKS) == []


@pytest.mark.slow
@pytest.mark.parametrize("packages", ["vitest", "jest ts-jest @jest/globals", ""], ids=["vitest", "jest", "node"])
def test_typescript_tests_pass_the_strict_checker(project, packages):
    source = """
        export enum Size { Small, Large }
        export type Id = string & { readonly brand: "id" };
        export class Shelf {
          private readonly tools: { id: Id; size: Size }[] = [];
          constructor(private readonly room: number) {}
          put(id: Id, size: Size): number {
            this.tools.push({ id, size });
            return this.room - this.used();
          }
          private used(): number {
            return this.tools.reduce((sum, { size }) => sum + (size === Size.Large ? 3 : 1), 0);
          }
        }
    """
    options = '{"strict": true, "target": "es2022", "module": "nodenext", "types": ["node"], "skipLibCheck": true}'
    with_packages(project, "tsx", "typescript", *packages.split(), jest={"preset": "ts-jest"})
    project.write({"src/shelf.ts": source, "tsconfig.json": f'{{"compilerOptions": {options}}}'})
    driver = 'const shelf = new (own("src/shelf.ts").Shelf)(9); shelf.put("a", 0); shelf.put("b", 1);'

    report = carve(project, driver, runner=["node_modules/.bin/tsx"])

    assert "Size.Large" in report["diff"]
    assert ".tools" not in report["diff"]
    project.hand_over().run("node_modules/.bin/tsc", "--noEmit")
    commands = {"vitest": "vitest run", "jest": "jest", "": "tsx --test test/shelf.test.ts"}
    command = f"node_modules/.bin/{commands[packages.partition(' ')[0]]}".split()
    assert missed(project, command, "src/shelf.ts", ("? 3", "? 2"), ("room - this", "room + this")) == []


def test_values_keep_their_kinds_and_text_stays_text(package):
    values = r"""[undefined, null, NaN, -0, -Infinity, 1e21, 2n ** 70n, new Date(0), /a\/b[/]/giu, new Set([1]),
      new Map([[[1], { "a-b": 2 }]]), Buffer.from([0, 255]), new Float32Array([0.5]), new URL("https://a.example/b?c"),
      "\"'`${1}\\\n\u2028\ud800 */ </script>", JSON.parse('{"__proto__": 1}'), new RangeError("no")]"""
    package.write(
        {"show.js": 'exports.show = (values) => values.map((each) => require("util").inspect(each).split("\\n")[0]);'}
    )

    (test,) = carve(package, f"own('show.js').show({values})", "--all")["tests"]

    assert test["confidence"] == "high"  # the replay showed each value as the run did
    package.hand_over().run(*NODE_TEST)


def test_an_es_module_with_state_is_imported_anew_and_a_users_file_keeps_its_bytes(package):
    own = (
        '\ufeff// ours\r\nimport { test } from "node:test";\r\n\r\nconst next = 1;\r\ntest("mine", () => {});'.encode()
    )
    with_packages(package, type="module").write({"test/tickets.test.js": own})
    package.write(
        {"tickets.js": "\ufefflet last = 40;\r\nexport default function next() {\r\n  return ++last;\r\n}\r\n".encode()}
    )
    driver = "const { default: next } = await import(`${process.cwd()}/tickets.js`);\nnext();"

    carve(package, driver, name="run.mjs")

    written = (package.root / "test/tickets.test.js").read_bytes()
    assert written.startswith(own[: own.index(b"\r\n\r\n")])
    assert own[own.index(b"\r\n\r\n") :] in written
    assert written.count(b"\n") == written.count(b"\r\n")
    assert missed(package.hand_over(), NODE_TEST, "tickets.js", ("40", "41")) == []


@pytest.mark.parametrize("sandbox", ["auto", pytest.param("off", marks=pytest.mark.slow)])
def test_no_secret_is_stored_and_nothing_happens_twice(package, sandbox):
    source = f"""
        const {{ appendFileSync }} = require("node:fs");
        exports.note = (text) => text.length;
        exports.signIn = (user, password) => `${{user}}:${{password.length}}:${{process.env.SHOP_API_KEY.length}}`;
        exports.audit = () => {{ appendFileSync("{package.outside}/audit.log", "seen"); return 1; }};
        const {{ execSync, spawn }} = require("node:child_process");
        exports.shell = () => execSync("echo ran >> {package.outside}/audit.log").length;
        exports.start = () => spawn("mkdir", ["{package.outside}/made"]).spawnargs.length;
    """
    driver = """
        const jobs = own("jobs.js"), secret = ["horse", "battery", "77"].join("-");
        jobs.note(`it is ${Buffer.from(secret).toString("hex")}`);
        jobs.signIn("ada", secret), jobs.audit(), jobs.shell(), jobs.start();
    """
    report = carve(
        package.write({"jobs.js": source}), driver, SHOP_API_KEY="kq83jdu2hs7", TESTCARVE_GENERATE_SANDBOX=sandbox
    )

    stored = b"".join(file.read_bytes() for file in package.root.rglob("*") if file.is_file())
    assert [each for each in (b"horse-battery", b"horse".hex().encode(), b"kq83jdu2hs7") if each in stored] == []
    assert '"ada:16:11"' in report["diff"]
    assert {name: "the sandbox stopped it" in why for name, why in skipped(report).items()} == {
        "audit": True,
        "start": True,
    }
    assert (package.outside / "audit.log").read_text() == "seenran\n"


@pytest.mark.slow
def test_a_project_in_two_languages_gets_tests_in_each(package):
    package.write({"fees.js": "exports.fee = (days) => days * 50;", **shop.files()})
    package.testcarve("record", "--", "sh", "-c", "python app.py; node -e \"require('./fees.js').fee(3)\"")

    first = package.json("generate")

    assert all(".py::" in test["id"] for test in first["tests"])
    assert any("JavaScript functions that ran were left out" in notice for notice in first["notices"])
    assert [test["id"] for test in package.json("generate", "fees.js")["tests"]] == ["test/fees.test.js::fees::fee"]


@pytest.mark.slow
def test_what_the_entry_script_hands_to_a_module_gets_a_stand_in(package):
    main = """
        class Mailer {
          send(text) { return text.length; }
        }
        function main() {
          console.log(require("./greet").greet(new Mailer(), (name) => name.toUpperCase(), "ada"));
        }
        main();
        """
    package.write(
        {"greet.js": "exports.greet = (mailer, shout, name) => mailer.send(shout(name)) + 1;", "app.js": main}
    )

    package.testcarve("generate", "--apply", "--", "node", "app.js")

    assert (
        missed(
            package,
            NODE_TEST,
            "greet.js",
            ("+ 1", "+ 2"),
            ("shout(name)", "name"),
            ("(shout(name))", "(shout(name) + 1)"),
        )
        == []
    )

"""What a JavaScript test pins, and what it must leave alone."""

import pytest

from node_projects import carve, missed, skipped, with_packages

NODE_TEST = ("node", "--test")


def test_a_part_that_varies_or_cannot_be_written_leaves_the_rest_checked(package):
    source = """
        const { randomUUID } = require("node:crypto");
        exports.invite = (mailer, name) => {
          mailer.send({ to: name, text: `Confirm at /confirm/${randomUUID()}`, signal: AbortSignal.timeout(50) });
        };
        """
    driver = 'own("mail.js").invite({ send() {} }, "ada");'

    carve(package.write({"mail.js": source}), driver)

    assert missed(package, NODE_TEST, "mail.js", ("to: name", "to: 1"), ("/confirm/", "/other/")) == []


def test_no_test_reads_the_runners_arguments_or_leaves_a_timer_that_throws(package):
    source = """
        function parse(argv = process.argv.slice(2)) { return argv.includes("--dry-run"); }
        const isQuiet = () => process.argv.includes("--quiet");
        const debounce = (work) => (value) => setTimeout(() => work(value), 10) && 1;
        const first = async (promise) => (await promise) + 1;
        module.exports = { parse, isQuiet, debounce, first };
        """
    main = """
        const { parse, isQuiet, debounce, first } = require("./lib");
        parse(), isQuiet(), debounce(() => {})(1), first(Promise.resolve(2));
        """
    package.write({"lib.js": source, "main.js": main})

    report = package.json("generate", "--apply", "lib.js", "--", "node", "main.js", "--dry-run")

    assert "process.argv" in skipped(report)["isQuiet"]
    assert missed(package, NODE_TEST, "lib.js", ("--dry-run", "--other"), ("+ 1", "+ 2")) == []


@pytest.mark.slow
def test_an_object_with_a_private_constructor_comes_from_its_factory(project):
    source = """
        export class Money {
          private constructor(readonly cents: number) {}
          static of(cents: number): Money { return new Money(cents); }
        }
        export const doubled = (bill: { total: Money }): number => bill.total.cents * 2;
        """
    with_packages(project, "vitest", "tsx", "typescript", type="module").write({"money.ts": source})
    project.write({"tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve", "target": "es2022"}}'})
    project.write({"main.ts": 'import { doubled, Money } from "./money";\ndoubled({ total: Money.of(4) });'})

    diff = project.json("generate", "money.ts::doubled", "--", "npx", "tsx", "main.ts")["diff"]

    assert "Money.of(4)" in diff


@pytest.mark.slow
def test_an_earlier_request_keeps_the_credentials_without_which_it_gives_no_id(project):
    app = """
        const app = require("express")();
        const notes = new Set();
        const token = require("node:crypto").randomBytes(16).toString("hex");
        app.post("/login", (_, response) => response.json({ token }));
        app.use(({ headers }, response, next) => {
          if (headers.authorization === `Bearer ${token}`) next();
          else response.status(401).json({});
        });
        app.post("/notes", (_, response) => {
          const id = require("node:crypto").randomUUID();
          notes.add(id);
          response.status(201).json({ id });
        });
        app.delete("/notes/:id", ({ params }, response) => response.sendStatus(notes.delete(params.id) ? 204 : 404));
        module.exports = app;
        """
    driver = """
        const server = own("app.js").listen(0, "127.0.0.1", async () => {
          const notes = `http://127.0.0.1:${server.address().port}/notes`;
          const { token } = await (await fetch(notes.replace("notes", "login"), { method: "POST" })).json();
          const send = (method, address) => fetch(address, { method, headers: { authorization: `Bearer ${token}` } });
          const { id } = await (await send("POST", notes)).json();
          await send("DELETE", `${notes}/${id}`), await send("DELETE", `${notes}/${id}`);
          server.close();
        });
        """

    carve(with_packages(project, "express").write({"app.js": app}), driver)

    assert missed(project, NODE_TEST, "app.js", ("notes.delete", "notes.has")) == []

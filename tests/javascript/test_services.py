"""From a server's requests to tests that send them."""

import pytest

from node_projects import carve, missed, skipped, titles, with_packages

_STORE = """
    class Store {
      #notes = [];
      add(text) {
        const note = { id: this.#notes.length + 1, text, at: new Date().toISOString() };
        this.#notes.push(note);
        return note;
      }
      find(id) {
        return this.#notes.find((note) => note.id === id);
      }
    }
    module.exports = { Store };
    """
_EXPRESS = """
    const express = require("express");
    const { randomUUID } = require("node:crypto");

    function createApp(store) {
      const [app, sessions] = [express(), new Set()];
      app.use(express.json(), express.urlencoded());
      app.post("/login", (request, response) => {
        if (request.body.password !== request.body.again) return response.status(401).json({ error: "no match" });
        const session = randomUUID();
        sessions.add(`session=${session}`);
        response.cookie("session", session).redirect("/");
      });
      app.post("/notes", async (request, response) => {
        if (!sessions.has(request.headers.cookie)) return response.sendStatus(403);
        await new Promise((resolve) => setImmediate(resolve));
        response.status(201).json(store.add(request.body.text.trim()));
      });
      app.get("/notes/:id", (request, response) => {
        const note = store.find(Number(request.params.id));
        if (!note) return response.status(404).json({ error: "no such note" });
        response.send(request.query.loud ? note.text.toUpperCase() : note.text);
      });
      return app;
    }
    module.exports = { createApp };
    """
_SEND = """
    async function use(server, work) {
      const base = `http://127.0.0.1:${server.address().port}`;
      await work((path, options) => fetch(base + path, { redirect: "manual", ...options }));
      server.close();
      server.closeAllConnections();
    }
    const json = (data, more) =>
      ({ method: "POST", body: JSON.stringify(data), headers: { "content-type": "application/json", ...more } });
    """
_VISITS = """
    const app = own("app.js").createApp(new (own("store.js").Store)());
    const server = app.listen(0, "127.0.0.1", () => use(server, async (send) => {
      const form = (again) => ({ method: "POST", body: new URLSearchParams({ password: "hunter2-Secret9", again }) });
      await send("/login", form("other"));
      await send("/notes", json({ text: "early" }));
      const cookie = (await send("/login", form("hunter2-Secret9"))).headers.get("set-cookie").split(";")[0];
      await send("/notes", json({ text: " buy tea " }, { cookie }));
      await Promise.all(["/notes/1", "/notes/1?loud=1", "/notes/7"].map((path) => send(path)));
    }));
    """


@pytest.mark.parametrize("runner", ["node:test", pytest.param("jest", marks=pytest.mark.slow)])
def test_the_requests_to_an_express_application_become_flows_and_tests(package, runner):
    with_packages(package, "express", *["jest"] * (runner == "jest"))
    package.write({"app.js": _EXPRESS, "store.js": _STORE})
    report = carve(package, _SEND + _VISITS)

    flows = [
        (f["label"], f["outcome"], f["calls"] > 0) for f in package.json("flows")["flows"] if f["kind"] == "request"
    ]
    assert len(flows) == 7 and {("POST /notes", "201", True), ("GET /notes/7", "404", True)} < set(flows)
    assert "GET /notes/:id returns 404 no such note" in titles(report)
    assert not any(b"hunter2" in file.read_bytes() for file in package.root.rglob("*") if file.is_file())
    command = ("node", "node_modules/jest/bin/jest.js") if runner == "jest" else ("node", "--test")
    breaks = (
        ("(201)", "(200)"),
        (".trim()", ""),
        ("toUpperCase", "toLowerCase"),
        ("(403)", "(401)"),
        ('("/")', '("/x")'),
    )
    assert missed(package.hand_over(), command, "app.js", *breaks) == []


@pytest.mark.slow
def test_an_exported_fastify_application_in_typescript_is_loaded_anew_for_each_test(package):
    with_packages(package, "fastify", "vitest", "typescript", "tsx", "@types/node", type="module")
    package.write(
        {
            "tsconfig.json": '{"compilerOptions": {"module": "nodenext", "target": "es2022", "types": ["node"]}}',
            "app.ts": """
                import Fastify from "fastify";
                export const app = Fastify();
                const names: string[] = [];
                app.post<{ Body: { name: string } }>("/names", async (request, reply) => {
                  if (names.includes(request.body.name)) return reply.code(409).send({ error: "taken" });
                  return { count: names.push(request.body.name), greeting: process.env.GREETING };
                });
                """,
        }
    )
    driver = f"""
        const {{ app }} = await import(`${{process.cwd()}}/app.ts`);
        await app.listen({{ port: 0, host: "127.0.0.1" }});
        {_SEND}
        await use(app.server, async (send) => {{
          for (const name of ["Ada", "Ada"]) await send("/names", json({{ name }}));
        }});
        """
    report = carve(package, driver, name="run.mjs", runner=("node", "--import", "tsx"), GREETING="hi")

    assert sorted(titles(report)) == ["POST /names", "POST /names returns 409 taken"]
    command = ("node", "node_modules/vitest/vitest.mjs", "run")
    assert missed(package.hand_over(), command, "app.ts", ("409", "400"), ("count:", "total:")) == []


@pytest.mark.slow
def test_an_application_that_no_test_can_get_at_is_said_to_be(package):
    with_packages(package, "express").write(
        {
            "server.js": f"""
                const app = require("express")();
                app.get("/", function home(request, response) {{ response.send("hi"); }});
                {_SEND}
                const server = app.listen(0, "127.0.0.1", () => use(server, (send) => send("/")));
                """
        }
    )
    report = package.json("generate", "--", "node", "server.js", status=1)

    assert "export it" in skipped(report)["home"]

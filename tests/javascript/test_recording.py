"""The ways in which a project's code comes to run."""

import json
import subprocess

import pytest

from node_projects import NODES, node_variables, with_packages
from node_suites import RUNNERS, Suite
from projects import REPOSITORY

_TYPED = """
    interface Rate { perDay: number }
    export function fee(days: number, { perDay }: Rate = { perDay: 50 }): number {
      if (days < 0) throw new RangeError("negative");
      return days * perDay;
    }
"""
_SHOWING = 'console.log(fee(3)); try { fee(-1); } catch (e) { console.log((e as Error).stack!.split("\\n")[1]); }\n'


def called(project):
    return sorted({(call["symbol"], call["args"][0][1]) for call in project.records("call")})


@pytest.mark.parametrize("node", NODES)
def test_an_npm_script_its_child_and_its_worker_are_recorded(package, node):
    main = """
        require("./fees.js").fee(1);
        require("node:child_process").execFileSync(process.execPath, ["-e", "require('./fees.js').fee(2)"]);
        new (require("node:worker_threads").Worker)("require('./fees.js').fee(3)", { eval: true });
    """
    with_packages(package, scripts={"start": "node main.js"})
    package.write({"fees.js": "exports.fee = (days) => days * 50;", "main.js": main})

    package.testcarve("record", "--", "npm", "start", **node_variables(node))

    assert called(package) == [("fees.js::fee", days) for days in (1, 2, 3)]
    assert package.json("flows")["flows"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("node", "kind", "command"),
    [
        (None, "module", "node_modules/.bin/tsx"),
        (None, "commonjs", "node_modules/.bin/tsx"),
        ("24", "module", "node_modules/.bin/tsx"),
        (None, "commonjs", "node_modules/.bin/ts-node"),
        ("22", "module", "node"),
        ("24", "module", "node"),
    ],
)
def test_typescript_is_recorded_as_it_was_written(project, node, kind, command):
    with_packages(project, "tsx", "ts-node", "typescript", type=kind)
    suffix = ".ts" * (command == "node")
    project.write({"fees.ts": _TYPED, "main.ts": f'import {{ fee }} from "./fees{suffix}";\n{_SHOWING}'})
    project.write({"tsconfig.json": '{"compilerOptions": {"strict": true, "target": "es2022", "types": []}}'})

    recorded = project.testcarve("record", "--", command, "main.ts", **node_variables(node))

    assert recorded.stdout == project.run(command, "main.ts", **node_variables(node)).stdout
    assert called(project) == [("fees.ts::fee", -1), ("fees.ts::fee", 3)]


@pytest.mark.slow
@pytest.mark.parametrize("runner", RUNNERS)
def test_a_run_of_the_projects_tests_is_recorded_with_a_flow_for_each(package, runner):
    suite = Suite(package, runner).source("fees.js", "fee", "const fee = (days) => days * 50;")
    text = """
        use("fee", "../fees.js")
        describe("fees", () => it("charges", () => assert.equal(fee(3), 150)));
        it("waits", async () => assert.equal(fee(await 0), 0));
        """
    suite.tests("test/fees.test.js", text)

    package.testcarve("record", "--", "npm", "test")

    assert called(package) == [("fees.js::fee", 0), ("fees.js::fee", 3)]
    flows = {
        (each["kind"], each["label"].replace("fees charges", "fees::charges"))
        for each in package.json("flows")["flows"]
    }
    assert flows == {("test", "test/fees.test.js::fees::charges"), ("test", "test/fees.test.js::waits")}


def test_the_redactor_finds_what_the_shared_vectors_list():
    script = """
        const { Redactor } = require("./node/dist/redactor.cjs");
        const vectors = require("./redaction/vectors.json");
        const fresh = () => new Redactor("salt");
        const wrong = vectors.secrets.filter(({ name, keeps, ...parts }) => {
          const [before, secret, after] = [parts.before, parts.secret, parts.after].map((each) => each.join(""));
          const [redactor, text] = [fresh(), before + secret + after];
          const [found, result] = [redactor.secretsIn(text, name ?? undefined), redactor.text(text, name ?? undefined)];
          const isShaped = result.startsWith(before + keeps) && result.endsWith(after) && result.length === text.length;
          const isStable = redactor.text(result, name ?? undefined) === result;
          return found.join() !== secret || result.includes(secret) || !isShaped || !isStable;
        }).map(({ about }) => about);
        const hasSecretResult = (name) => fresh().isSecretName(fresh().nameOfResult(name));
        wrong.push(
          ...vectors.clean.filter(({ name, text }) => fresh().text(text.join(""), name ?? undefined) !== text.join("")),
          ...vectors.secret_names.filter((name) => !fresh().isSecretName(name)),
          ...vectors.other_names.filter((name) => fresh().isSecretName(name)),
          ...vectors.functions_with_secret_result.filter((name) => !hasSecretResult(name)),
          ...vectors.other_functions.filter(hasSecretResult),
        );
        console.log(JSON.stringify({ wrong, tried: vectors.secrets.length }));
    """
    done = subprocess.run(["node", "-e", script], cwd=REPOSITORY / "runtimes", capture_output=True, check=True)

    assert json.loads(done.stdout)["wrong"] == []
    assert json.loads(done.stdout)["tried"] > 50


def test_doctor_asks_nothing_of_python_in_a_node_project(package):
    findings = package.write({"app.js": ""}).json("doctor")["findings"]

    assert "with node:test; 1 JavaScript" in next(each["detail"] for each in findings if each["topic"] == "Node")
    assert "interpreter" not in [each["topic"] for each in findings]
    package.write({"package.json": '{"devDependencies": {"jest": "29"}}'})
    assert "run `npm install`" in package.testcarve("doctor", status=2).stdout


def test_a_package_json_that_node_refuses_is_not_blamed_on_the_variables(package):
    package.write({"package.json": '{"name": "fees",}', "app.js": "function main() {}\nmain();"})

    assert "package.json is broken" in package.testcarve("record", "--", "node", "app.js", status=1).stderr

"""TypeScript that runs as a compiler's output."""

import json

import pytest

from node_projects import carve, missed, titles, with_packages

pytestmark = pytest.mark.slow

_FEES = """
    export enum Tier { Plain, Gold }

    export class Fees {
      constructor(private readonly rate: number) {}

      of(days: number, tier: Tier): number {
        return tier === Tier.Gold ? 0 : days * this.rate;
      }
    }
    """
_OWN_TEST = 'import { it } from "vitest";\nimport { Tier } from "@/fees";\nit("loads", () => void Tier);\n'


@pytest.mark.parametrize(("module", "maps"), [("commonjs", "sourceMap"), ("es2022", "inlineSourceMap")])
def test_its_source_gets_the_tests_under_the_alias_that_other_tests_use(package, module, maps):
    with_packages(package, "typescript", "vitest", type="module" if module == "es2022" else "commonjs")
    options = {"module": module, maps: True, "target": "es2022", "outDir": "dist", "paths": {"@/*": ["./src/*"]}}
    options |= {"moduleResolution": "bundler" if module == "es2022" else "node", "skipLibCheck": True, "types": []}
    package.write(
        {
            ".gitignore": "node_modules\ndist\n",
            "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
            "vitest.config.mjs": 'export default { resolve: { alias: { "@": `${process.cwd()}/src` } } };',
            "src/fees.ts": _FEES,
            "tests/own.test.ts": _OWN_TEST,
        }
    )
    package.run("node", "node_modules/typescript/bin/tsc")
    driver = "const { Fees } = await import(`${process.cwd()}/dist/fees.js`); [0, 1].map((n) => new Fees(5).of(3, n));"

    report = carve(package, driver, name="run.mjs")

    assert {test["symbol"] for test in report["tests"]} >= {"src/fees.ts::Fees.of"}, titles(report)
    assert 'from "@/fees"' in package.read("tests/fees.test.ts")
    assert "Tier.Gold" in report["diff"]
    command = ("node", "node_modules/vitest/vitest.mjs", "run")
    assert missed(package.hand_over(), command, "src/fees.ts", ("? 0", "? 1"), ("days *", "days +")) == []

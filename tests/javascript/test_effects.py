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

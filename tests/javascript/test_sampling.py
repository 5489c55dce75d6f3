"""Which calls are kept of a run that is too long to keep whole."""

import pytest

from node_projects import NODES, node_variables

_LABELS = """
    exports.spin = (n) => n + 1;
    exports.label = (n) => `no. ${n}`;
"""


def test_a_long_run_is_sampled_counted_and_keeps_its_rare_branch(package):
    source = """
        function rounded(n) { return n % 99991 === 0 ? -1 : n * 2; }
        exports.price = (n) => rounded(n + 1);
    """
    package.write(
        {
            "prices.js": source,
            "app.js": "const { price } = require('./prices');\nfor (let n = 0; n < 150000; n++) price(n);",
        }
    )

    recorded = package.json("record", "--", "node", "app.js")

    assert (recorded["calls"], recorded["calls_exact"]) == (300_000, True)
    assert recorded["calls_kept"] < 500
    assert "price(99990)" in package.json("generate")["diff"]


def test_a_call_from_outside_is_told_from_the_inner_ones_that_sampling_has_left_out(package):
    source = """
        exports.inner = (n) => n + 1;
        exports.outer = (n) => { if (n === 150) throw new Error('once'); return exports.inner(n); };
    """
    driver = """
        const { inner, outer } = require(process.cwd() + '/lib');
        for (let n = 0; n < 160; n++) try { outer(n); } catch {}
        inner(1000);
    """
    package.write({"lib.js": source, "../outside/run.cjs": driver}).testcarve(
        "record", "--", "node", "../outside/run.cjs"
    )

    inner = [call for call in package.records("call") if call["symbol"].endswith("inner")]

    assert len(inner) < 150
    assert [call["args"] for call in inner if call["outermost"]] == [[["n", 1000]]]


@pytest.mark.slow
def test_a_rare_branch_whose_call_came_too_late_is_waited_for_in_the_next_recording(package):
    source = "exports.drain = (queue) => { const size = queue.splice(0)[0]; return size === 4000 ? 'rare' : size; };"
    driver = "const { drain } = require('./queue');\nfor (let n = 0; n < 5000; n++) drain([n]);"
    package.write({"queue.js": source, "app.js": driver})

    first, second = (package.json("generate", "--", "node", "app.js") for _ in range(2))

    assert first["lost_branches"]
    assert "drain([4000])" not in first["diff"]
    assert "[4000]" in second["diff"]
    assert len(package.records("call")) < 400


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize(
    ("name", "loading"),
    [("app.js", 'const lib = require("./lib.js");'), ("app.mjs", 'import lib from "./lib.js";')],
)
def test_the_top_level_of_the_entry_script_is_no_caller(package, name, loading, node):
    script = "for (let n = 0; n < 200; n++) lib.spin(n);\nfor (let n = 0; n < 200; n++) lib.label(n);"
    package.write({"lib.js": _LABELS, name: f"{loading}\n{script}"})

    package.testcarve("record", "--", "node", name, **node_variables(node))

    assert {call["outermost"] for call in package.records("call") if call["symbol"].endswith("label")} == {True}


def test_what_the_scripts_functions_call_is_kept_as_if_it_came_from_outside(package):
    busy = "\n".join(f"exports.busy{number} = (n) => n + {number};" for number in range(12))
    script = """
        const [lib, busy] = [require("./lib.js"), require("./busy.js")];
        function main() {
          for (const each of Object.values(busy)) for (let n = 0; n < 100; n++) each(n);
          for (let n = 0; n < 20; n++) lib.label(n);
        }
        main();
    """
    package.write({"lib.js": _LABELS, "busy.js": busy, "app.js": script}).testcarve("record", "--", "node", "app.js")

    calls = package.records("call")

    assert sum("busy" in call["symbol"] for call in calls) < 1200
    assert [call["args"][0][1] for call in calls if call["symbol"].endswith("label")] == list(range(20))


def test_a_helper_that_first_runs_deep_in_an_unrecorded_call_is_tested_through_that_call(package):
    source = """
        const shout = (word) => word.replace(/!$/, (mark) => mark.repeat(3));
        const line = (text) => text.split(" ").map((word) => shout(word)).join(" ");
        const paragraph = (text) => text.split(",").map((each) => line(each)).join(",");
        const page = (text) => text.split(";").map((each) => paragraph(each)).join(";");
        exports.format = (text) => page(text);
    """
    script = """
        const { format } = require("./text.js");
        for (let n = 0; n < 400; n++) format(n === 399 ? "stop!" : `go ${n}`);
    """
    package.write({"text.js": source, "app.js": script})

    generated = package.json("generate", "--", "node", "app.js")

    assert 'format("stop!"), "stop!!!"' in generated["diff"]
    assert generated["untested_branches"] == []

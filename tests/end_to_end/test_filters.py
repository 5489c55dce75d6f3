"""Which calls `generate` uses."""

import pytest

import shop


def symbols(report):
    return {test["symbol"].partition("::")[2] for test in report["tests"]}


@pytest.mark.slow
def test_each_form_of_target(recorded):
    assert symbols(recorded.json("generate", "shop/prices.py")) == {"discount", "label"}
    assert symbols(recorded.json("generate", "shop/prices.py::label")) == {"label"}
    assert symbols(recorded.json("generate", "shop/prices.py:4")) == {"discount"}
    assert {f["symbol"] for f in recorded.json("generate", "shop/cart.py::Cart.total")["functions"]} == {
        "shop/cart.py::Cart.total"
    }


@pytest.mark.slow
def test_a_target_is_from_the_working_directory(recorded):
    recorded.root /= "shop"

    report = recorded.json("generate", "prices.py::label")

    assert "tests/test_prices.py" in report["files"]


@pytest.mark.slow
def test_only_successful_or_only_failing_calls(recorded):
    failing = recorded.json("generate", "--only-failing")["tests"]
    successful = recorded.json("generate", "--only-successful")["tests"]

    assert [test["inputs"] for test in failing] == ["total=-1"]
    assert len(successful) > 3
    assert "total=-1" not in [test["inputs"] for test in successful]


@pytest.mark.slow
def test_one_flow(recorded):
    recorded.write({"other.py": "from shop.prices import label\nlabel('grace')\n"})
    recorded.testcarve("record", "--", "python", "other.py")
    (flow,) = [flow["id"] for flow in recorded.json("flows")["flows"] if flow["label"] == "other.py"]

    report = recorded.json("generate", "--flow", flow)

    assert [test["inputs"] for test in report["tests"]] == ["name='grace'"]
    assert flow in recorded.testcarve("flows").stdout


@pytest.mark.slow
def test_all_keeps_every_distinct_call(project):
    driver = "from shop.prices import label\nfor n in [*range(30), 0, 1]:\n    label(f' item {n}')\n"
    project.write(shop.files() | {"run.py": driver}).testcarve("record", "--", "python", "run.py")

    assert len(project.json("generate")["tests"]) == 1
    assert len(project.json("generate", "--all", "--apply")["tests"]) == 30
    assert "30 passed" in project.pytest().stdout


@pytest.mark.slow
def test_changed_code_gets_no_test_from_its_old_recording(recorded):
    with recorded.edited("shop/prices.py", "* 90", "* 80"):
        report = recorded.json("generate")

    assert "discount" not in symbols(report)
    assert "label" in symbols(report)
    assert any("shop/prices.py::discount changed after being recorded" in notice for notice in report["notices"])


@pytest.mark.slow
def test_a_damaged_trace_is_reported_and_the_rest_is_used(recorded):
    (trace,) = [path for path in recorded.root.glob(".testcarve/traces/*/*.jsonl") if "counts" not in path.name]
    lines = trace.read_bytes().splitlines(keepends=True)
    trace.write_bytes(b"".join(line[:40] + b"\xff\n" if b"Cart.total" in line else line for line in lines) + b'{"r":')

    report = recorded.json("generate")

    assert {"discount", "label"} <= symbols(report)
    assert any("damaged" in notice for notice in report["notices"])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["shop/nothing.py"], 2, "shop/nothing.py does not exist"),
        (["python3", "app.py"], 2, "a command goes after --"),
        ([".."], 2, "outside the project"),
        (["shop/prices.py::nothing"], 1, "no current recording has a call in shop/prices.py::nothing"),
        (["--flow", "nothing"], 2, "there is no flow nothing"),
        (["--only-failing", "--only-successful"], 2, "choose one"),
        (["--into", "shop/prices.py"], 2, "is no test file"),
        (["--into", "../outside/test_x.py"], 2, "outside the project"),
        (["--like", "tests/test_nothing.py"], 2, "is no file"),
        (["--nonsense"], 2, "--nonsense"),
        (["--", "no-such-program"], 2, "cannot run no-such-program"),
        (["--", "python", "-c", "pass"], 3, "no calls recorded"),
    ],
)
def test_a_wrong_request_says_why(recorded, arguments, status, message):
    assert message in recorded.json("generate", "--apply", *arguments, status=status)["error"]["message"]
    assert not (recorded.root / "tests").exists()


def test_with_no_recording_it_says_how_to_make_one(project):
    assert "testcarve record -- CMD" in project.write(shop.files()).testcarve("generate", status=1).stderr


def test_bad_settings_stop_it_before_the_program_runs(project):
    project.write(shop.files() | {"testcarve.toml": "[generate]\nmax_fault = 3\n"})

    done = project.testcarve("generate", "--", "python", "app.py", status=2)

    assert done.stdout == ""
    assert "testcarve.toml" in done.stderr
    assert "max_faults" in done.stderr


def test_a_run_with_nothing_to_assert_is_no_success(project):
    project.write({"idle.py": "def rest():\n    pass\n", "run.py": "import idle\nidle.rest()\n"})

    shown = project.testcarve("generate", "--apply", "--", "python", "run.py", status=1).stdout

    assert "idle.py::rest: " in shown
    assert "no test could be made" in shown

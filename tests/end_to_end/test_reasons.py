"""What `generate` says of a function that gets no new test is true."""

import pytest


def outcomes(report):
    return {function["symbol"].partition("::")[2]: function for function in report["functions"]}


@pytest.mark.slow
def test_a_function_is_not_blamed_for_an_unrelated_call_before_it(project):
    source = f"""
        from pathlib import Path

        def audit():
            with open({str(project.outside / "audit.log")!r}, "a") as log:
                return log.write("seen")

        def data_file():
            return Path(__file__).parent / "data.json"

        def double(number):
            return number * 2
        """

    report = project.write({"jobs.py": source}).carve("from jobs import *\naudit()\ndata_file()\ndouble(2)\n")

    assert "audit.log" in outcomes(report)["audit"]["reason"]
    assert "holds the project's own path" in outcomes(report)["data_file"]["reason"]


@pytest.mark.slow
def test_after_a_change_it_points_to_update_and_forgets_a_removed_function(project):
    source = "def _fee(x):\n    return x * 2\n\ndef total(x):\n    return _fee(x) + 1\n"
    project.write({"bill.py": source}).carve("import bill\nbill.total(3)\n")
    project.write({"bill.py": source.replace("_fee", "_charge").replace("* 2", "* 3")})
    project.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(project.root))

    report = project.json("generate", status=None)

    assert outcomes(report)["total"]["reason"] == "its earlier test fails; see `testcarve update`"
    assert not any("_fee" in notice for notice in report["notices"])


@pytest.mark.slow
def test_an_earlier_test_is_proven_even_if_its_recording_is_outdated(project):
    source = """
        def rate():
            return 1 + 1

        def total(x):
            return x * rate()

        def other(x):
            return -x
        """
    project.write({"bill.py": source}).carve("import bill\nbill.total(3)\nbill.other(1)\n")

    with project.edited("bill.py", "1 + 1", "2"):
        report = project.json("generate")

    assert outcomes(report)["total"]["protected"]


@pytest.mark.slow
def test_a_module_that_never_finishes_loading_does_not_hold_up_the_others(project):
    polling = """
        import os, time
        from fees import fee

        def tick():
            return fee(3)

        while True:
            try:
                tick()
                time.sleep(0.01)
            except Exception:
                pass
            if os.path.exists("../outside"):
                break
    """
    project.write({"fees.py": "def fee(days):\n    return days * 50\n", "polling.py": polling})
    project.write({"testcarve.toml": "[generate]\ntimeout = 3\n", "../outside/run.py": "import polling"})
    project.testcarve("record", "--", "python", "../outside/run.py", PYTHONPATH=str(project.root))

    found = outcomes(project.json("generate"))

    assert found["fee"]["status"] == "tested"
    assert found["tick"]["reason"].startswith("importing it takes more than 10 s")

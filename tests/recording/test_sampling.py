"""What is kept of a long run, and the settings that bound it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from recording.comparing import calls_of, counts, results_of
from testcarve.record.reading import read_evidence

SHIPPING = """
    import sys

    def postage(grams):
        if grams > 30_000:
            return 9900
        return 490 + 10_000 // grams

    def quote(grams):
        return postage(grams)

    def main(calls):
        for n in range(calls):
            quote(1 + n % 999)
        quote(31_000)
        try:
            quote(0)
        except ZeroDivisionError:
            pass

    main(int(sys.argv[1]))
    """
DOUBLE = "def double(n):\n    return 2 * n\n"


def counting_up_to(calls):
    return {"TESTCARVE_RECORD_MAX_COUNTED_CALLS": str(calls)}


def trace_size(project, recording):
    return sum(file.stat().st_size for file in (project.root / ".testcarve" / "traces" / recording).iterdir())


def test_a_rare_branch_and_a_rare_error_are_caught_after_a_million_calls(each_project):
    each_project.write({"app.py": SHIPPING})

    recorded = each_project.json("record", "--", "python", "app.py", "1000000")

    for name in ("postage", "quote"):
        calls = {call["args"][0][1]: call for call in calls_of(each_project, name)}
        assert calls[31_000]["novel"] == ["app.py::postage@1"]
        assert calls[0]["raised"]["type"] == "builtins:ZeroDivisionError"
    assert (recorded["calls_exact"], recorded["functions"], recorded["processes"]) == (False, 3, 1)
    assert 1_000_000 <= recorded["calls"] < 1_100_000
    assert recorded["calls_kept"] == len(each_project.records("call")) < 2000


def test_every_call_is_counted_up_to_the_limit(each_project):
    each_project.write({"app.py": SHIPPING})

    recorded = each_project.json("record", "--", "python", "app.py", "1000000", **counting_up_to(3_000_000))

    assert counts(each_project) == {"main": 1, "quote": 1_000_002, "postage": 1_000_002}
    assert (recorded["calls"], recorded["calls_exact"]) == (2_000_005, True)


@pytest.mark.slow
def test_counts_beyond_the_limit_are_shown_as_lower_bounds(project):
    project.write({"app.py": SHIPPING.replace("main(int(sys.argv[1]))", "__name__ == '__main__' and main(50_000)")})

    done = project.testcarve("record", "--", "python", "app.py", **counting_up_to(1))

    assert "recorded   at least " in done.stderr
    functions = {each["symbol"]: each for each in project.json("generate", "app.py::postage")["functions"]}
    assert 10_000 < functions["app.py::postage"]["calls"] < 50_000
    assert not functions["app.py::postage"]["calls_exact"]
    evidence = read_evidence(project.root, (project.root / ".testcarve" / "traces").iterdir())
    assert evidence.undercounted == {"app.py::postage", "app.py::quote"}


def test_each_rare_call_is_caught_after_counting_has_stopped(each_project):
    app = """
        def grade(n):
            return "a" if n == -1 else "b" if n == -2 else "c"

        def grader():
            def grade(n):
                return "a" if n == -1 else "b" if n == -2 else "c"
            return grade

        half = lambda n: n // 2
        for n in range(40_000):
            grade(n), grader()(n), half(n)
        old = grader()
        print(grade(-1), grade(-2), old(-1), old(-2), half(9))
        """
    each_project.write({"app.py": app})

    done = each_project.testcarve("record", "--", "python", "app.py", **counting_up_to(1))

    assert done.stdout == "a b a b 4\n"
    assert len(each_project.records("counts")[-1]["at_least"]) == 4
    for name in ("grade", "grader.grade"):
        assert [call["args"][0][1] for call in calls_of(each_project, name)][-2:] == [-1, -2]


def test_a_forked_child_counts_its_own_calls(project):
    app = """
        import os

        def double(n):
            return 2 * n

        sum(map(double, range(50_000)))
        if os.fork():
            os.wait()
        else:
            sum(map(double, range(5000)))
        """
    project.write({"app.py": app}).testcarve("record", "--", "python", "app.py", **counting_up_to(1))

    (child,) = [record for record in project.records("counts") if not record["at_least"]]
    assert child["calls"] == {"app.py::double": 5000}


def test_the_trace_does_not_grow_with_the_run(each_project):
    each_project.write({"app.py": SHIPPING})

    short, long = (each_project.json("record", "--", "python", "app.py", calls) for calls in ("100000", "1000000"))

    assert short["calls_kept"] == long["calls_kept"]
    assert trace_size(each_project, long["recording"]) < 1.01 * trace_size(each_project, short["recording"])


def test_a_short_run_is_recorded_whole(project):
    recorded = project.write({"app.py": SHIPPING}).json("record", "--", "python", "app.py", "300")

    assert recorded["calls_kept"] == recorded["calls"] == 605


def test_a_busy_closure_and_a_busy_method_keep_counting(each_project):
    app = """
        class Base:
            def size(self): return 1

        class Box(Base):
            __extra = 2
            def size(self): return super().size() + self.__extra

        def scaler(factor):
            def scale(n): return n * factor if n >= 0 else None
            return scale

        double = scaler(2)
        print(sum(double(Box().size()) + scaler(1)(1) for _ in range(50_000)), double(-1))
        """
    assert each_project.write({"app.py": app}).testcarve("record", "--", "python", "app.py").stdout == "350000 None\n"

    assert counts(each_project) == {"Base.size": 50_000, "Box.size": 50_000, "scaler": 50_001, "scaler.scale": 100_001}
    assert [["n", -1]] in [call["args"] for call in calls_of(each_project, "scaler.scale")]


def test_the_limit_on_events(project):
    project.write({"app.py": SHIPPING})

    recorded = project.json("record", "--", "python", "app.py", "300", TESTCARVE_RECORD_MAX_EVENTS="20")

    assert 20 <= recorded["calls_kept"] <= 23  # those that were running are finished
    assert recorded["calls"] == 605
    assert "record.max_events" in recorded["notices"][0]


def test_the_limit_on_size(project):
    project.write({"app.py": DOUBLE + "for n in range(500): double(f'{n} ' * 5000)"})

    recorded = project.json("record", "--", "python", "app.py", TESTCARVE_RECORD_MAX_MEGABYTES="1")

    assert trace_size(project, recorded["recording"]) < 1.1 * 2**20
    assert "record.max_megabytes" in recorded["notices"][0]


def test_recordings_add_up_until_they_are_too_old(project):
    project.write({"app.py": DOUBLE + "import sys; double(sys.argv[1])"})
    first = project.json("record", "--", "python", "app.py", "a")["recording"]
    project.testcarve("record", "--", "python", "app.py", "b")
    assert results_of(project, "double") == ["aa", "bb"]
    with closing(sqlite3.connect(project.root / ".testcarve" / "store.sqlite")) as database, database:
        database.execute("UPDATE recordings SET started = started - 31 * 86400 WHERE id = ?", [first])

    project.testcarve("record", "--", "python", "app.py", "c")

    assert results_of(project, "double") == ["bb", "cc"]


def test_a_recording_of_changed_code_is_not_trusted(project):
    project.write({"app.py": DOUBLE + "double(1)"}).testcarve("record", "--", "python", "app.py")

    with project.edited("app.py", "2 * n", "3 * n"):
        assert project.json("flows")["flows"] == []
        project.testcarve("record", "--", "python", "app.py")

    assert results_of(project, "double") == [2, 3]


def test_a_damaged_cache_is_rebuilt(project):
    project.write({"app.py": DOUBLE + "double(1)"}).testcarve("record", "--", "python", "app.py")
    for file in (project.root / ".testcarve" / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:-40])

    assert project.json("record", "--", "python", "app.py")["calls"] == 1


@pytest.mark.parametrize(
    ("setting", "paths"),
    [
        ("", {"shop/cart.py", "shop/cart_pb2.py", "tools.py"}),
        ('include = ["shop/"]', {"shop/cart.py", "shop/cart_pb2.py"}),
        ('exclude = ["*_pb2.py"]', {"shop/cart.py", "tools.py"}),
        ('exclude = ["shop/", "!tests/support.py"]', {"tests/support.py", "tools.py"}),
    ],
)
def test_include_and_exclude(project, setting, paths):
    modules = ["shop.cart", "shop.cart_pb2", "tools", "tests.support", "shop.test_cart", "shop.cart_test", "setup"]
    project.write({f"{module.replace('.', '/')}.py": DOUBLE + "double(1)" for module in modules})
    project.write({"testcarve.toml": f"[record]\n{setting}"})

    project.testcarve("record", "--", "python", "-c", f"import {', '.join(modules)}")

    assert {call["symbol"].partition("::")[0] for call in project.records("call")} == paths


@pytest.mark.parametrize(
    ("command", "variables", "reason"),
    [
        (["python", "-I", "app.py"], {}, "no Python process loaded the recorder"),
        (["env", "-i", "python", "app.py"], {}, "containers"),
        (["../outside/tox"], {}, "pass_env = PYTHONPATH, TESTCARVE_*"),
        (["python", "../outside/other.py"], {}, "../outside/other.py loaded no file of the project"),
        (["python", "idle.py"], {}, "idle.py ran, but no function in it was called"),
        (["python", "app.py"], {"TESTCARVE_RECORD_INCLUDE": "lib/"}, "leave no source"),
        (["env", "-u", "TESTCARVE_RECORDING_SALT", "python", "app.py"], {}, "TESTCARVE_RECORDING_SALT"),
    ],
)
def test_an_empty_recording_says_why(project, command, variables, reason):
    project.write({"app.py": DOUBLE + "double(1)", "idle.py": DOUBLE, "../outside/other.py": DOUBLE + "double(1)"})
    project.write({"../outside/tox": f"#!/bin/sh\nenv -i '{project.python}' app.py"})
    (project.outside / "tox").chmod(0o755)

    done = project.testcarve("record", "--", *command, status=3, **variables)

    assert reason in done.stderr
    assert not list((project.root / ".testcarve" / "traces").iterdir())


@pytest.mark.parametrize(
    ("files", "command", "reason"),
    [
        (["package.json", "index.js"], ["true"], "no Node process loaded"),
        (["package.json", "index.js", "release.py"], ["env", "-i", "true", "node"], "no Node process loaded"),
        (["index.js"], ["true", "node"], "has no package.json"),
        ([], ["true"], "has no source to record"),
    ],
)
def test_an_empty_recording_blames_no_python_that_was_not_meant(project, files, command, reason):
    project.write(dict.fromkeys(["ChangeLog", *files], "{}"))

    said = project.testcarve("record", "--", *command, status=3).stderr

    assert reason in said and "Python" not in said


def test_heavy_use_inside_the_project_does_not_hide_a_later_call_from_outside(project):
    library = """
        def weigh(words):
            return [len(word) for word in words]

        def inner(words):
            return weigh(words)

        def survey(rounds):
            for n in range(rounds):
                inner([str(n)] * 300)
        """
    project.write({"library.py": library, "app.py": "import library\nlibrary.survey(190)\nlibrary.weigh(['last'])\n"})

    project.testcarve("record", "--", "python", "app.py")

    kept = calls_of(project, "weigh")
    assert len(kept) < 100
    assert kept[-1]["args"][0][1]["items"] == ["last"]


def test_twins_from_an_earlier_run_still_catch_a_branch_that_it_took(each_project):
    app = SHIPPING.replace(
        "for n in range(calls):", "for n in range(calls if len(sys.argv) < 3 else quote(31_000) * 9):"
    )
    each_project.write({"app.py": app}).testcarve("record", "--", "python", "app.py", "0", "early")
    shutil.rmtree(each_project.root / ".testcarve" / "traces")

    for _ in range(2):
        each_project.testcarve("record", "--", "python", "app.py", "90000")

    assert [call["args"][0][1] for call in calls_of(each_project, "postage")].count(31_000) == 2
    assert each_project.records("counts")[-1]["calls"]["app.py::postage"] == 90_002


def test_a_running_call_is_recorded_late_once_and_gains_each_new_branch(project):
    app = """
        def sort(kinds):
            found = []
            for kind in kinds:
                if kind == "a":
                    found.append(1)
                if kind == "b":
                    found.append(2)
            return found

        for n in range(20_000):
            sort([str(n)])
        sort(["a", "b"])
        """
    project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    evidence = read_evidence(project.root, (project.root / ".testcarve" / "traces").iterdir())

    (late,) = [call for call in evidence.processes[0].calls.values() if call.quality == "late"]
    branches = evidence.symbols["app.py::sort"].branches
    assert [branches[int(branch.rpartition("@")[2])].line for branch in late.novel] == [4, 6]


def test_deep_calls_show_that_a_bulky_object_changed_without_spelling_it_out(project):
    app = """
        class Ledger:
            def __init__(self):
                self.accounts = {f"account {n}": [n, n + 1, n + 2] for n in range(100)}
                self.entries = []
                self.total = 0

            def post(self, amount):
                self.entries.append(amount)

        def book(ledger):
            for n in range(20):
                ledger.post(n)

        def main():
            book(Ledger())

        main()
        """
    project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    first, *_, last = calls_of(project, "Ledger.post")
    before, after = dict(last["receiver"]["fields"]), dict(last["receiver_after"]["fields"])
    assert dict(first["receiver"]["fields"])["accounts"]["t"] == "table"
    assert before["accounts"] == {"t": "cut", "reason": "too big", "size": 100}
    assert (before["entries"]["size"], after["entries"]["size"], after["total"]) == (19, 20, 0)


def test_threads_that_share_a_twin_lose_no_count(each_project):
    app = """
        import sys, threading

        def double(n):
            return 2 * n

        sys.setswitchinterval(1e-6)
        for n in range(20_000):
            double(n)
        threads = [threading.Thread(target=list, args=[map(double, range(200_000))]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        """
    each_project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    assert counts(each_project) == {"double": 820_000}


def test_the_second_object_of_a_class_is_recorded_late_in_a_run(project):
    app = """
        class Shelf:
            def __init__(self, items):
                self.items = items

        def stock(size):
            return Shelf(list(range(size)))

        def total(numbers):
            return sum(numbers)

        def main():
            for n in range(2000):
                total([n] * 100)
            stock(200), stock(300)

        main()
        """
    project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    assert len(calls_of(project, "Shelf.__init__")) == 2

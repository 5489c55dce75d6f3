"""Recording beside tools that measure, debug, ship or rewrite code."""

import json
import os
from textwrap import dedent

import pytest

from debug_client import debugging
from interpreters import OWN, environment
from projects import Project
from recording.comparing import assert_unchanged, calls_of, results_of
from recording.random_programs import module
from recording.test_equivalence import EXERCISE

PRICES = """
    def net(price):
        tax = abs(price) // 5
        return price - tax

    def total(prices):
        result = 0
        for price in prices:
            if price > 0 and net(price):
                result += price
        return result

    print(total([10]))
    """


@pytest.mark.parametrize("core", ["ctrace", "sysmon"])
@pytest.mark.slow
def test_coverage_reports_the_same(each_project, core):
    each_project.write({"sample.py": module(2, 24).encode(), "prices.py": PRICES})
    driver = f"import runpy, prices\nrunpy.run_path({EXERCISE!r}, run_name='__main__')"
    each_project.write({"../outside/run.py": driver})
    # From 3.14, coverage.py guesses from the bytecode where a statement that raised was heading.
    way = "calm" if each_project.run("python", "-V").stdout.split()[1] >= "3.14" else "plain"
    script = (
        f"python -m coverage run --branch --source=. ../outside/run.py sample.py 0 {way} >/dev/null 2>&1"
        " && python -m coverage json -q -o -"
    )
    variables = {"COVERAGE_CORE": core, "PYTHONPATH": str(each_project.root)}

    bare = each_project.run("sh", "-c", script, **variables)
    recorded = each_project.testcarve("record", "--", "sh", "-c", script, **variables)

    for name, expected in json.loads(bare.stdout)["files"].items():
        found = json.loads(recorded.stdout)["files"][name]
        assert found["missing_lines"] == expected["missing_lines"]
        assert found["missing_branches"] == expected["missing_branches"]
        assert found == expected
    assert results_of(each_project, "total") == [10]


def test_a_script_under_coverage_is_recorded(each_project):
    assert_unchanged(each_project.write({"app.py": PRICES}), "python", "-m", "coverage", "run", "app.py")
    assert results_of(each_project, "total") == [10]


def test_pdb_takes_the_same_steps(each_project):
    commands = ["break total", "continue", "step", "step", "step", "step", "step", "p price", "price = 50"]
    commands += ["step"] * 3 + ["next", "return", "p result", "continue", "quit"]
    each_project.write({"app.py": PRICES, "commands": "\n".join(commands)})

    assert "-> tax = " in assert_unchanged(each_project, "sh", "-c", "python -m pdb app.py <commands")

    assert results_of(each_project, "net") == [48]


def test_debugpy_stops_and_steps(each_project):
    each_project.write({"app.py": PRICES})

    with debugging(each_project, "app.py", line=8) as client:
        stops = [client.stop()]
        for step in ("stepIn", "next", "stepOut", "next"):
            stops.append(client.stop(after=step))

    assert [stop[:2] for stop in stops] == [("total", 8), ("net", 2), ("net", 3), ("total", 8), ("total", 9)]
    assert stops[2][2] == {"price": "10", "tax": "2"}
    assert results_of(each_project, "total") == [10]


def test_cprofile_counts_the_same_calls(each_project):
    report = "import pstats\nprint(sorted((k, v[0]) for k, v in pstats.Stats('out').stats.items() if k[0] == 'app.py'))"
    each_project.write({"report.py": report})
    script = "python -m cProfile -o out app.py && python report.py"

    assert "'net'), 1)" in assert_unchanged(each_project.write({"app.py": PRICES}), "sh", "-c", script)

    assert results_of(each_project, "total") == [10]


@pytest.mark.parametrize("warm_up", [1, 30_000])
def test_cloudpickle_ships_a_function_to_a_process_without_the_recorder(each_project, warm_up):
    app = f"""
        import cloudpickle, pathlib

        def words(text):
            try:
                yield from sorted(text.split(), key=lambda word: len(word) or 0)
            except AttributeError:
                yield (yield 1 / text)

        for _ in range({warm_up}):
            list(words("a b"))
        pathlib.Path("shipped").write_bytes(cloudpickle.dumps(words))
        """
    use = "import pickle; f = pickle.load(open('shipped', 'rb')); print(list(f('bb a')), list(f(2))); list(f(0))"
    each_project.write({"app.py": app}).testcarve("record", "--", "python", "app.py")

    done = each_project.run("python", "-c", use, status=1)

    assert done.stdout == "['a', 'bb'] [0.5, None]\n"
    assert done.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_code_that_another_tool_rewrote_runs_untouched_and_is_reported(each_project):
    app = """
        import pathlib
        exec(compile(pathlib.Path("calc.py").read_text().replace("2 *", "3 *"), "calc.py", "exec"))
        print(double(1), same(1))
        """
    each_project.write({"calc.py": "def double(n): return 2 * n\ndef same(n): return n", "app.py": app})

    done = each_project.testcarve("record", "--", "python", "app.py")

    assert done.stdout == "3 1\n"
    assert "calc.py::double ran untouched" in done.stderr
    assert results_of(each_project, "same") == [1]


@pytest.mark.parametrize(
    "hook",
    [
        "Loader.source_to_code = lambda self, data, path: rewritten(data, path)",
        "Loader.get_code = lambda self, name: rewritten(self.get_data(self.path), self.path)",
        "builtins.compile = lambda data, path, *rest, **named: rewritten(data, path, *rest, **named)",
        "class Own(Loader):\n    def source_to_code(self, data, path): return rewritten(data, path)\nLoader = Own",
    ],
)
def test_code_that_an_import_hook_rewrote_runs_untouched_and_is_reported(each_project, hook):
    head = """
        import builtins, importlib.util, os
        from importlib.machinery import SourceFileLoader as Loader

        def rewritten(data, path, mode="exec", *rest, usual=compile, **named):
            return usual(data if rest else data.replace(b"2 *", b"3 *"), path, mode, *rest, **named)
        """
    tail = """
        spec = importlib.util.spec_from_loader("calc", Loader("calc", os.path.abspath("calc.py")))
        spec.loader.exec_module(calc := importlib.util.module_from_spec(spec))
        print(calc.double(1), calc.same(1))
        """
    app = dedent(head) + hook + dedent(tail)
    each_project.write({"calc.py": "def double(n): return 2 * n\ndef same(n): return n", "app.py": app})

    done = each_project.testcarve("record", "--", "python", "app.py")

    assert done.stdout == "3 1\n"
    assert "calc.py::double ran untouched" in done.stderr


def test_stale_bytecode_runs_as_it_would_have(each_project):
    """Python does not notice an edit that keeps a file's size, within the second of the last one."""
    source = each_project.write({"calc.py": "def double(n): return 2 * n\ndef same(n): return n"}).root / "calc.py"
    os.utime(source, (1e9, 1e9))
    each_project.run("python", "-m", "py_compile", "calc.py")
    (bytecode,) = each_project.root.glob("__pycache__/*.pyc")
    os.utime(bytecode, (1e9, 1e9 + 0.25))
    each_project.write({"calc.py": "def double(n): return 3 * n\ndef same(n): return n"})
    os.utime(source, (1e9, 1e9 + 0.5))
    command = "python", "-c", "import calc; print(calc.double(1), calc.same(1))"

    assert each_project.testcarve("record", "--", *command).stdout == each_project.run(*command).stdout == "2 1\n"


def test_code_that_cannot_be_instrumented_runs_untouched_and_is_reported(each_project):
    terms = " + ".join(["n"] * 600)
    app = "import calc\ndef main(): print(calc.many(1))\nmain()"
    each_project.write({"calc.py": f"def many(n): return {terms}", "app.py": app})

    done = each_project.testcarve("record", "--", "python", "app.py")

    assert done.stdout == "600\n"
    assert "calc.py ran untouched, as it could not be instrumented" in done.stderr


@pytest.mark.slow
def test_numba_compiles_the_original_code(tmp_path):
    app = """
        import numba, kernels

        @numba.njit
        def triangle(n):
            return sum([k for k in range(n)]) if n > 0 else 0

        def main():
            kernels.clamp(1)
            return triangle(5), numba.njit(kernels.clamp)(12), numba.vectorize(kernels.half)(8)

        print(*main())
        """
    kernels = "def clamp(n):\n    return 9 if n > 9 else n\ndef half(n):\n    return n // 2"
    project = Project(tmp_path, environment(OWN, "numba")).write({"app.py": app, "kernels.py": kernels})

    done = project.testcarve("record", "--", "python", "app.py")

    assert done.stdout == "10 9 4\n"
    for name in ("app.py::triangle", "kernels.py::clamp", "kernels.py::half"):
        assert f"{name} ran untouched, as a JIT compiler reads it" in done.stderr
    assert calls_of(project, "main")

"""Sets the time and the memory of each command at the usual size beside those at ten times that."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from measuring import Measure, measure
from msgspec.structs import replace
from subjects import TESTCARVE, variables_for

from testcarve.store import Store
from testcarve.store.suite import SuiteStore

COLUMNS = ("Command", "Time", "At ten times", "Grows", "Memory", "At ten times", "Grows")

_MODULES, _RUNS = 250, 100  # at the usual size; each module has a file of tests
_FUNCTIONS, _TESTS_OF_EACH, _IN_A_PACKAGE = 2, 10, 25
_FUNCTION = """
def price_{number}(amount, lines=()):
    if amount > 4:
        return rounded(amount * {factor} + len(lines))
    return amount + {factor}
"""
_DRIVER = """
import importlib, sys
for at in range(int(sys.argv[1])):
    module = importlib.import_module(f"app.part_{at // 25}.module_{at}")
    for amount in range(400):
        module.price_0(amount, [{"name": "tea", "count": n} for n in range(amount % 8)])
        module.price_1(amount)
"""


def write_project(root: Path, modules: int) -> None:
    files = {"app/__init__.py": "", "app/core.py": "def rounded(amount):\n    return amount // 2 * 2\n"}
    files |= {"run.py": _DRIVER, "pytest.ini": "[pytest]\npythonpath = .\n", ".gitignore": "__pycache__\n"}
    for at in range(modules):
        part, functions = f"part_{at // _IN_A_PACKAGE}", range(_FUNCTIONS)
        bodies = "".join(_FUNCTION.format(number=number, factor=2 * (at + number + 1)) for number in functions)
        tests = (
            f"\ndef test_{n}_{k}():\n    assert price_{n}({k}) == {(factor * k if k > 4 else factor + k)}\n"
            for n in functions
            for k, factor in ((k, 2 * (at + n + 1)) for k in range(_TESTS_OF_EACH))
        )
        names = ", ".join(f"price_{number}" for number in functions)
        files[f"app/{part}/__init__.py"] = ""
        files[f"app/{part}/module_{at}.py"] = f"from app.core import rounded\n{bodies}"
        files[f"tests/{part}/test_module_{at}.py"] = f"from app.{part}.module_{at} import {names}\n{''.join(tests)}"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)


def add_runs(root: Path, count: int) -> None:
    with Store.open(root) as store, store.transaction():
        suite = SuiteStore(store)
        last = suite.runs()[-1]
        for more in range(1, count - last.id + 1):
            suite.add_run(replace(last, id=last.id + more, started=time.time()), count)


def measures(python: Path, root: Path, times: int) -> Iterator[tuple[str, Measure]]:
    def run(*arguments: str | Path) -> Measure:
        return measure([TESTCARVE, *arguments], root, variables)

    write_project(root, _MODULES * times)
    variables, first = variables_for(python, root), "app/part_0/module_0.py"
    yield "pytest, bare", measure([python, "-m", "pytest", "-q"], root, variables)
    yield "`test`", run("test", "--", "-q")
    yield "`test --affected`, no change", run("test", "--affected", "--", "-q")
    (root / first).write_text((root / first).read_text().replace("amount > 4", "amount >= 5"))
    yield "`affected`, one change", run("affected", "--", "-q")
    yield "`test --affected`, one change", run("test", "--affected", "--", "-q")
    yield "`record`", run("record", "--", python, "run.py", str(_MODULES * times))
    yield "`flows`", run("flows")
    yield "`explain`", run("explain", f"{first}::price_0")
    yield "`gaps`", run("gaps")
    yield "`prove`, a tenth of it", run("prove", *(f"app/part_{n}" for n in range(times)), "--", "-q")
    yield "`generate`, one file", run("generate", first)
    shutil.copytree(root / ".testcarve", root.with_name("shard"), ignore=shutil.ignore_patterns("traces", "cache"))
    add_runs(root, _RUNS * times)
    yield "`report`", run("report", "--last", str(_RUNS * times), "--format", "html")
    shutil.rmtree(root / ".testcarve")
    yield "`merge`", run("merge", root.with_name("shard"))


def rows(python: Path) -> Iterator[Sequence[str]]:
    with tempfile.TemporaryDirectory() as folder:
        both = (measures(python, Path(folder, str(times), "shop"), times) for times in (1, 10))
        for (name, usual), (_, large) in zip(*both, strict=True):
            yield (
                name,
                *(f"{each.seconds:.1f} s" for each in (usual, large)),
                f"{large.seconds / usual.seconds:.1f}×",
                *(f"{each.megabytes:,.0f} MB" for each in (usual, large)),
                f"{large.megabytes / usual.megabytes:.1f}×",
            )

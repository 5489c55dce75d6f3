"""Instrumented code does what the original does: the same steps, finalisers, results and tracebacks."""

import os
import re
from pathlib import Path

import pytest

from projects import REPOSITORY
from recording import random_programs

EXERCISE = str(Path(__file__).with_name("exercise.py"))
SEEDS = os.environ.get("TESTCARVE_TEST_SEEDS", "1").split(",")
FUNCTIONS = 24


def assert_same(bare, instrumented, source):
    for expected, found in zip(bare.stdout.splitlines(), instrumented.stdout.splitlines(), strict=True):
        if found != expected:
            name = expected.split()[0]
            function = next(text for text in source.split("\n\n") if f"def {name}(" in text)
            line = source[: source.index(function)].count("\n") + 1
            assert found.split(" | ") == expected.split(" | "), f"from line {line}:\n{function}"


@pytest.mark.parametrize("seed", SEEDS)
def test_recorded_code_behaves_as_the_original(each_project, seed):
    source = random_programs.module(seed, FUNCTIONS)
    each_project.write({"sample.py": source.encode()})
    command = "python", EXERCISE, "sample.py", "8000"

    recorded = each_project.testcarve("record", "--", *command)

    assert_same(each_project.run(*command), recorded, source)
    assert int(re.search(r"swapped (\d+)", recorded.stderr)[1]) >= FUNCTIONS // 8
    assert not each_project.records("notice")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_metered_code_behaves_as_the_original(each_project, seed):
    source = random_programs.module(seed, 4 * FUNCTIONS)
    each_project.write({"sample.py": source.encode()})
    command = "python", EXERCISE, "sample.py", "0"

    metered = each_project.run(*command, "metered", PYTHONPATH=str(REPOSITORY / "runtimes" / "python"))

    assert_same(each_project.run(*command), metered, source)

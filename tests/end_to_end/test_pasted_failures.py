"""What real interpreters and runners print is read alike, however it was carried."""

import json
import re

import pytest

from testcarve.languages.python.failures.pasted import plain_lines
from testcarve.languages.python.failures.tracebacks import read_failures

FILES = {
    "rates.py": """
        def convert(amount, table, note="a, b = c"):
            return amount * rate(table, "EUR")

        def rate(table, currency):
            return look_up(
                table,
                currency,
            )

        def look_up(table, currency):
            return table[currency]

        def wrapped():
            try:
                convert(1, {})
            except KeyError as error:
                raise ValueError("no rate\\nDetails: none") from error
    """,
    "test_rates.py": """
        import unittest
        from rates import convert

        class TestRates(unittest.TestCase):
            def test_euro(self):
                convert(5, {"USD": 2})
    """,
    "grouped.py": """
        import rates
        errors = []
        for job in (rates.wrapped, lambda: rates.look_up([], 3)):
            try:
                job()
            except Exception as error:
                errors.append(error)
        raise ExceptionGroup("jobs", errors)
    """,
}
CARRIERS = {
    "as it is": str.encode,
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "mail": lambda text: "".join(f"> > {line}".rstrip() + "\n" for line in text.splitlines()).encode(),
    "chat": lambda text: f"look:\n```\n{re.sub('(?m)^', '    ', text)}\n```".replace("  ", " \xa0").encode(),
    "log": lambda text: "\n".join(
        f"2031-05-06T07:08:{n}Z app[{n * 7}]: {line}" for n, line in enumerate(text.splitlines())
    ).encode(),
}
FRAMES = ["convert", "rate", "look_up"]


def chains(data):
    failures = read_failures(plain_lines(data))
    return [[(raised.name, raised.entries[-1].function) for raised in failure.chain] for failure in failures]


def test_chains_and_groups(each_project):
    project = each_project.write(FILES)
    text = project.run("python", "-c", "import rates; rates.wrapped()", status=1, FORCE_COLOR="1").stderr
    grouped = project.run("python", "grouped.py", status=1).stderr

    chain, group = [("ValueError", "wrapped"), ("KeyError", "look_up")], ("ExceptionGroup", "<module>")
    flattened = re.sub(r"(?m)^ +", "", text).encode()
    for data in (*(carry(text) for carry in CARRIERS.values()), flattened, json.dumps({"exc": text}).encode()):
        assert chains(data) == [chain]
    for carry in CARRIERS.values() if "NameError" not in grouped else ():  # 3.10 has no groups
        assert chains(carry(grouped)) == [[*chain, group], [("IndexError", "look_up"), group]]


@pytest.mark.parametrize(
    "options",
    ["pytest --color=yes", "pytest --tb=long -l", "pytest --tb=short -l", "pytest --tb=native", "unittest --locals"],
)
def test_what_a_runner_prints(project, options):
    done = project.write(FILES).run("python", "-m", *options.split(), status=1)

    for carry in CARRIERS.values():
        (failure,) = read_failures(plain_lines(carry(done.stdout + done.stderr)))
        (raised,) = failure.chain
        assert (failure.test.path, failure.test.name) == ("test_rates.py", "TestRates.test_euro")
        assert (raised.error, raised.message) == ("KeyError", "'EUR'")
        assert [entry.function for entry in raised.entries[-3:]] == FRAMES
        assert (raised.entries[-1].line, raised.entries[-1].source) == (11, ["return table[currency]"])
        if "native" not in options:
            assert raised.entries[-1].variables == {"table": "{'USD': 2}", "currency": "'EUR'"}
        if options.endswith(("-l", "locals")):
            assert raised.entries[-3].variables["note"] == "'a, b = c'"

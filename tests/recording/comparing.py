"""Runs a command bare and recorded, and reads what was recorded."""

from collections import Counter


def assert_unchanged(project, *command, status=0, **variables):
    """Output and exit status are the same when recorded, and the recorder has nothing to report."""
    bare = project.run(*command, status=status, **variables)
    recorded = project.testcarve("record", "--", *command, status=status, **variables)
    errors, _, summary = recorded.stderr.rpartition("recorded   ")
    assert recorded.stdout == bare.stdout
    assert errors == bare.stderr
    assert summary.count("\n") == 1
    return recorded.stdout


def calls_of(project, name):
    return [call for call in project.records("call") if call["symbol"].partition("::")[2] == name]


def results_of(project, name):
    return [call["result"] for call in calls_of(project, name) if "result" in call]


def counts(project):
    total = Counter()
    for record in project.records("counts"):
        total.update({symbol.partition("::")[2]: number for symbol, number in record["calls"].items()})
    return total

"""Puts runs in a project's store, for the states and dates that a real run cannot be made to have on demand."""

import os
import shutil
from datetime import datetime

import pytest

from testcarve.model.coverage import FileCoverage, coverage_totals
from testcarve.model.digests import content_digest
from testcarve.model.suite import KnownTest, Reason, Result, Run, count_standings, count_statuses
from testcarve.store import Store
from testcarve.store.suite import SuiteStore

CART = """\
def total(prices, coupon=None):
    amount = sum(prices)
    if coupon:
        amount -= coupon

        amount = max(amount, 0)
    return amount  # <b>net</b>
"""
MARKUP = "<img src=x onerror=alert(1)></script><!-- *a* | `b` \\| [c](d) @e &amp;"


def installed(*names):
    """The path of the first of these programs that is there."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        assert not os.environ.get("CI"), f"{names[0]} must be installed in CI"
        pytest.skip(f"{names[0]} is not installed")
    return found


def known(name, status="passed", *, due=(), passes=0, failures=0, flaked_in=0, **result):
    return Result(f"tests/test_cart.py::{name}", status, **result), (due, passes, failures, flaked_in)


def cart_coverage(project, whole=False, path="cart.py"):
    project.write({path: CART})
    missed_lines, missed_branches = ((), ()) if whole else ((4, 6), ((3, 4),))
    digest = content_digest(CART.encode())
    return FileCoverage(path, digest, (1, 2, 3, 4, 6, 7), missed_lines, ((3, 4), (3, 7)), missed_branches)


def store_run(project, *tests, coverage=(), kind="full", ending=None, problem="", started="2026-03-14T12:00"):
    with Store.open(project.root) as store, store.transaction():
        suite = SuiteStore(store)
        id = suite.latest_run_id() + 1
        suite.tests.put({result.id: KnownTest(result, id, 1, *rest) for result, rest in tests})
        suite.coverage.put({file.path: file for file in coverage})
        counts = count_statuses(result.status for result, _ in tests)
        totals = count_standings(suite.tests.all().values(), id)
        files = suite.coverage.all().values()
        ending = ending or ("failed" if counts["failed"] else "passed")
        measured = coverage_totals(files) if files else None
        when = datetime.fromisoformat(started).timestamp()
        suite.add_run(Run(id, when, 1.5, kind, ending, counts, totals, measured, problem), 100)


def store_every_standing(project):
    store_run(project, known("test_cached", seconds=3.0, peak_bytes=5 * 2**20), coverage=[cart_coverage(project)])
    store_run(
        project,
        known("test_quick", seconds=0.002, peak_bytes=2048, passes=3, failures=1),
        known("test_wrong", "failed", seconds=0.5, error="assert 1 == 2", detail="the traceback"),
        known("test_hangs", "timed-out", seconds=2.0),
        known("test_crashes", "infrastructure-error", error="the worker died"),
        known("test_later", "skipped"),
        known("test_stopped", "cancelled"),
        known("test_waiting", due=(Reason(("cart.py changed",)),)),
        kind="partial",
    )
